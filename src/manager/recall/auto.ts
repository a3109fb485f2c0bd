import { editDraft, editOf } from "../../context/edit.js";
import { sizeOfRequest } from "../../context/measure.js";
import { wantsAnswer } from "../../context/open-request.js";
import { quotesAnother, removalOf, type Shown, withCount } from "../../context/recalled.js";
import { type CacheState, sizeOfBlock, worthKeeping } from "../../context/recalled-upkeep.js";
import type { Survey } from "../../context/survey.js";
import type { Item, View } from "../../context/view.js";
import { warn } from "../../conversation/environment.js";
import { allowanceFor, isQuestion } from "../../recall/allowance.js";
import type { Found } from "../../recall/found.js";
import { queryOf } from "../../recall/query.js";
import { type QuoteOptions, quotePassages } from "../../recall/quote.js";
import { withSignal } from "../../shared/abort.js";
import { messageOf } from "../../shared/error.js";
import { sumOf } from "../../shared/numbers.js";
import type { Draft } from "../../transcript/entry.js";
import { isImage } from "../../transcript/media.js";
import { isFinalAnswer, isSystemEvent, textOf } from "../../transcript/message.js";
import { retractionOf } from "../../transcript/own-entries.js";
import { type RecallBlock, recallBlockOf, recallDraft } from "../../transcript/recall-entry.js";
import { recordEdit, type Task, takeSurvey } from "../core/task.js";
import { pictureOf } from "./auto-picture.js";
import { findPassages } from "./find.js";

const HITS = 60;
/** Each hit is read from its transcript. This many characters for each token are about twice what a block can take. */
const CHARS_READ = 8;
const LONGEST_WAIT_MS = 2000;
/** One turn's block takes at most this share of the window. */
const TURN_SHARE = 1 / 5;
/** All blocks together take at most this many turns' worth, and this share of the window. */
const TURNS_IN_VIEW = 3;
const TOTAL_SHARE = 1 / 4;
/** Enough for a few passages, however many steps a turn takes. */
const LEAST_FOR_AN_AGENT = 250;
/** The size of a request is an estimate, so a block leaves some of the room that seems free. */
const FREE_SHARE = 0.85;
/** What a provider wraps around a message, with some to spare. */
const WRAPPER_TOKENS = 10;

/** Before a turn's first request: looks its new messages up, and takes out earlier blocks that no longer pay. */
export async function recallForTurn(task: Task, given: Survey, cache: () => CacheState): Promise<Survey> {
  // A retry or a fresh answer finds the block of the first try, and its sources may have gone since.
  const outdated = given.view.recalled.filter(({ block }) => quotesAnother(block));
  if (outdated.length > 0) await recordEdit(task, removalOf(outdated));
  const survey = outdated.length > 0 ? await takeSurvey(task) : given;
  const { view, budget } = survey;
  const asked = newMessagesIn(view);
  const [first] = asked;
  if (!first) return survey;

  const text = asked.map(({ message }) => textOf(message)).join("\n");
  const most = Math.floor(Math.min(task.runtime.config.recall.maxTokens, budget.window * TURN_SHARE));
  const free = Math.floor((budget.limit - survey.tokens) * FREE_SHARE) - WRAPPER_TOKENS;
  const allowance = Math.min(
    allowanceFor(text, Math.min(most, Math.max(LEAST_FOR_AN_AGENT, most / stepsPerTurn(view)))),
    free,
  );
  const hits = allowance > 0 ? await lookUp(task, text, view, allowance) : [];

  const staying = view.recalled.length > 0 ? worthKeeping(survey, cache()) : [];
  const room = Math.min(free, most * TURNS_IN_VIEW, budget.window * TOTAL_SHARE);
  const asksOfPeriod = hits.length > 0 && isQuestion(text) && queryOf(text, task.runtime.now()).period !== undefined;
  const compose = (): RecallBlock | undefined =>
    blockOf(task, survey, unseen(hits, staying), { allowance, asksOfPeriod }, first);
  const sizeWith = (block: RecallBlock): number =>
    sumOf([...staying, { ...first, block }], (shown) => sizeOfBlock(survey, shown)) - WRAPPER_TOKENS;
  let block = compose();
  // The newest make way first, since the least of the cache is behind them.
  while (block && sizeWith(block) > room && staying.pop()) block = compose();

  const leaving = view.recalled.slice(staying.length);
  if (!block && leaving.length === 0) return survey;
  await record(task, survey, leaving, block);
  return takeSurvey(task);
}

/** Each step of a turn pays for its block again, so the steps share what a turn may spend. */
function stepsPerTurn({ items, pairs }: View): number {
  const rounds = new Set(pairs.map(({ callAt }) => callAt)).size;
  const turns = items.filter(({ stored }) => isFinalAnswer(stored)).length;
  return 1 + rounds / Math.max(1, turns);
}

/** The users' messages that no request has carried and no look-up has covered. A system event has none. */
function newMessagesIn({ items, branch }: View): Item[] {
  const fresh: Item[] = [];
  for (let at = items.length - 1; items[at]?.stored.role === "user"; at--) {
    const item = items[at] as Item;
    if (!wantsAnswer(item)) continue;
    const startsTurn = ({ entry }: Item): boolean => entry.threadkeep?.startsTurn === true;
    if (isSystemEvent(item.stored) || (startsTurn(item) && fresh.some(startsTurn))) break;
    fresh.push(item);
  }
  const covered = branch.findLastIndex((entry) => {
    const block = recallBlockOf(entry);
    return block?.text && !quotesAnother(block);
  });
  return fresh.filter(({ index }) => index > covered).reverse();
}

/** A look-up that takes too long goes on without the turn, since it may be building the index that the next one needs. */
async function lookUp(task: Task, text: string, view: View, allowance: number): Promise<Found[]> {
  const { runtime, handle, signal } = task;
  // What earlier blocks quote may be found again.
  const enoughChars = allowance * CHARS_READ + sumOf(view.recalled, ({ block }) => block.text.length);
  try {
    const find = (): Promise<Found[]> => findPassages(task, text, { limit: HITS, enoughChars, outOfView: true });
    return outOfView(await withSignal([signal], find, LONGEST_WAIT_MS), view);
  } catch (error) {
    signal?.throwIfAborted();
    warn(runtime.logger, `A turn on ${handle.key} goes without recall: ${messageOf(error)}`);
    return [];
  }
}

/** Not the part of a shortened message that is still shown, and nothing that a provider has refused. */
function outOfView(hits: readonly Found[], { items, branch }: View): Found[] {
  const refused = new Set(
    branch.flatMap((entry) => editOf(entry)?.changes.flatMap(({ op, id }) => (op === "leaveOut" ? id : [])) ?? []),
  );
  const shown = new Map(items.map((item) => [item.entry.id, item]));
  return hits.filter(({ id, text, start, end }) => {
    const item = shown.get(id);
    if (refused.has(id)) return false;
    if (!item) return true;
    const hasLostMedia = typeof item.stored.content !== "string" && item.stored.content.some(isImage);
    return item.message !== item.stored && (hasLostMedia || !textOf(item.message).includes(text.slice(start, end)));
  });
}

function unseen(hits: readonly Found[], blocks: readonly Shown[]): Found[] {
  const quoted = blocks.flatMap(({ block }) => block.sources);
  return hits.filter(
    (hit) =>
      !quoted.some(
        ({ id, key, file, start = 0, end = Infinity }) =>
          id === hit.id && key === hit.key && file === hit.file && start < hit.end && hit.start < end,
      ),
  );
}

function blockOf(
  task: Task,
  survey: Survey,
  hits: Found[],
  { allowance, asksOfPeriod }: Pick<QuoteOptions, "allowance" | "asksOfPeriod">,
  before: Item,
): RecallBlock | undefined {
  const [best] = hits;
  if (!best) return undefined;
  const count = (text: string): number => Math.ceil(survey.sizer.text(text) * survey.calibration.whole);
  const quote = (picture: RecallBlock["picture"]): RecallBlock | undefined => {
    const left = allowance - Math.ceil((picture?.tokens ?? 0) * survey.calibration.whole);
    const quoted =
      left > 0 &&
      quotePassages(hits, {
        allowance: left,
        asksOfPeriod,
        count,
        timeZone: task.runtime.config.session.reset?.timeZone,
      });
    if (!quoted || (picture && !quoted.used.some(({ id }) => id === picture.id))) return undefined;
    const sources = quoted.used.map(({ id, key, file, start, end }) => ({ id, key, file, start, end }));
    const startedAt = task.handle.conversation.row?.sessionStartedAt ?? Infinity;
    const isOwn = quoted.used.every(({ key, file, time }) => (key ?? file) === undefined && time >= startedAt);
    const block = { text: quoted.text, sources, before: before.entry.id, picture, ...(isOwn && { isOfSession: true }) };
    return withCount(block, survey.sizer);
  };
  const picture = pictureOf(best, task, survey);
  return (picture && quote(picture)) ?? quote(undefined);
}

async function record(task: Task, survey: Survey, leaving: Shown[], block: RecallBlock | undefined): Promise<void> {
  const tokensBefore = sizeOfRequest(survey);
  const tokensAfter = tokensBefore - sumOf(leaving, (shown) => sizeOfBlock(survey, shown));
  const removal = { ...removalOf(leaving), tokensBefore, tokensAfter };
  const seen = new Set(survey.view.branch.filter(retractionOf).map(({ id }) => id));
  await task.handle.append(({ view }): Draft[] => {
    // What was found may have been retracted during the look-up.
    const isStale = view.branch.some((entry) => retractionOf(entry) && !seen.has(entry.id));
    return [...(leaving.length > 0 ? [editDraft(removal)] : []), ...(block && !isStale ? [recallDraft(block)] : [])];
  }, task.signal);
}
