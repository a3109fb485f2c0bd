import { Handle } from "../../conversation/handle.js";
import { Timeline } from "../../conversation/timeline.js";
import { wallClock } from "../../shared/local-time.js";
import { logsFound } from "../../storage/traces.js";
import { lastWall, type ResetReason, resetTimesOf } from "../../store/reset-times.js";
import type { SessionEntry } from "../../store/session-entry.js";
import { TAG } from "../../store/tags.js";
import type { Runtime } from "../core/runtime.js";

/** A conversation as it is stored, which need not be loaded. */
export interface Chat {
  key: string;
  row: SessionEntry | undefined;
}

/** What shows when a note's content was said. A flush's own time does not: an expired session's comes after the reset. */
export interface NoteOrigin {
  /** From the flush's record: when its last message was stored, and its first entry. */
  at?: number;
  first?: string;
  /** From its file's name. */
  day?: string;
}

export const ALL_RESETS: readonly ResetReason[] = ["daily", "idle", "manual"];
/** The flush of a session that expires just before midnight may go to the next day's file. */
const FLUSH_DELAY_MS = 60_000;
const ARCHIVE = /\.jsonl\.(reset|deleted)\.(.+T\d\d)-(\d\d)-(.+)$/;

/** The notes that are newer than the chat's last deletion, and than its last reset that is not `crossed`. */
export async function withinWalls<Note extends NoteOrigin>(
  runtime: Runtime,
  { key, row }: Chat,
  { notes, deletedAt }: { notes: readonly Note[]; deletedAt: number },
  crossed: readonly ResetReason[],
): Promise<Note[]> {
  const { timeZone } = runtime.config.session.reset ?? {};
  const times = row ? resetTimesOf(row) : { since: Infinity };
  const isAfter = (day: string | undefined, time: number): boolean =>
    time === -Infinity ||
    (time < Infinity &&
      (day ?? "") >
        wallClock(time + FLUSH_DELAY_MS, timeZone)
          .toISOString()
          .slice(0, 10));
  let wall = Math.max(deletedAt, lastWall(times, crossed));
  if (notes.some(({ at, day }) => at === undefined && isAfter(day, wall) && !isAfter(day, times.since)))
    wall = Math.max(wall, await lastEndUntil(runtime, key, times.since, crossed));

  const kept: Note[] = [];
  for (const note of notes) {
    const { at, day, first } = note;
    const isWithin =
      at === undefined
        ? isAfter(day, wall)
        : at >= times.since && (at > wall || (at === wall && (await isInSession(runtime, key, first))));
    if (isWithin) kept.push(note);
  }
  return kept;
}

/** Only the archives tell of the time before the row's own record. They do not say what kind a reset was. */
async function lastEndUntil(
  { storage }: Runtime,
  key: string,
  until: number,
  crossed: readonly ResetReason[],
): Promise<number> {
  const crossesAny = ALL_RESETS.every((reason) => crossed.includes(reason));
  let last = -Infinity;
  for await (const name of logsFound(storage, { tag: TAG.key(key) })) {
    const [, how, ...stamp] = ARCHIVE.exec(name) ?? [];
    const time = Date.parse(stamp.join(":"));
    if (how === "deleted" || (how && !crossesAny && time <= until)) last = Math.max(last, time);
  }
  return last;
}

/** Settles on which side of a wall a flush is, where the clock cannot. */
function isInSession({ conversations }: Runtime, key: string, id: string | undefined): Promise<boolean> {
  return Handle.use(conversations, key, { mode: "shared", signal: undefined }, async (handle) => {
    const timeline = await Timeline.of(await handle.current(undefined));
    return id !== undefined && (await timeline.find(id)) !== undefined;
  });
}
