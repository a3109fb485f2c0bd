import { editOf } from "../../context/edit.js";
import { mayYetBeLeftOut } from "../../context/housekeeping.js";
import { identityOf } from "../../conversation/ancestry.js";
import type { TranscriptReader } from "../../conversation/transcript-reader.js";
import { fingerprintOf } from "../../recall/index-format/fingerprint.js";
import type { Pace } from "../../shared/pacer.js";
import type { LogInfo, LogLine } from "../../storage/storage.js";
import { BranchWalk } from "../../transcript/branch-walk.js";
import type { Entry } from "../../transcript/entry.js";
import { liveNameOf } from "../../transcript/log-name.js";
import { modelMessageOf } from "../../transcript/model-message.js";
import { retractionOf } from "../../transcript/own-entries.js";
import { asEntry, parseRecord } from "../../transcript/parse-line.js";
import type { Runtime } from "../core/runtime.js";
import { chainOf, type Keyed, type Link } from "./chain.js";
import { messageOn } from "./rows.js";
import { EMPTY, firstMessages, type IndexedLog, messageCount, type Snapshot } from "./snapshot.js";

/** A message that the index lacks. */
export interface Missing {
  reader: TranscriptReader;
  position: number;
  /** The position of the next line, or 0 if there is none. */
  next: number;
  chars: number;
  /** What follows it may show it to be housekeeping, so the two are indexed together. */
  isOpen: boolean;
  /** Only the newest are held. The others are read again. */
  entry: Entry | undefined;
}

export interface Gap {
  /** What still holds of the index, with the logs and retractions of the present. */
  base: Snapshot;
  /** Oldest first. */
  missing: Missing[];
  tip: string | undefined;
}

const HELD_CHARS = 1024 * 1024;

export const entryOn = ({ text, position }: LogLine): Entry | undefined => asEntry(parseRecord(text), position);

/** `ended`: at a `reset` entry. `changed`: an indexed transcript has had more than appends. `far`: the allowance was not enough. */
type Outcome = "joined" | "ended" | "changed" | "far";

/** Walks from the present back to the newest message that is indexed. It gives up after reading `allowance` characters. */
export async function gapIn(
  runtime: Runtime,
  keyed: Keyed,
  info: LogInfo,
  known: Snapshot,
  { pace, allowance }: { pace: Pace; allowance: number },
): Promise<Gap | undefined> {
  const finder = new GapFinder(runtime, known, pace, allowance);
  for await (const link of chainOf(runtime, keyed, info)) {
    const outcome = await finder.read(link);
    if (outcome === "far") return undefined;
    if (outcome === "changed") return gapIn(runtime, keyed, info, EMPTY, { pace, allowance });
    if (outcome) break;
  }
  return finder.gap();
}

class GapFinder {
  /** Newest first, as are the logs. Each log's `first` counts from the newest message until the walk ends. */
  private readonly missing: Missing[] = [];
  private readonly logs: IndexedLog[] = [];
  private readonly retracted: Set<number>;
  private readonly withheld: Set<number>;
  /** The identities of the entries in later transcripts, and whether each is on the branch. */
  private readonly later = new Map<number, boolean>();
  private join: { log: number; messages: number } | undefined;
  private tip: string | undefined;
  private chars = 0;

  constructor(
    private readonly runtime: Runtime,
    private readonly known: Snapshot,
    private readonly pace: Pace,
    private readonly allowance: number,
  ) {
    this.retracted = new Set(known.retracted);
    this.withheld = new Set(known.withheld);
  }

  gap(): Gap {
    const { known, join, missing, retracted, withheld, tip } = this;
    const kept = join?.messages ?? 0;
    const logs = this.logs.toReversed().map((log, at) => ({
      ...log,
      first: (at === 0 && join ? known.logs[join.log]?.first : undefined) ?? kept + missing.length - log.first,
    }));
    const base: Snapshot = {
      ...EMPTY,
      logs: [...known.logs.slice(0, join?.log ?? 0), ...logs],
      segments: firstMessages(known.segments, kept),
      retracted,
      withheld,
      unsavedChars: join ? known.unsavedChars : 0,
    };
    return { base, missing: missing.reverse(), tip };
  }

  /** Gives `undefined` if the walk goes on in the transcript before this one. */
  async read(link: Link): Promise<Outcome | undefined> {
    const { reader, info } = link;
    const log: IndexedLog = { info, first: 0, isUpgraded: reader.upgraded && true };
    const outcome = await this.walk(link, log);
    this.logs.push({ ...log, first: this.missing.length });
    return outcome;
  }

  private async walk({ reader, info, wasReset }: Link, log: IndexedLog): Promise<Outcome | undefined> {
    const { known, later, missing } = this;
    const knownAt = known.logs.findLastIndex((other) => liveNameOf(other.info.name) === liveNameOf(info.name));
    const before = known.logs[knownAt];
    if (before && !this.mayOnlyHaveGrown(before.info, info)) return "changed";
    let unchecked = before?.lastLine;
    // A transcript that had no message of its own is joined at its tip.
    const bareTip = knownAt === known.logs.length - 1 && before?.first === messageCount(known.segments) && known.tip;
    let isTaken = false;
    const walkFrom = (leaf?: string): BranchWalk =>
      new BranchWalk({
        leaf,
        stopsAt: ({ type }) => type === "reset",
        keeps: () => {
          isTaken = true;
          return false;
        },
      });
    const isNewest = this.logs.length === 0;
    // A copy goes on from the newest entry that it has on its branch.
    let walk = isNewest || wasReset ? walkFrom() : undefined;
    /** How many messages follow the transcript's own `reset` entry, if its branch has one. */
    let sinceReset: number | undefined;
    const own = new Map<number, boolean>();
    let from: number | undefined;
    do {
      let next = from ?? 0;
      for await (const batch of reader.backward(from)) {
        for (const line of batch) {
          const { text, position } = line;
          log.lastLine ??= { position, fingerprint: fingerprintOf(text) };
          if (unchecked && position <= unchecked.position) {
            if (position < unchecked.position || fingerprintOf(text) !== unchecked.fingerprint) return "changed";
            unchecked = undefined;
          }
          this.chars += text.length;
          if (this.chars > this.allowance) return "far";
          const entry = entryOn(line);
          if (entry) {
            const identity = fingerprintOf(identityOf(entry));
            this.noteWithdrawals(entry);
            if (!walk && later.get(identity)) walk = walkFrom(entry.id);
            isTaken = false;
            if (walk && !walk.done) walk.visit(entry, position);
            own.set(identity, isTaken);
            if (isTaken && isNewest) this.tip ??= entry.id;
            if (isTaken && entry.type === "reset") sinceReset ??= missing.length;
            if (isTaken && entry.id === bareTip && sinceReset === undefined) {
              this.join = { log: knownAt, messages: before?.first ?? 0 };
              return "joined";
            }
            // What a reset carried over counts where it went, even if a branch there has left it behind.
            const isCopied = wasReset ? later.has(identity) : later.get(identity);
            if (isTaken && !isCopied && modelMessageOf(entry)) {
              const isOpen = mayYetBeLeftOut(entry);
              const message =
                before && !isOpen && sinceReset === undefined
                  ? await messageOn(this.runtime, known, knownAt, position)
                  : undefined;
              if (message !== undefined) {
                this.join = { log: knownAt, messages: message + 1 };
                return "joined";
              }
              const held = this.chars < HELD_CHARS ? entry : undefined;
              missing.push({ reader, position, next, chars: text.length, isOpen, entry: held });
            }
          } else walk?.visitDamaged(text);
          next = position;
          const pause = this.pace();
          if (pause) await pause;
        }
      }
      from = walk?.done ? undefined : walk?.reachedStart();
    } while (from !== undefined && !walk?.done);
    if (sinceReset !== undefined) {
      // A reset whose first kept entry never turns up keeps nothing.
      if (walk?.lacksKeptEntry) missing.length = sinceReset;
      return "ended";
    }
    for (const [identity, isOnBranch] of own) if (isOnBranch || !later.has(identity)) later.set(identity, isOnBranch);
    return undefined;
  }

  private mayOnlyHaveGrown(before: LogInfo, now: LogInfo): boolean {
    if (before.version === now.version) return true;
    return before.bytes < now.bytes && (this.runtime.storage.hasOnlyGrown?.(before, now) ?? true);
  }

  /** These are never undone, so they count on whichever branch they are. */
  private noteWithdrawals(entry: Entry): void {
    for (const id of retractionOf(entry)?.ids ?? []) this.retracted.add(fingerprintOf(id));
    for (const id of withheldBy(entry)) this.withheld.add(fingerprintOf(id));
  }
}

/** The messages whose text an entry keeps from the model, because a provider refused it or a user edited it out. */
export function withheldBy(entry: Entry): string[] {
  if (entry.type === "context_edit") return [String(entry.targetId)];
  return (
    editOf(entry)?.changes.flatMap((change) =>
      change.op === "leaveOut" && change.part !== "media" ? change.id : [],
    ) ?? []
  );
}
