import { hashOf } from "../../shared/hash.js";
import type { SessionEntry } from "../../store/session-entry.js";
import { logTags, rowTags, TAGS_VERSION } from "../../store/tags.js";
import { literal } from "./literal.js";

/** Tags as a `uuid[]`. Hashed, they have one length and name nobody. */
export function tagArray(agent: string, tags: readonly string[]): string {
  return `{${[...new Set(tags)].map((tag) => hashOf(JSON.stringify([agent, tag]))).join(",")}}`;
}

/** What `threadkeep_tag_row` takes after the agent and the key's hash. */
export function rowTagValues(agent: string, key: string, row: SessionEntry): [number, string, number] {
  return [TAGS_VERSION, tagArray(agent, rowTags(key, row)), Number.isFinite(row.updatedAt) ? row.updatedAt : 0];
}

/** The statement that tags a row. It goes before the row's write, in its transaction. A deletion needs none. */
export function tagRow(agent: string, key: string, row: SessionEntry): string {
  const [version, tags, updatedAt] = rowTagValues(agent, key, row);
  return `SELECT threadkeep_tag_row(${literal(agent)}, '${hashOf(key)}', ${version}, '${tags}', '${updatedAt}')`;
}

/** The last two arguments of `threadkeep_append` and `threadkeep_write_part`. Without a line, they tag nothing. */
export function logTagValues(agent: string, firstLine: string | undefined): [number, string | null] {
  return [TAGS_VERSION, firstLine === undefined ? null : tagArray(agent, logTags(firstLine))];
}
