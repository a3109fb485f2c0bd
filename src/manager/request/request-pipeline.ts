import { isBelievable, LEAST_RATIO, textAtMost } from "../../budget/calibration.js";
import { cacheLifeFor } from "../../budget/model-defaults.js";
import { answerCountsIn, type ProviderError } from "../../budget/provider-error.js";
import type { SilentOverflow } from "../../budget/silent-overflow.js";
import type { Frame } from "../../budget/sizer.js";
import { makeAnswerable } from "../../context/hygiene/make-valid.js";
import { hygieneRulesFor } from "../../context/hygiene/rules-for.js";
import { wellFormed } from "../../context/hygiene/well-formed.js";
import { sizeOfRequest } from "../../context/measure.js";
import { exceeds, loadOf, mostImagesIn } from "../../context/media.js";
import { sharedAmong, tokensOf } from "../../context/media-costs.js";
import { essentialsOf, type Survey } from "../../context/survey.js";
import { followerOf } from "../../shared/abort.js";
import type { RequestRecord } from "../../transcript/entry.js";
import type { LlmRequest } from "../../transcript/llm.js";
import { outgoingOf, type Refusal, recordEdit, type Task, takeSurvey } from "../core/task.js";
import { dropRecalled, fitRecalled, isRecallDue } from "../recall/auto-hook.js";
import { countAhead } from "./count-ahead.js";
import { surveyWithinBytes } from "./fit-bytes.js";
import { RoomMaker } from "./make-room.js";
import { stillRefused } from "./overflow-errors.js";
import { cacheStateOf, prune, pruneImages } from "./prune.js";

/** A request that has been built, and what must be remembered until its answer or its error comes. */
export interface Outstanding {
  request: LlmRequest;
  frame: Frame;
  record: RequestRecord;
  /** The tokens that its images and files are thought to take. */
  media: number;
  task: Task;
  survey: Survey;
  /** The session that it was built from, if there was one. */
  sessionId: string | undefined;
}

const MOST_RECOVERIES = 3;
const LEAST_WINDOW = 512;
/** The share of what can shrink that is kept by the first, second and third recovery. */
const KEPT_BY_RECOVERY = [0.7, 0.45, 0.2];
const MEDIA_KEPT_BY_RECOVERY = [0.5, 0.2, 0];

/** The one pipeline: active branch, recorded edits, new edits, hygiene. */
export async function buildRequest(task: Task, frame: Frame): Promise<Outstanding> {
  const { lastRequestAt } = task.handle.conversation;
  const counting = countAhead(task);
  if (counting) await counting;
  await prune(task);
  const room = new RoomMaker(task, "precheck", await surveyWithinBytes(task));
  if (room.survey.view.recalled.length > 0) room.survey = await fitRecalled(task, room.survey);
  if (room.survey.view.withMedia.length > 0) await keepWithinLimits(task, room);
  const midTurn = room.survey.view.items.at(-1)?.message.role === "toolResult";
  if (!midTurn || task.runtime.config.compaction.midTurnPrecheck.enabled) await room.fit();
  if (room.survey.view.recalled.length > 0) room.survey = await fitRecalled(task, room.survey);
  if (isRecallDue(task, task.handle.conversation)) {
    const { recallForTurn } = await import("../recall/on-demand.js");
    const { survey } = room;
    room.survey = await fitRecalled(
      task,
      await recallForTurn(task, survey, () => cacheStateOf(task, survey.view, lastRequestAt)),
    );
  }
  if (task.turn) task.turn.hasRecalled = true;
  return outstandingFor(task, frame, room.survey, { refused: false });
}

/** The task that built a request, with the handle and signal of the call that builds it again. */
function resumedOn({ task }: Outstanding, { handle, signal, notices }: Task): Task {
  return { ...task, handle, signal, notices };
}

/** Builds the request again from the originals, for an `Llm` that cannot send the provider's compaction. */
export async function rebuildFromOriginals(sent: Outstanding, on: Task, error: unknown): Promise<Outstanding> {
  const task = resumedOn(sent, on);
  if (!outgoingOf(task, sent.survey.view).isCompacted) throw error;
  await recordEdit(task, { reason: "api-changed", changes: [], dropCompactions: true });
  const rebuilt = await buildRequest(task, sent.frame);
  // A failed second try must not be followed by a third.
  if (outgoingOf(task, rebuilt.survey.view).isCompacted) throw error;
  return rebuilt;
}

/** Builds the request again without its recalled blocks, whose content may be what was refused. */
export async function rebuildWithoutRecalled(sent: Outstanding, on: Task): Promise<Outstanding> {
  const task = resumedOn(sent, on);
  await dropRecalled(task);
  return buildRequest(task, sent.frame);
}

async function keepWithinLimits({ model, frame }: Task, room: RoomMaker): Promise<void> {
  const { view } = room.survey;
  const { maxRequestBytes, maxImages, maxDocuments: documents = Infinity } = hygieneRulesFor(model);
  const bytes = maxRequestBytes * 0.95 - (frame?.bytes ?? 0);
  const images = mostImagesIn(view, model.id, maxImages);
  // Dropping well below the limit spares the cache another edit at the next image.
  if (exceeds(loadOf(view), { bytes, images, documents }))
    await room.dropMedia({
      bytes: bytes * 0.7,
      images: Math.ceil(images * 0.7),
      documents: Math.ceil(documents * 0.7),
    });
}

/** Whether the limit that an error states can be the model's window, as opposed to that of some field. */
export function canBeWindow({ survey, task }: Outstanding, { kind, attempted, limit }: ProviderError): boolean {
  if (kind !== "tokens" || !limit) return true;
  if (limit < Math.min(LEAST_WINDOW, task.model.contextWindow / 2)) return false;
  const accepted = survey.observations().at(-1)?.reported ?? 0;
  // A server may have been restarted with a smaller window, but then it counts the whole prompt against it.
  return limit >= accepted / 2 || (attempted ?? 0) >= accepted / 2;
}

/** Builds the request again after a refusal. `attempt` counts from 1. */
export async function rebuildRequest(
  sent: Outstanding,
  on: Task,
  { error, refusal, attempt }: { error: unknown; refusal: ProviderError | SilentOverflow; attempt: number },
): Promise<Outstanding> {
  if (attempt > MOST_RECOVERIES) throw stillRefused(MOST_RECOVERIES, error);
  const before = resumedOn(sent, on);
  const task = "sign" in refusal ? learnFromAnswer(before, sent, refusal) : learnFrom(before, sent, refusal, error);
  const { key } = task.handle;
  task.runtime.events.emit("overflow", { ...refusal, key, attempt, error });
  if (refusal.kind === "thinking") {
    await recordEdit(task, { reason: "thinking-refused", changes: [], dropThinking: true });
    return buildRequest(task, sent.frame);
  }
  if (await dropRecalled(task)) return buildRequest(task, sent.frame);
  await pruneImages(task);
  const room = new RoomMaker(task, "overflow", await takeSurvey(task));
  const { view, tokens, budget } = room.survey;
  const load = loadOf(view);
  const mediaKept = MEDIA_KEPT_BY_RECOVERY[attempt - 1] ?? 0;
  if (
    refusal.kind !== "bytes" ||
    !(await room.dropMedia({ bytes: load.bytes * mediaKept, images: load.images * mediaKept }))
  ) {
    const { total } = essentialsOf(room.survey);
    const counted = task.refusal && tokens > budget.limit && attempt === 1;
    const shrinkable = Math.max(0, Math.min(tokens, budget.limit) - total);
    await room.fit(total + shrinkable * (counted ? 0.85 : (KEPT_BY_RECOVERY[attempt - 1] ?? 0)));
  }
  return outstandingFor(task, sent.frame, room.survey, { refused: true });
}

/** Takes the error's counts, where they can be about this request, as the truth about the tokenizer and the window. */
function learnFrom(task: Task, sent: Outstanding, { kind, attempted, limit }: ProviderError, error: unknown): Task {
  const { models } = task.runtime;
  const { request, record, media } = sent;
  // The room asked for the answer is no part of the prompt.
  const reported = attempted
    ? attempted - (answerCountsIn(error).output ?? 0)
    : (limit ?? models.budgetOf(task.model).window) + 1 - (request.maxTokens ?? 0);
  // A file may cost anything.
  const isPossible =
    media > 0 ? reported >= record.counted * LEAST_RATIO : isBelievable({ counted: record.counted, reported });
  if (kind !== "tokens" || !isPossible) return task;
  if (limit) models.noteWindow(task.model, limit);
  // With no count of the request, the tokenizer and the window are equally suspect, and shrinking serves for both.
  const refusal = attempted || limit ? refusalOf(sent, reported) : task.refusal;
  return { ...task, model: models.find(task.model), refusal };
}

/**
 * A cut prompt tells the window and nothing of the tokenizer; a prompt above the window, the reverse.
 * That window is only inferred, so it holds for this conversation alone.
 */
export function learnFromAnswer(task: Task, sent: Outstanding, { attempted, limit }: SilentOverflow): Task {
  const { model, handle } = task;
  const refusal = attempted ? refusalOf(sent, attempted) : task.refusal;
  if (!limit || limit >= model.contextWindow) return { ...task, refusal };
  handle.conversation.cutWindows = new Map(handle.conversation.cutWindows).set(model.id, limit);
  return { ...task, model: { ...model, contextWindow: limit }, refusal };
}

/** With media in a request, its count teaches no ratio. What no tokenizer could make of the text is put down to the files. */
function refusalOf({ record: { counted }, survey, task }: Outstanding, reported: number): Refusal | undefined {
  if (survey.media.length === 0) return { text: { counted, reported } };
  const estimated = survey.media.filter(({ isReported }) => !isReported);
  const unexplained = reported - textAtMost(counted, survey.calibration) - tokensOf(survey.media);
  if (unexplained <= 0) return task.refusal;
  return { ...task.refusal, media: sharedAmong(estimated, tokensOf(estimated) + unexplained) };
}

export function outstandingFor(
  task: Task,
  frame: Frame,
  survey: Survey,
  { refused }: { refused: boolean },
): Outstanding {
  const { model, handle } = task;
  const signal = (!task.turn && task.signal) || followerOf(task.signal);
  const { view, budget } = survey;
  const media = survey.mediaRecord();
  // A refusal shows that the estimate is off, and an answer that took up the room just made would be refused again.
  const free = refused ? 0 : Math.floor((budget.window - sizeOfRequest(survey)) * 0.9);
  const answerRoom = Math.max(budget.window - budget.limit, free, 1);
  const outgoing = outgoingOf(task, view);
  const request: LlmRequest = {
    model: model.id,
    messages: makeAnswerable(outgoing.messages()),
    answerRoom,
    key: handle.key,
    cacheLife: cacheLifeFor(task.runtime.config, model),
    purpose: "reply",
    signal,
    ...(frame.system !== undefined && { system: wellFormed(frame.system) }),
    ...(frame.tools && { tools: wellFormed(frame.tools) }),
    ...(outgoing.dropsThinkingOfLoop() && { thinkingDropped: true }),
    ...(model.maxOutputTokens && { maxTokens: Math.min(model.maxOutputTokens, answerRoom) }),
    ...(task.turn?.silence && { silence: task.turn.silence }),
  };
  const after = view.branch.at(-1)?.id;
  const record = {
    model: model.id,
    counted: survey.counted(),
    frame: survey.frame,
    frameHash: task.frame?.hash ?? "",
    after,
    ...(media && { media }),
    ...(view.all.length > view.items.length && { leavesOut: true }),
  };
  return {
    request,
    frame,
    record,
    media: tokensOf(survey.media),
    task,
    survey,
    sessionId: handle.conversation.row?.sessionId,
  };
}
