import { isBelievable } from "../../budget/calibration.js";
import { cacheLifeFor } from "../../budget/model-defaults.js";
import { answerCountsIn, type ProviderError } from "../../budget/provider-error.js";
import type { SilentOverflow } from "../../budget/silent-overflow.js";
import type { Frame } from "../../budget/sizer.js";
import { makeAnswerable } from "../../context/hygiene/make-valid.js";
import { hygieneRulesFor } from "../../context/hygiene/rules-for.js";
import { wellFormed } from "../../context/hygiene/well-formed.js";
import { exceeds, loadOf } from "../../context/media.js";
import { essentialsOf, type Survey } from "../../context/survey.js";
import { mediaTokensIn } from "../../context/view.js";
import { followerOf } from "../../shared/abort.js";
import type { RequestRecord } from "../../transcript/entry.js";
import type { LlmRequest } from "../../transcript/llm.js";
import { outgoingOf, recordEdit, type Task, takeSurvey } from "../core/task.js";
import { RoomMaker } from "./make-room.js";
import { stillRefused } from "./overflow-errors.js";
import { prune, pruneImages } from "./prune.js";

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
/** The share of what can shrink that is kept by the first, second and third recovery. */
const KEPT_BY_RECOVERY = [0.7, 0.45, 0.2];
const MEDIA_KEPT_BY_RECOVERY = [0.5, 0.2, 0];

/** The one pipeline: active branch, recorded edits, new edits, hygiene. */
export async function buildRequest(task: Task, frame: Frame): Promise<Outstanding> {
  await prune(task);
  const room = new RoomMaker(task, "precheck", await takeSurvey(task));
  const { maxRequestBytes, maxImages } = hygieneRulesFor(task.model);
  const most = { bytes: maxRequestBytes * 0.95 - (task.frame?.bytes ?? 0), images: maxImages };
  // Dropping well below the limit spares the cache another edit at the next image.
  if (room.survey.view.withMedia.length > 0 && exceeds(loadOf(room.survey.view), most))
    await room.dropMedia({ bytes: most.bytes * 0.7, images: Math.ceil(most.images * 0.7) });
  const midTurn = room.survey.view.items.at(-1)?.message.role === "toolResult";
  if (!midTurn || task.runtime.config.compaction.midTurnPrecheck.enabled) await room.fit();
  return outstandingFor(task, frame, room.survey, { refused: false });
}

/** Builds the request again after a refusal. `attempt` counts from 1. */
export async function rebuildRequest(
  sent: Outstanding,
  on: Task,
  { error, refusal, attempt }: { error: unknown; refusal: ProviderError | SilentOverflow; attempt: number },
): Promise<Outstanding> {
  if (attempt > MOST_RECOVERIES) throw stillRefused(MOST_RECOVERIES, error);
  const before = { ...sent.task, handle: on.handle, signal: on.signal, notices: on.notices };
  const task = "sign" in refusal ? learnFromAnswer(before, sent, refusal) : learnFrom(before, sent, refusal, error);
  const { key } = task.handle;
  task.runtime.events.emit("overflow", { ...refusal, key, attempt, error });
  if (refusal.kind === "thinking") {
    await recordEdit(task, { reason: "thinking-refused", changes: [], dropThinking: true });
    return buildRequest(task, sent.frame);
  }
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
function learnFrom(
  task: Task,
  { request, record: { counted }, media }: Outstanding,
  { kind, attempted, limit }: ProviderError,
  error: unknown,
): Task {
  const { models } = task.runtime;
  // The room asked for the answer is no part of the prompt.
  const reported = attempted
    ? attempted - (answerCountsIn(error).output ?? 0)
    : (limit ?? models.budgetOf(task.model).window) + 1 - (request.maxTokens ?? 0);
  if (kind !== "tokens" || !isBelievable({ counted: counted + media, reported })) return task;
  if (limit) models.noteWindow(task.model, limit);
  // With no count of the request, the tokenizer and the window are equally suspect, and shrinking serves for both.
  const refusal = attempted || limit ? { counted, reported: reported - media } : task.refusal;
  return { ...task, model: models.find(task.model), refusal };
}

/** A cut prompt tells the window and nothing of the tokenizer; a prompt above the window, the reverse. */
export function learnFromAnswer(
  task: Task,
  { record, media }: Outstanding,
  { attempted, limit }: SilentOverflow,
): Task {
  const { models } = task.runtime;
  if (limit && limit < task.model.contextWindow) models.noteWindow(task.model, limit);
  const refusal = attempted ? { counted: record.counted, reported: attempted - media } : task.refusal;
  return { ...task, model: models.find(task.model), refusal };
}

function outstandingFor(task: Task, frame: Frame, survey: Survey, { refused }: { refused: boolean }): Outstanding {
  const { model, runtime, handle } = task;
  const signal = (!task.turn && task.signal) || followerOf(task.signal);
  const { view, budget, tokens, calibration } = survey;
  runtime.models.calibrations.set(model.id, calibration);
  // A refusal shows that the estimate is off, and an answer that took up the room just made would be refused again.
  const free = refused ? 0 : Math.floor((budget.window - tokens) * 0.9);
  const answerRoom = Math.max(budget.window - budget.limit, free, 1);
  const outgoing = outgoingOf(task, view);
  const request: LlmRequest = {
    model: model.id,
    ...(frame.system !== undefined && { system: wellFormed(frame.system) }),
    ...(frame.tools && { tools: wellFormed(frame.tools) }),
    messages: makeAnswerable(outgoing.messages()),
    ...(outgoing.dropsThinkingOfLoop() && { thinkingDropped: true }),
    ...(model.maxOutputTokens && { maxTokens: Math.min(model.maxOutputTokens, answerRoom) }),
    ...(task.turn?.silence && { silence: task.turn.silence }),
    key: handle.key,
    cacheLife: cacheLifeFor(runtime.config, model),
    purpose: "reply",
    signal,
  };
  const after = view.branch.at(-1)?.id;
  const record = {
    model: model.id,
    counted: survey.counted(),
    frame: survey.frame,
    frameHash: task.frame?.hash ?? "",
    after,
    ...(view.all.length > view.items.length && { leavesOut: true }),
  };
  return {
    request,
    frame,
    record,
    media: mediaTokensIn(view),
    task,
    survey,
    sessionId: handle.conversation.row?.sessionId,
  };
}
