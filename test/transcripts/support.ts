import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type Session, textOf } from "threadkeep";
import { tempDir } from "../support/temp-dir.js";
import { manager } from "../turns/support.js";

const timestamp = "2026-01-02T03:04:05.000Z";

export const header = (version?: number) => ({ type: "session", version, id: "s1", timestamp, cwd: "/" });
export const entry = (type: string, id?: string, parentId?: string | null, fields = {}) => ({
  type,
  id,
  parentId,
  timestamp,
  ...fields,
});
/** A user's message whose text is its id. */
export const said = (id: string, parentId?: string | null, fields = {}) =>
  entry("message", id, parentId, { message: { role: "user", content: id, timestamp: 1 }, ...fields });
export const compaction = (id: string, parentId: string, firstKeptEntryId?: string, fields = {}) =>
  entry("compaction", id, parentId, { summary: `summary ${id}`, firstKeptEntryId, tokensBefore: 9, ...fields });
export const jsonl = (lines: unknown[]) =>
  lines.map((line) => `${typeof line === "string" ? line : JSON.stringify(line)}\n`).join("");
export const recordsIn = (file: string) =>
  readFileSync(file, "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
export const filesIn = (dir: string) =>
  Object.fromEntries(readdirSync(dir).map((name) => [name, readFileSync(join(dir, name), "utf8")]));

/** A folder whose chat "c" has this transcript. */
export function folder(lines: unknown[], row = {}, name = "s1.jsonl") {
  const dir = tempDir();
  const file = join(dir, name);
  writeFileSync(file, jsonl(lines));
  writeFileSync(
    join(dir, "sessions.json"),
    JSON.stringify({ "agent:main:chat:c": { sessionId: "s1", updatedAt: 1, ...row } }),
  );
  return { dir, file, open: () => manager({ dir }).open("c") };
}

/** The context's text, with each summary cut down to what it says. */
export async function shown(session: Session) {
  const text = (await session.context()).messages.map(textOf).join("\n");
  return text
    .replace(/.*\n<summary>\n(.*)\n<\/summary>/g, "$1")
    .split("\n")
    .filter(Boolean);
}
