import type { LogInfo, Storage } from "../../storage/storage.js";
import { textsOf } from "../../storage/texts-of.js";
import { describeLog } from "../../store/log-class.js";
import type { Header } from "../../transcript/entry.js";
import { isSafeSessionId } from "../../transcript/log-name.js";
import { asHeader, parseRecord } from "../../transcript/parse-line.js";
import { unarchivedName } from "../shared/transcripts.js";
import type { Examination } from "./examination.js";

/** A transcript, or the archive of an ended session, as its two ends describe it. */
export interface Trace {
  log: LogInfo;
  isArchive: boolean;
  header: Header | undefined;
  id: string | undefined;
  key: string | undefined;
  previousId: string | undefined;
  startedAt: number;
  activeAt: number;
}

const textOrNone = (value: unknown): string | undefined => (typeof value === "string" ? value : undefined);
const idInName = (name: string): string => unarchivedName(name).replace(/^[\dT-]+Z_|\.jsonl$/g, "");
const timeOf = (value: unknown): number => Date.parse(String(value)) || 0;

export async function readTraces({ storage, findings, progress }: Examination): Promise<Trace[]> {
  const traces: Trace[] = [];
  for (const log of (await storage.listLogs()).sort((a, b) => (a.name < b.name ? -1 : 1))) {
    const isArchive = unarchivedName(log.name) !== log.name;
    if (!isArchive && describeLog(log, 0).kind !== "transcript") continue;
    progress(`Reading headers: ${traces.length}`);
    const trace = await findings.reading(log.name, () => traceOf(storage, log, isArchive));
    if (trace) traces.push(trace);
  }
  return traces;
}

async function traceOf(storage: Storage, log: LogInfo, isArchive: boolean): Promise<Trace> {
  let header: Header | undefined;
  for await (const text of textsOf(storage, log.name)) {
    const record = parseRecord(text);
    header = asHeader(record);
    if (record) break;
  }
  const id = textOrNone(header?.id);
  const name = unarchivedName(log.name);
  // A copy under another name has the header of a session that it is not.
  const isOwn = isSafeSessionId(id) && (name === `${id}.jsonl` || name.endsWith(`Z_${id}.jsonl`));
  const key = isOwn ? textOrNone(header?.threadkeep?.key) : undefined;
  const startedAt = timeOf(header?.timestamp);
  const activeAt = Math.max(startedAt, key === undefined ? 0 : await lastEntryAt(storage, log.name));
  return {
    log,
    isArchive,
    header,
    id,
    key,
    previousId: textOrNone(header?.threadkeep?.previousSessionId),
    startedAt,
    activeAt,
  };
}

async function lastEntryAt(storage: Storage, name: string): Promise<number> {
  for await (const batch of storage.readLogBackward(name)) {
    for (const { text } of batch) {
      const record = parseRecord(text);
      if (record && record.appendMode !== "side") return timeOf(record.timestamp);
    }
  }
  return 0;
}

/** Which sessions are over, and which one each key is in, going by the transcripts alone. */
export class Lineage {
  /** Reset, deleted, or continued in another session. */
  readonly over: Set<string>;
  readonly current = new Map<string, Trace>();
  readonly live = new Map<string, Trace>();

  constructor(traces: readonly Trace[], deleted: Iterable<string> = []) {
    const ended = new Set(deleted);
    for (const trace of traces) {
      if (trace.isArchive) ended.add(trace.id ?? idInName(trace.log.name));
      else if (trace.id !== undefined && trace.key !== undefined) this.live.set(trace.id, trace);
    }
    const followed = new Set<string>();
    for (const { previousId, activeAt } of traces) {
      // After a crash in the middle of a switch, the key went on in its old session and the new one was never used.
      const wentOn = (id: string): boolean => !ended.has(id) && (this.live.get(id)?.activeAt ?? 0) > activeAt;
      if (previousId && !wentOn(previousId)) followed.add(previousId);
    }
    this.over = new Set([...ended, ...followed]);
    // A key's last session may be one that was deleted. No earlier one then takes its place.
    for (const trace of traces.toSorted(byActivity)) {
      const { key, id = "" } = trace;
      if (key === undefined || followed.has(id)) continue;
      if (ended.has(id)) this.current.delete(key);
      else this.current.set(key, trace);
    }
  }
}

function byActivity(a: Trace, b: Trace): number {
  return a.activeAt - b.activeAt || a.log.modifiedAt - b.log.modifiedAt || Number(b.isArchive) - Number(a.isArchive);
}
