import { logNamesOf } from "../transcript/log-name.js";
import { parseSessionKey } from "./parse-key.js";
import type { SessionEntry } from "./session-entry.js";

/** Short and plain enough to be part of a file's name. */
const TOPIC_ID = /^[\w.:@$-]{1,32}$/;

/** The names that a row's transcript may have. The first that exists counts, and a new one gets the name `derived`. */
export function logNamesFor(
  key: string,
  row: Pick<SessionEntry, "sessionId" | "sessionFile">,
): { names: string[]; derived: string } {
  const { named, derived } = logNamesOf(row);
  const { topic, thread } = parseSessionKey(key);
  const id = (topic ?? thread)?.match(TOPIC_ID)?.[0];
  const ofTopic = id && `${row.sessionId}-topic-${encodeURIComponent(id)}.jsonl`;
  return { names: [named, derived, ofTopic].filter((name) => name !== undefined), derived };
}
