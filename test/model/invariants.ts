import { isDeepStrictEqual } from "node:util";
import { textIn } from "../support/harness.js";
import { gather, type Invariants, isInInbox, type Transcript, type View } from "./evidence.js";
import { isBefore, type Ledger, mentionsIn, originalsIn, type Sighting, unrecalled, type Written } from "./ledger.js";
import { SHOWING } from "./showing.js";
import type { World } from "./world.js";

/** A transcript and those that it was copied from, which may have been archived since. */
function ancestry(transcript: Transcript, all: Transcript[]): Transcript[] {
  const parent = all.find(({ name }) => transcript.parent && name.startsWith(transcript.parent));
  return parent ? [transcript, ...ancestry(parent, all)] : [transcript];
}

/** A redelivery is rightly stored again once its first copy may have left the conversation. */
function copiesAllowed(ledger: Ledger, written: Written): number {
  const moves = ledger.movesAfter(written, "end", "rewind");
  // A replacement brings unanswered messages along to its new branch.
  const carried = written.isReceived ? moves.filter(({ how }) => how === "replace").length : 0;
  return Math.min(written.deliveries?.length ?? 1, 1 + moves.length) + carried;
}

/** A received message may wait in the inbox while a turn writes, but no later input overtakes it. */
function mustPrecede(first: Written, second: Written): boolean {
  return isBefore(first, second) && (!first.isReceived || second.deliveries !== undefined);
}

/** Whether something that was acknowledged must still be in effect. */
function mustBeLive(ledger: Ledger, written: Written): boolean {
  if (!written.acknowledged || ledger.mayBeRetracted(written) || ledger.movesAfter(written, "end").length > 0)
    return false;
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

/** None counts entries, since the library is free to store entries of its own. */
const INVARIANTS: Invariants = {
  ...SHOWING,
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
      // What is retracted from an inbox never gets to a transcript.
      if (copies > 0 || !acknowledged || (written.isReceived && ledger.mayBeRetracted(written))) continue;
      if (ledger.mayBeErased(key, written.began)) continue;
      if (kind === "message" || kind === "pin") yield `${label} is in no transcript of ${key}`;
      else if (ledger.movesAfter(written, "end").length === 0) {
        const row = JSON.stringify(views.find((view) => view.key === key)?.row ?? {});
        if (!originalsIn(row).includes(label)) yield `The ${kind} ${label} is not on the row of ${key}`;
      }
    }
  },

  *"what was erased is stored nowhere"({ ledger, transcripts, views }) {
    const stored = [
      ...transcripts.map(({ name, key, entries, originals }) => ({
        name,
        key,
        labels: [...mentionsIn(JSON.stringify(entries)), ...originals.map(({ label }) => label)],
      })),
      ...views.map(({ key, row }) => ({ name: "the row", key, labels: mentionsIn(JSON.stringify(row ?? {})) })),
    ];
    for (const erasure of ledger.moves.filter(({ how, acknowledged }) => how === "erase" && acknowledged))
      for (const { name, key, labels } of stored.filter(({ key }) => key === erasure.key))
        for (const written of ledger.named(labels))
          if (written.key === key && [written, ...(written.deliveries ?? [])].every((it) => isBefore(it, erasure)))
            yield `${written.label} is still in ${name} of ${key}`;
  },

  *"messages keep their order"({ ledger, transcripts, views }) {
    const sequences = [
      ...transcripts.map(({ name, originals }) => ({ name, labels: originals.map(({ label }) => label) })),
      ...views.map(({ key, shown }) => ({
        name: `the messages of ${key}`,
        labels: originalsIn(JSON.stringify(shown)),
      })),
      // Only the first message can be a summary, which quotes out of order.
      ...views.map(({ key, messages }) => ({
        name: key,
        labels: originalsIn(unrecalled(textIn({ messages: messages.slice(1) }))),
      })),
    ];
    for (const [index, { name, labels }] of sequences.entries()) {
      const isContext = index >= transcripts.length + views.length;
      const messages = labels
        .flatMap((label) => ledger.written.get(label) ?? [])
        .filter((written) => written.kind === "message" && (written.deliveries?.length ?? 1) === 1)
        .filter((written) => copiesAllowed(ledger, written) === 1 || index >= transcripts.length)
        // A context holds an outside message back until a running round is over.
        .filter((written) => !isContext || !written.isInterjection);
      for (const [place, message] of messages.entries()) {
        const wrong = messages.slice(place + 1).find((later) => later === message || mustPrecede(later, message));
        if (wrong) yield `${wrong.label} comes after ${message.label} in ${name}`;
      }
    }
  },

  *"the context loses nothing"({ ledger, views }) {
    for (const { key, row, messages, shown, found, pins, provisional } of views) {
      const listed = originalsIn(JSON.stringify(shown));
      const text = unrecalled(textIn({ messages }));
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
        if (kind === "message" && !written.isEvent && !listed.includes(label)) yield `${label} is not shown in ${key}`;
        if (isInInbox(row, written)) continue;
        if (kind === "message" && !written.isEvent && !found.includes(label)) yield `${label} is not found in ${key}`;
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
    // An answer that is still to be sent outlasts a reset.
    for (const { key, row } of views)
      for (const written of originalsIn(JSON.stringify({ ...row, unsent: undefined })).flatMap(
        (label) => ledger.written.get(label) ?? [],
      ))
        if (!mayBeSeen(ledger, written, key, Infinity)) yield `${written.label} is still on the row of ${key}`;
    const sightings: Sighting[] = [
      ...ledger.sightings.filter(({ where }) => where !== "a send"),
      ...views.map(({ key, messages }) => ({
        where: "a context",
        key,
        since: ledger.time + 1,
        text: textIn({ messages }),
      })),
      ...views.map(({ key, found }) => ({
        where: "a search",
        key,
        since: ledger.time + 1,
        text: found.map((label) => `<${label}>`).join(),
      })),
      ...transcripts.map(({ name, key, entries }) => ({ where: name, key, since: 0, text: JSON.stringify(entries) })),
    ];
    for (const { where, key, since, text } of sightings) {
      // An erasure takes away the transcripts that would show which session a message was in.
      const isExcused = (it: Written) =>
        (key ? [key] : views.map((view) => view.key)).some(
          (seer) =>
            [seer, it.key].some((one) => ledger.mayBeErased(one, it.began)) && mayBeSeen(ledger, it, seer, since),
        );
      const seen = ledger.named(mentionsIn(text)).filter((it) => !isExcused(it));
      // A page also shows the inbox, whose messages may be bound for the next session.
      const isQueued = (it: Written) => where === "a page" && it.isReceived;
      const strangers = sessions
        .filter((session) => key === undefined || session.key === key)
        .map((session) =>
          seen.filter(
            (it) => !(session.labels.has(it.label) || isQueued(it)) || !mayBeSeen(ledger, it, session.key, since),
          ),
        )
        .reduce((fewest, next) => (next.length < fewest.length ? next : fewest), seen);
      if (strangers.length > 0) yield `${strangers.map(({ label }) => label)} reached ${where} of ${key ?? "any key"}`;
    }
  },
};

/** Call when the world is at rest. */
export async function checkInvariants(world: World): Promise<void> {
  const evidence = await gather(world);
  const broken = Object.entries(INVARIANTS).flatMap(([name, check]) =>
    Array.from(check(evidence), (fault) => `${name}: ${fault}`),
  );
  if (broken.length > 0) throw new Error([...new Set(broken)].slice(0, 5).join("\n"));
  world.ledger.sightings.length = 0;
}
