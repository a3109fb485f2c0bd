import type { Use } from "../../conversation/handle.js";
import { Handle } from "../../conversation/handle.js";
import type { MemoryNote, Recalled, RecallOptions, SearchHit, SearchOptions } from "../../recall/original.js";
import { storedMessageId } from "../../routing/message-id.js";
import type { Address, Target } from "../../routing/target.js";
import { abortable } from "../../shared/abort.js";
import { ThreadkeepError } from "../../shared/error.js";
import { copyJson } from "../../shared/json.js";
import { type Checkpoint, checkpointsOf } from "../../store/checkpoint.js";
import { withNotice } from "../../store/queued-notices.js";
import { rowChanger } from "../../store/row-update.js";
import type { SessionEntry } from "../../store/session-entry.js";
import { type CheckedMessage, checkMessage, type MessageInput } from "../../transcript/accept-message.js";
import { type Draft, type Entry, newEntryId } from "../../transcript/entry.js";
import { checkHostEntry, type HostEntry, isHostEntry } from "../../transcript/host-entry.js";
import type { Llm, LlmRequest } from "../../transcript/llm.js";
import type { AssistantMessage } from "../../transcript/message.js";
import { retractionOf } from "../../transcript/own-entries.js";
import { UI_READER, type UiReader } from "../../transcript/ui-record.js";
import type { UsageTotal } from "../../transcript/usage.js";
import { compactByHand } from "../compact/by-hand.js";
import { checkArguments, checkText, signalOf } from "../core/arguments.js";
import { announceStored, usageOf } from "../core/billing.js";
import { messageDrafts } from "../core/drafts.js";
import type { Runtime } from "../core/runtime.js";
import type {
  Abortable,
  CompactionResult,
  CompactOptions,
  RowUpdate,
  Session,
  SessionContext,
  SessionStatus,
  ShownMessage,
  StepOptions,
} from "../core/session.js";
import { storedKeyOf } from "../core/stored-key.js";
import type { Task } from "../core/task.js";
import { releaseAndMaintain, runTask, taskOn } from "../core/task.js";
import { copyCheckpoint, copyCurrent, forkInto, restoreCheckpoint } from "../lifecycle/copying.js";
import { closeUnfinishedTurn } from "../lifecycle/unfinished-turn.js";
import { Stepper } from "../request/stepper.js";
import { Attachment } from "./attachment.js";
import { branchFrom } from "./branching.js";
import { messagesPage } from "./messages.js";
import { removePin, setPin } from "./pinning.js";
import { ReplyMeter } from "./reply-meter.js";
import { retract, retractingLateResults } from "./retract.js";
import { statusOf } from "./status.js";
import { findUiMessages, uiPage } from "./ui-messages.js";

/** How a session's calls reach its conversation: through its turn, or each with a handle of its own. */
export type RunTask = <T>(use: Use, work: (task: Task) => Promise<T>) => Promise<T>;

const checkInput = (input: MessageInput | HostEntry): CheckedMessage | HostEntry =>
  isHostEntry(input) ? checkHostEntry(input) : checkMessage(input);

const lookUp = (): Promise<typeof import("../recall/on-demand.js")> => import("../recall/on-demand.js");

export function openSession(runtime: Runtime, target: Target): SessionMethods {
  const address = runtime.addressOf(target);
  return new SessionMethods(runtime, address, address.key, (use, work) => runTask(runtime, address, use, work));
}

/** Checks the arguments of each of a session's methods, and hands the work on. */
export class SessionMethods implements Session {
  private readonly stepper: Stepper;
  private readonly attachment: Attachment;
  private readonly meter = new ReplyMeter();

  constructor(
    private readonly runtime: Runtime,
    private readonly address: Address,
    readonly key: string,
    private readonly runTask: RunTask,
    readonly signal: AbortSignal | undefined = undefined,
  ) {
    this.attachment = new Attachment(runtime, signal !== undefined);
    this.stepper = new Stepper(runtime, (task, entries) => this.meter.stored(task, entries));
  }

  async step(llm: Llm, given: StepOptions = {}): Promise<AssistantMessage> {
    const options = checkArguments("step", given);
    if (typeof llm !== "function") {
      throw new ThreadkeepError("INVALID_ARGUMENT", "step needs an Llm: a function from a request to an answer.");
    }
    return this.shared(options.signal, (task) =>
      this.meter.step(task, llm, (counted) => this.stepper.step(task, counted, options)),
    );
  }

  async prepare(given: StepOptions = {}): Promise<LlmRequest> {
    const options = checkArguments("step", given);
    return this.shared(options.signal, async (task) =>
      this.meter.expect(task, await this.stepper.prepare(task, options)),
    );
  }

  async record(answer: MessageInput, options?: Abortable): Promise<AssistantMessage> {
    const checked = checkMessage(answer);
    const signal = signalOf(options);
    return this.meter.record(checked, this.signal !== undefined, () =>
      this.shared(signal, (task) => this.stepper.record(task, checked)),
    );
  }

  async recover(error: unknown, options?: Abortable): Promise<LlmRequest> {
    return this.shared(signalOf(options) ?? this.stepper.signal, async (task) =>
      this.meter.expect(task, await this.stepper.recover(task, error)),
    );
  }

  markDelivered(): void {
    this.stepper.delivered = true;
  }

  async context(given: StepOptions = {}): Promise<SessionContext> {
    const options = checkArguments("step", given);
    return this.shared(options.signal, (task) => this.stepper.context(task, options));
  }

  async append(
    messages: MessageInput | HostEntry | ReadonlyArray<MessageInput | HostEntry>,
    options?: Abortable,
  ): Promise<string[]> {
    const checked = Array.from(Array.isArray(messages) ? messages : [messages], checkInput);
    return this.shared(signalOf(options), (task) => this.store(task, checked));
  }

  async compact(given: CompactOptions = {}): Promise<CompactionResult> {
    const options = checkArguments("compact", given);
    return this.shared(options.signal, (task) => compactByHand(task, options));
  }

  async search(query: string, given: SearchOptions = {}): Promise<SearchHit[]> {
    const options = checkArguments("search", given);
    checkText(query, "query");
    return this.shared(options.signal, async (task) =>
      abortable((await lookUp()).search(task, query, options), task.signal),
    );
  }

  async recall(id: string, given: RecallOptions = {}): Promise<Recalled> {
    const options = checkArguments("recall", given);
    checkText(id, "message id");
    return this.shared(options.signal, async (task) =>
      abortable((await lookUp()).recall(task, id, options), task.signal),
    );
  }

  async notes(options?: Abortable): Promise<MemoryNote[]> {
    return this.shared(signalOf(options), async (task) => abortable((await lookUp()).readNotes(task), task.signal));
  }

  async pin(text: string, options: Abortable & { name?: string } = {}): Promise<void> {
    const { signal, name } = checkArguments("pin", options);
    const pin = { ...(name !== undefined && { name }), text: checkText(text, "text of a pin") };
    return this.shared(signal, (task) => setPin(task, pin));
  }

  async unpin(nameOrText: string, options?: Abortable): Promise<boolean> {
    checkText(nameOrText, "name or text of a pin");
    return this.shared(signalOf(options), (task) => removePin(task, nameOrText));
  }

  async history(options: Abortable & { limit?: number; before?: string } = {}): Promise<Entry[]> {
    const { limit = 100, before } = checkArguments("history", options);
    return this.shared(options.signal, async ({ handle, signal }) => {
      const { usableLog: log } = await handle.current(signal);
      const page = log ? await abortable(log.reader.page(limit, before), signal) : before === undefined && [];
      if (page) return page;
      throw new ThreadkeepError(
        "INVALID_ARGUMENT",
        `The transcript of ${this.key} has no entry ${JSON.stringify(before)}.`,
      );
    });
  }

  async messages(options: Abortable & { limit?: number; before?: string } = {}): Promise<ShownMessage[]> {
    const { limit = 100, before, signal } = checkArguments("messages", options);
    return this.shared(signal, (task) =>
      abortable(
        messagesPage(task, limit, before, async (page) => page),
        task.signal,
      ),
    );
  }

  get [UI_READER](): UiReader {
    return {
      page: (limit, before) => this.shared(undefined, (task) => uiPage(task, limit, before)),
      find: (ids) => this.shared(undefined, (task) => findUiMessages(task, ids)),
      appendNew: (entries) =>
        this.exclusive(undefined, async (task) => {
          const known = await findUiMessages(task, [...entries.keys()]);
          const fresh = [...entries].flatMap(([id, own]) => (known.has(id) ? [] : own.map(checkInput)));
          if (fresh.length > 0) await this.store(task, fresh);
        }),
      keepHostAlive: (work) => this.runtime.conversations.keepHostAlive(work.then(() => this.key)),
    };
  }

  async retract(id: string, options?: Abortable): Promise<void> {
    checkText(id, "message id");
    return this.shared(signalOf(options), async (task) =>
      retract(task, id, storedMessageId(this.address, (await task.handle.current(task.signal)).row, id)),
    );
  }

  async status(options?: Abortable): Promise<SessionStatus> {
    return this.shared(signalOf(options), statusOf);
  }

  async usage(options?: Abortable): Promise<UsageTotal[]> {
    return this.shared(signalOf(options), usageOf);
  }

  async update(change: RowUpdate, options?: Abortable): Promise<SessionEntry> {
    const apply = rowChanger(change, this.runtime.now);
    return this.runTask({ mode: "shared", signal: signalOf(options), checksRow: true }, async (task) => {
      const row = await this.attachment.updateRow(task, apply);
      // A turn that is running takes its next step with the model that the row now chooses.
      task.handle.conversation.distrustCache();
      return copyJson(row);
    });
  }

  async notify(text: string, options?: Abortable): Promise<void> {
    const notice = { id: newEntryId(), text: checkText(text, "text of a notice"), at: this.runtime.now() };
    await this.onRow(signalOf(options), (task) => this.attachment.updateRow(task, (row) => withNotice(row, notice)));
  }

  async branch(entryId: string | null, options: Abortable & { summary?: string | boolean } = {}): Promise<void> {
    const { signal, summary } = checkArguments("branch", options);
    if (entryId !== null) checkText(entryId, "entry id");
    return this.exclusive(signal, (task) => branchFrom(task, entryId, summary));
  }

  async checkpoints(options?: Abortable): Promise<Checkpoint[]> {
    return this.onRow(signalOf(options), async ({ handle }) =>
      copyJson(checkpointsOf(await this.runtime.storage.getRow(handle.key))),
    );
  }

  async restore(checkpointId: string, options?: Abortable): Promise<void> {
    return this.exclusive(signalOf(options), (task) => restoreCheckpoint(task, checkpointId));
  }

  async fork(target: Target, options: Abortable & { checkpoint?: string } = {}): Promise<Session> {
    const { signal, checkpoint } = checkArguments("fork", options);
    const { runtime } = this;
    const child = openSession(runtime, target);
    await this.shared(signal, async (task) => {
      const { key, row } = await task.handle.current(task.signal);
      const copied = await (checkpoint === undefined
        ? copyCurrent(runtime, key, row)
        : copyCheckpoint(task, checkpoint));
      if (!copied) return;
      // This is no new work, so `close` must not refuse it.
      const childKey = await storedKeyOf(runtime.storage, child.address);
      await Handle.use(runtime.conversations, childKey, { mode: "exclusive", signal }, async (handle) => {
        await forkInto(taskOn(runtime, handle, signal), copied, true);
        await releaseAndMaintain(runtime, handle);
      });
    });
    return child;
  }

  private async store({ handle, signal }: Task, checked: Array<CheckedMessage | HostEntry>): Promise<string[]> {
    const entries = await handle.append((conversation) => {
      const said = checked.filter((input): input is CheckedMessage => !isHostEntry(input));
      const ofMessages = messageDrafts(this.runtime, conversation, said).values();
      const drafts = checked.map((input) => (isHostEntry(input) ? input : ofMessages.next().value) as Draft);
      const interjected = !handle.lease && conversation.holder !== undefined;
      const marked = interjected ? drafts.map((draft) => ({ ...draft, threadkeep: { interjected } })) : drafts;
      return retractingLateResults(conversation, marked);
    }, signal);
    announceStored(this.runtime, handle.key, entries);
    return entries.filter((entry) => !retractionOf(entry)).map(({ id }) => id);
  }

  private shared<T>(signal: AbortSignal | undefined, work: (task: Task) => Promise<T>): Promise<T> {
    return this.runTask({ mode: "shared", signal }, async (task) => {
      task.handle.beforeWrite = this.attachment.check;
      const result = await work(task);
      await this.attachment.follow(task.handle.conversation);
      return result;
    });
  }

  /** For work that does not read the transcript. */
  private onRow<T>(signal: AbortSignal | undefined, work: (task: Task) => Promise<T>): Promise<T> {
    return this.runTask({ mode: "shared", signal }, work);
  }

  /** For work that moves the conversation, which must not happen under someone else's turn. */
  private exclusive<T>(signal: AbortSignal | undefined, work: (task: Task) => Promise<T>): Promise<T> {
    return this.runTask({ mode: "exclusive", signal }, async (task) => {
      // The answer of a turn that died can be found only on the branch that it was stored on.
      if (!task.turn) {
        await this.attachment.check(await task.handle.current(task.signal));
        await closeUnfinishedTurn(task);
      }
      return work(task);
    });
  }
}
