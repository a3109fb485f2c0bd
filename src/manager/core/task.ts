import type { Observation } from "../../budget/calibration.js";
import type { ModelSpec } from "../../budget/model.js";
import type { FrameSize, Sizer } from "../../budget/sizer.js";
import { type Edit, editDraft } from "../../context/edit.js";
import { hygieneRulesFor } from "../../context/hygiene/rules-for.js";
import { measure, sizeOfRequest } from "../../context/measure.js";
import { Outgoing } from "../../context/outgoing.js";
import type { SilenceOptions } from "../../context/silence.js";
import { benefitOfDoubt, type Survey } from "../../context/survey.js";
import { buildView, type View, viewFor } from "../../context/view.js";
import type { Aside } from "../../conversation/aside.js";
import type { Conversation } from "../../conversation/conversation.js";
import type { Handle, Use } from "../../conversation/handle.js";
import { withRecallHints } from "../../recall/hints.js";
import type { Address } from "../../routing/target.js";
import { type EntryBase, entryFrom } from "../../transcript/entry.js";
import { noteDescent } from "./descent.js";
import type { Runtime } from "./runtime.js";

/** What a turn adds to its steps. */
export interface TurnHooks {
  /** Takes in what has arrived for the turn since its last step. */
  beforeRequest(task: Task): Promise<void>;
  /** Stored with each answer. */
  answerMarks: EntryBase["threadkeep"];
  /** How the answers of a background turn are judged. */
  silence: SilenceOptions | undefined;
  /** Its new messages have been looked up. */
  hasRecalled?: boolean;
}

/** What the count of a refused request has shown: the size of its text or, by entry, the least that its media costs. */
export interface Refusal {
  text?: Observation;
  media?: ReadonlyMap<string, number>;
}

/** One piece of work on a conversation: all that is fixed while it goes on. */
export interface Task {
  runtime: Runtime;
  handle: Handle;
  signal: AbortSignal | undefined;
  model: ModelSpec;
  /** Unset, the system prompt and tools are taken to be those of the last request. */
  frame?: FrameSize;
  refusal?: Refusal;
  /** Collects what there is to tell the user besides the answer. */
  notices?: string[];
  turn?: TurnHooks;
  /** Set if no caller waits for it. */
  aside?: Aside;
}

/**
 * The row, which may choose the model, is read only once the work has begun. A getter in an object literal would keep the
 * conversation alive until V8's next full collection.
 */
const SESSION_MODEL: PropertyDescriptor = {
  enumerable: true,
  get(this: Task): ModelSpec {
    return this.runtime.models.ofSession(this.handle.conversation);
  },
};

/** A task that goes by the session's model, and the last request's system prompt and tools. */
export function taskOn(runtime: Runtime, handle: Handle, signal: AbortSignal | undefined): Task {
  return Object.defineProperty({ runtime, handle, signal }, "model", SESSION_MODEL) as Task;
}

/** Does one task on a conversation, outside any turn. */
export function runTask<T>(runtime: Runtime, address: Address, use: Use, work: (task: Task) => Promise<T>): Promise<T> {
  return runtime.conversations.use(address, use, async (handle) => {
    if (address.parent) await noteDescent(runtime, handle, address.parent);
    const result = await work(taskOn(runtime, handle, use.signal));
    if (handle.conversation.hasNewRow) await releaseAndMaintain(runtime, handle);
    return result;
  });
}

/** Lets go of the key, and gives maintenance its say. */
export async function releaseAndMaintain(runtime: Runtime, handle: Handle): Promise<void> {
  const { conversation, lease } = handle;
  await lease?.end();
  const isNewRow = conversation.hasNewRow;
  conversation.hasNewRow = false;
  runtime.lifespan.afterReply();
  runtime.afterWrite(handle, isNewRow);
}

export function outgoingOf({ model, frame }: Pick<Task, "model" | "frame">, view: View): Outgoing {
  return new Outgoing(viewFor(view, model.id), hygieneRulesFor(model), frame?.hash);
}

/** Measures the conversation as it is in memory. */
export function surveyOf(
  { runtime, model, frame, refusal }: Task,
  of: Pick<Conversation, "view">,
  estimator?: Sizer,
): Survey {
  const view = viewFor(of.view, model.id);
  const { sizer, models } = runtime;
  const outgoing = outgoingOf({ model, frame }, view);
  const surveyWith = (assumed: Refusal["media"]): Survey => {
    const measured = measure(outgoing.sentView(), {
      model: model.id,
      sizer,
      estimator,
      window: model.contextWindow,
      outgoing,
      frame,
      refusal: refusal?.text,
      assumed,
    });
    return Object.assign(measured, { view, model, budget: models.budgetOf(model), sizer });
  };
  const survey = surveyWith(refusal?.media);
  const lowered = benefitOfDoubt(survey);
  return lowered ? surveyWith(new Map([...lowered, ...(refusal?.media ?? [])])) : survey;
}

export async function takeSurvey(task: Task): Promise<Survey> {
  return surveyOf(task, await task.handle.current(task.signal));
}

/** The sizes are stored for `inspect`, since no request shows the one before. */
export async function recordEdit(task: Task, given: Edit): Promise<void> {
  await task.handle.append(({ lastFrame, view }) => {
    const edit = withRecallHints(given, lastFrame?.tools);
    const edited = buildView([...view.branch, entryFrom(editDraft(edit), 0)]);
    const sized = {
      ...edit,
      tokensBefore: sizeOfRequest(surveyOf(task, { view })),
      tokensAfter: sizeOfRequest(surveyOf(task, { view: edited })),
    };
    return [editDraft(sized)];
  }, task.signal);
}
