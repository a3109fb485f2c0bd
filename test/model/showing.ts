import { isDeepStrictEqual } from "node:util";
import { textIn } from "../support/harness.js";
import { type Invariants, isInInbox } from "./evidence.js";
import {
  COMMON_WORD,
  isBefore,
  type Ledger,
  type Move,
  mentionsIn,
  originalsIn,
  type Sighting,
  unrecalled,
} from "./ledger.js";

/** A message that is delivered again after a branch or a reset is a new one. */
function mayHaveReturned(ledger: Ledger, retraction: Move): boolean {
  const [written] = ledger.named([retraction.label ?? ""]);
  const { deliveries = [] } = written;
  if (deliveries.length < 2 || ledger.movesAfter(written, "end", "rewind").length === 0) return false;
  return retraction.how !== "messageId" || !deliveries.every((delivery) => isBefore(delivery, retraction));
}

/** Whether a retraction forbids a sighting. A fork is a conversation of its own from the moment that it is made. */
function forbids(ledger: Ledger, retraction: Move, { key, since, askedAt = since }: Sighting): boolean {
  if (!retraction.acknowledged || retraction.ended > askedAt || mayHaveReturned(ledger, retraction)) return false;
  const forks = ledger.moves.filter(({ kind }) => kind === "fork");
  if (ledger.written.get(retraction.label ?? "")?.key !== retraction.key)
    return key === retraction.key && !forks.some((fork) => fork.key === key && !isBefore(fork, retraction));
  return key === retraction.key || forks.every((fork) => fork.from !== retraction.key || isBefore(retraction, fork));
}

/** What people and models are shown. */
export const SHOWING: Invariants = {
  *"what was retracted is never seen again"({ ledger, views }) {
    const since = ledger.time + 1;
    const sightings = [
      ...ledger.sightings,
      ...views.flatMap(({ key, messages, shown, found }) => [
        { where: "a search", key, since, text: found.map((label) => `<${label}>`).join() },
        { where: "a context", key, since, text: textIn({ messages }) },
        { where: "the messages", key, since, text: JSON.stringify(shown) },
      ]),
    ];
    for (const retraction of ledger.moves.filter(({ kind }) => kind === "retract"))
      for (const sighting of sightings)
        if (sighting.text.includes(`<${retraction.label}>`) && forbids(ledger, retraction, sighting))
          yield `${retraction.label} reached ${sighting.where} of ${sighting.key ?? "any key"}`;
  },

  *"messages are the same in pages, and agree with the context"({ ledger, views }) {
    for (const { key, row, messages, shown, paged, provisional } of views) {
      if (!isDeepStrictEqual(paged, shown)) yield `The pages of ${key} differ from the whole`;
      for (const { id, versions } of shown)
        if (!versions.includes(id)) yield `A message of ${key} is no version of itself`;
      const listed = originalsIn(JSON.stringify(shown));
      const mentioned = mentionsIn(unrecalled(textIn({ messages })));
      for (const written of ledger.named(listed))
        if (!provisional && !mentioned.includes(written.label) && !isInInbox(row, written))
          yield `${written.label} is shown in ${key}, but not in its context`;
      for (const { label, kind, isEvent } of ledger.named(originalsIn(textIn({ messages: messages.slice(1) }))))
        if (kind === "message" && !isEvent && !listed.includes(label))
          yield `${label} is in the context of ${key}, but not shown`;
    }
  },

  *"a group's messages say who spoke"({ ledger }) {
    for (const { where, text } of ledger.sightings.filter((it) => it.where !== "a page"))
      for (const { label, speaker, deliveries } of ledger.named(originalsIn(text)))
        if (
          speaker &&
          (deliveries?.length ?? 1) === 1 &&
          !new RegExp(
            `(\\[From (user )?${speaker}( \\(id \\w+\\))?\\]|\\(from ${speaker}\\)) ${COMMON_WORD} <${label}>`,
          ).test(text)
        )
          yield `${label} reached ${where} without ${speaker}'s name`;
  },
};
