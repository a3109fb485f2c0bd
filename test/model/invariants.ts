import { basename } from "node:path";
import { isDeepStrictEqual } from "node:util";
import type { Entry, SessionManager, Storage, Target } from "threadkeep";
import { textIn } from "../support/harness.js";
import { isBefore, type Ledger, mentionsIn, originalsIn, type Sighting, type Written } from "./ledger.js";
import { TARGETS, type World } from "./world.js";

/** One stored transcript: live, archived or succeeded. */
interface Transcript {
  name: string;
  key: string;
  parent: string | undefined;
  entries: Entry[];
  originals: Array<{ label: string; entryId: string }>;
}

interface Evidence {
  ledger: Ledger;
  transcripts: Transcript[];
  /** Each conversation as a new manager finds it. */
  views: View[];
  /** The same from each manager that has been at work. */
  warm: View[][];
}

type View = Awaited<ReturnType<typeof viewOf>>;

async function viewOf(sessions: SessionManager, target: Target) {
  const session = sessions.open(target);
  const { key, row, pins, provisional } = await session.status();
  const { messages } = await session.context();
  return { key, row, pins, provisional, messages, history: await session.history() };
}

/** A summary quotes messages, and an unpin its pin, which is not storing them again. */
const isQuotation = (entry: Entry): boolean =>
  entry.type === "compaction" ||
  entry.type === "branch_summary" ||
  (entry.type === "custom" && /unpin/.test(entry.customType));

async function transcriptsIn(storage: Storage): Promise<Transcript[]> {
  const transcripts: Transcript[] = [];
  for (const { name } of await storage.listLogs()) {
    const lines: string[] = [];
    for await (const batch of storage.readLog(name)) lines.push(...batch.map(({ text }) => text));
    const header: { parentSession?: string; threadkeep: { key: string } } = JSON.parse(lines[0]);
    const entries = lines.slice(1).map((line): Entry => JSON.parse(line));
    const originals = entries
      .filter((entry) => !isQuotation(entry))
      .flatMap((entry) =>
        [...new Set(originalsIn(JSON.stringify(entry)))].map((label) => ({ label, entryId: entry.id })),
      );
    const parent = header.parentSession && basename(header.parentSession);
    transcripts.push({ name, key: header.threadkeep.key, parent, entries, originals });
  }
  return transcripts;
}

/** A transcript and those that it was copied from, which may have been archived since. */
function ancestry(transcript: Transcript, all: Transcript[]): Transcript[] {
  const parent = all.find(({ name }) => transcript.parent && name.startsWith(transcript.parent));
  return parent ? [transcript, ...ancestry(parent, all)] : [transcript];
}

/** A redelivery is rightly stored again once its first copy may have left the conversation. */
function copiesAllowed(ledger: Ledger, written: Written): number {
  const moves = ledger.movesAfter(written, "end", "rewind");
  return Math.min(written.deliveries?.length ?? 1, 1 + moves.length);
}

/** Whether something that was acknowledged must still be in effect. */
function mustBeLive(ledger: Ledger, written: Written): boolean {
  if (!written.acknowledged || ledger.movesAfter(written, "end").length > 0) return false;
  return ledger.movesAfter(written, "rewind").length === 0 && changesToPin(ledger, written).length === 0;
}

function changesToPin(ledger: Ledger, pin: Written) {
  if (pin.kind !== "pin") return [];
  return [...ledger.moves, ...ledger.written.values()].filter(
    (other) => other !== pin && other.key === pin.key && other.pinName === pin.pinName && !isBefore(other, pin),
  );
}

/** Whether it was written to this key or forked into it, and not surely left behind by a reset since. */
function mayBeSeen(ledger: Ledger, written: Written, key: string, since: number): boolean {
  const isKeptUntil = (time: number) =>
    (written.deliveries ?? [written]).some((span) => !ledger.endedBetween(written.key, span, time));
  if (written.key === key) return isKeptUntil(since);
  return ledger.moves.some(
    (fork) =>
      fork.key === key &&
      fork.from === written.key &&
      isKeptUntil(fork.began) &&
      !ledger.endedBetween(key, fork, since),
  );
}

/** Each yields what it finds wrong. None counts entries, since the library is free to store entries of its own. */
const INVARIANTS: Record<string, (evidence: Evidence) => Iterable<string>> = {
  "requests are valid and fit, and calls end as documented": ({ ledger }) => ledger.faults,

  *"a warm manager agrees with a fresh one"({ views, warm }) {
    // Going through JSON drops the fields that are merely `undefined`.
    const plain = (value: unknown): unknown => JSON.parse(JSON.stringify(value ?? null));
    for (const [manager, its] of warm.entries())
      for (const [index, view] of views.entries())
        for (const part of Object.keys(view) as Array<keyof View>)
          if (!isDeepStrictEqual(plain(its[index][part]), plain(view[part])))
            yield `manager ${manager} differs on the ${part} of ${view.key}`;
  },

  *"what was acknowledged is stored once"({ ledger, transcripts, views }) {
    for (const written of ledger.written.values()) {
      const { label, key, kind, acknowledged } = written;
      // A successor's copy of an entry keeps its id, but one transcript must not hold an id twice.
      const held = transcripts
        .filter((transcript) => transcript.key === key)
        .map(({ originals }) => originals.filter((original) => original.label === label));
      const ids = new Set(held.flat().map(({ entryId }) => entryId));
      const copies = Math.max(ids.size, ...held.map(({ length }) => length));
      if (copies > copiesAllowed(ledger, written)) yield `The ${kind} ${label} is stored ${copies} times in ${key}`;
      if (copies > 0 || !acknowledged) continue;
      if (kind === "message" || kind === "pin") yield `${label} is in no transcript of ${key}`;
      else if (ledger.movesAfter(written, "end").length === 0) {
        const row = JSON.stringify(views.find((view) => view.key === key)?.row ?? {});
        if (!originalsIn(row).includes(label)) yield `The ${kind} ${label} is not on the row of ${key}`;
      }
    }
  },

  *"messages keep their order"({ ledger, transcripts, views }) {
    const sequences = [
      ...transcripts.map(({ name, originals }) => ({ name, labels: originals.map(({ label }) => label) })),
      // Only the first message can be a summary, which quotes out of order.
      ...views.map(({ key, messages }) => ({
        name: key,
        labels: originalsIn(textIn({ messages: messages.slice(1) })),
      })),
    ];
    for (const [index, { name, labels }] of sequences.entries()) {
      const isContext = index >= transcripts.length;
      const messages = labels
        .flatMap((label) => ledger.written.get(label) ?? [])
        .filter((written) => written.kind === "message" && (written.deliveries?.length ?? 1) === 1)
        // A context holds an outside message back until a running round is over.
        .filter((written) => !isContext || !written.isInterjection);
      for (const [place, message] of messages.entries()) {
        const wrong = messages.slice(place + 1).find((later) => later === message || isBefore(later, message));
        if (wrong) yield `${wrong.label} comes after ${message.label} in ${name}`;
      }
    }
  },

  *"the context loses nothing"({ ledger, views }) {
    for (const { key, messages, pins, provisional } of views) {
      const text = textIn({ messages });
      const mentioned = mentionsIn(text);
      for (const written of ledger.written.values()) {
        if (written.key !== key) continue;
        const { label, kind } = written;
        if (kind === "pin" && pins.some((pin) => pin.text === written.text)) {
          const isRemoved = changesToPin(ledger, written).some((it) => it.acknowledged && isBefore(written, it));
          if (isRemoved && ledger.movesAfter(written, "rewind").length === 0)
            yield `${label} is still pinned in ${key}`;
        }
        if (!mustBeLive(ledger, written)) continue;
        if (kind === "pin" && !originalsIn(text).includes(label)) yield `The pin ${label} has left ${key}`;
        // A stopgap summary is made by code, and need not name every label.
        if (kind === "message" && !provisional && !mentioned.includes(label)) yield `${label} has left ${key}`;
      }
    }
  },

  *"nothing crosses a key or a reset"({ ledger, transcripts, views }) {
    // All that one session holds, through its successors, its restores and the parent that it was forked from.
    const sessions = transcripts.map((transcript) => {
      const roots = ancestry(transcript, transcripts);
      const family = transcripts.filter((other) =>
        ancestry(other, transcripts).some((it) => roots.includes(it) && it.key === other.key),
      );
      return { key: transcript.key, labels: new Set(family.flatMap((it) => it.originals.map(({ label }) => label))) };
    });
    for (const { key, row } of views)
      for (const written of originalsIn(JSON.stringify(row ?? {})).flatMap((label) => ledger.written.get(label) ?? []))
        if (!mayBeSeen(ledger, written, key, Infinity)) yield `${written.label} is still on the row of ${key}`;
    const sightings: Sighting[] = [
      ...ledger.sightings,
      ...views.map(({ key, messages }) => ({
        where: "a context",
        key,
        since: ledger.time + 1,
        text: textIn({ messages }),
      })),
      ...transcripts.map(({ name, key, entries }) => ({ where: name, key, since: 0, text: JSON.stringify(entries) })),
    ];
    for (const { where, key, since, text } of sightings) {
      const seen = mentionsIn(text).flatMap((label) => ledger.written.get(label) ?? []);
      const strangers = sessions
        .filter((session) => key === undefined || session.key === key)
        .map((session) =>
          seen.filter((it) => !session.labels.has(it.label) || !mayBeSeen(ledger, it, session.key, since)),
        )
        .reduce((fewest, next) => (next.length < fewest.length ? next : fewest), seen);
      if (strangers.length > 0) yield `${strangers.map(({ label }) => label)} reached ${where} of ${key ?? "any key"}`;
    }
  },
};

/** Call when the world is at rest. */
export async function checkInvariants(world: World): Promise<void> {
  const { ledger } = world;
  const viewsOf = (sessions: SessionManager) => Promise.all(Object.values(TARGETS).map((it) => viewOf(sessions, it)));
  const fresh = world.newManager();
  const [views, ...warm] = await Promise.all([fresh, ...world.managers].map(viewsOf));
  await fresh.close();
  const evidence = { ledger, views, warm, transcripts: await transcriptsIn(world.connect()) };
  const broken = Object.entries(INVARIANTS).flatMap(([name, check]) =>
    Array.from(check(evidence), (fault) => `${name}: ${fault}`),
  );
  if (broken.length > 0) throw new Error([...new Set(broken)].slice(0, 5).join("\n"));
  ledger.sightings.length = 0;
}
