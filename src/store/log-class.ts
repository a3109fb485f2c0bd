import { fileNameOf } from "../shared/text.js";
import { checkpointsOf, type TranscriptPlace } from "./checkpoint.js";
import { inboxLogNames } from "./pending.js";
import type { SessionEntry } from "./session-entry.js";

export interface LogFacts {
  name: string;
  bytes: number;
  modifiedAt: number;
}

/** `other` is a cron job's run history, a message that is entering an inbox, or a file of no known form. It takes up room, but is never deleted. */
export type LogKind = "archive" | "transcript" | "trajectory" | "other";

const ARCHIVE = /\.(?:reset|deleted|bak)\.(\d{4}-\d\d-\d\dT\d\d)-(\d\d)-(\d\d(?:\.\d{3})?Z)$/;
const INBOX_GRACE_MS = 3_600_000;
const TRAJECTORY = /\.trajectory(?:\.jsonl|-path\.json)$/i;

/** Renaming leaves a file's time as it was, so an archive's age comes from its name. */
export function describeLog({ name, modifiedAt }: LogFacts, now: number): { kind: LogKind; age: number } {
  const archivedAt = Date.parse(ARCHIVE.exec(name)?.slice(1).join(":") ?? "");
  if (!Number.isNaN(archivedAt)) return { kind: "archive", age: now - archivedAt };
  const age = now - modifiedAt;
  // Its row names it within moments, unless its writer died before the message was acknowledged.
  if (name.endsWith(".inbox.jsonl") && age > INBOX_GRACE_MS) return { kind: "transcript", age };
  if (TRAJECTORY.test(name)) return { kind: "trajectory", age };
  return { kind: /(?<!\.runs|\.inbox)\.jsonl$/i.test(name) ? "transcript" : "other", age };
}

function referencesAt({ sessionId, sessionFile }: TranscriptPlace): string[] {
  const names = typeof sessionId === "string" ? [`${sessionId}.jsonl`.toLowerCase()] : [];
  if (typeof sessionFile === "string") names.push(fileNameOf(sessionFile).toLowerCase());
  return names;
}

/** Every name that a row or its checkpoints may mean. In lower case, since some disks ignore case. */
export function referencesOf(row: SessionEntry): string[] {
  const names = referencesAt(row);
  names.push(...inboxLogNames(row));
  for (const { preCompaction, postCompaction } of checkpointsOf(row))
    names.push(...referencesAt(preCompaction), ...referencesAt(postCompaction));
  return names;
}

/** The references that keep a log: to itself, to a trajectory's transcript, and to a topic's session. */
export function keepersOf(name: string): string[] {
  const own = name.toLowerCase();
  const transcript = own.replace(TRAJECTORY, ".jsonl");
  const topicAt = transcript.endsWith(".jsonl") ? transcript.indexOf("-topic-") : -1;
  return [...new Set([own, transcript, topicAt > 0 ? `${transcript.slice(0, topicAt)}.jsonl` : own])];
}

/** Tells whether any of these rows refers to a log. */
export function referredToBy(rows: readonly SessionEntry[]): (name: string) => boolean {
  const references = new Set(rows.flatMap(referencesOf));
  return (name) => keepersOf(name).some((keeper) => references.has(keeper));
}
