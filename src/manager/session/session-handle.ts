import type { Recalled, RecallOptions, SearchHit, SearchOptions } from "../../recall/original.js";
import type { Target } from "../../routing/target.js";
import { abortable } from "../../shared/abort.js";
import { ThreadkeepError } from "../../shared/error.js";
import { copyJson } from "../../shared/json.js";
import { type Checkpoint, checkpointsOf } from "../../store/checkpoint.js";
import { withNotice } from "../../store/queued-notices.js";
import { rowChanger } from "../../store/row-update.js";
import type { SessionEntry } from "../../store/session-entry.js";
import { checkMessage, type MessageInput } from "../../transcript/accept-message.js";
import { type Entry, newEntryId } from "../../transcript/entry.js";
import type { Llm, LlmRequest } from "../../transcript/llm.js";
import type { AssistantMessage } from "../../transcript/message.js";
import { checkArguments, checkText, signalOf } from "../arguments.js";
import { compactByHand } from "../compact/by-hand.js";
import type { CompactionResult } from "../compact/compact.js";
import { recall, search } from "../recall/look-up.js";
import { Stepper } from "../request/stepper.js";
import type { Workbench } from "../request/workbench.js";
import type { Runtime } from "../runtime.js";
import { messageDrafts } from "../state/drafts.js";
import { updateRow } from "../state/rows.js";
import { benchAtRest } from "./bench-at-rest.js";
import { branchFrom } from "./branching.js";
import { copyCheckpoint, copyCurrent, forkInto, restoreCheckpoint } from "./copying.js";
import { type Door, outsideDoor } from "./door.js";
import { removePin, setPin } from "./pinning.js";
import type {
  Abortable,
  CompactOptions,
  RowUpdate,
  Session,
  SessionContext,
  SessionStatus,
  StepOptions,
} from "./session.js";
import { statusOf } from "./status.js";

export function openSession(runtime: Runtime, target: Target): SessionHandle {
  const address = runtime.addressOf(target);
  return new SessionHandle(runtime, address.key, outsideDoor(runtime, address));
}

/** Checks the arguments of each of a session's methods, and hands the work on. */
export class SessionHandle implements Session {
  private readonly stepper: Stepper;

  constructor(
    private readonly runtime: Runtime,
    readonly key: string,
    private readonly door: Door,
  ) {
    this.stepper = new Stepper(runtime);
  }

  async step(llm: Llm, given: StepOptions = {}): Promise<AssistantMessage> {
    const options = checkArguments("step", given);
    if (typeof llm !== "function") {
      throw new ThreadkeepError("INVALID_ARGUMENT", "step needs an Llm: a function from a request to an answer.");
    }
    return this.door.enter(options.signal, (scope) => this.stepper.step(scope, llm, options));
  }

  async prepare(given: StepOptions = {}): Promise<LlmRequest> {
    const options = checkArguments("step", given);
    return this.door.enter(options.signal, (scope) => this.stepper.prepare(scope, options));
  }

  async record(answer: MessageInput, options?: Abortable): Promise<AssistantMessage> {
    const checked = checkMessage(answer);
    return this.door.enter(signalOf(options), (scope) => this.stepper.record(scope, checked));
  }

  async recover(error: unknown, options?: Abortable): Promise<LlmRequest> {
    return this.door.enter(signalOf(options) ?? this.stepper.signal, (scope) => this.stepper.recover(scope, error));
  }

  markDelivered(): void {
    this.stepper.delivered = true;
  }

  async context(given: StepOptions = {}): Promise<SessionContext> {
    const options = checkArguments("step", given);
    return this.door.enter(options.signal, (scope) => this.stepper.context(scope, options));
  }

  async append(messages: MessageInput | readonly MessageInput[], options?: Abortable): Promise<string[]> {
    const checked = Array.from(Array.isArray(messages) ? messages : [messages], checkMessage);
    return this.door.enter(signalOf(options), async ({ access, signal }) => {
      const entries = await access.append((conversation) => {
        const drafts = messageDrafts(this.runtime, conversation, checked);
        const interjected = !access.inTurn && conversation.holder !== undefined;
        return interjected ? drafts.map((draft) => ({ ...draft, threadkeep: { interjected } })) : drafts;
      }, signal);
      return entries.map(({ id }) => id);
    });
  }

  async compact(given: CompactOptions = {}): Promise<CompactionResult> {
    const options = checkArguments("compact", given);
    return this.atRest(options.signal, (bench) => compactByHand(bench, options));
  }

  async search(query: string, given: SearchOptions = {}): Promise<SearchHit[]> {
    const options = checkArguments("search", given);
    checkText(query, "query");
    return this.door.enter(options.signal, (scope) =>
      abortable(search(this.runtime, scope, query, options), scope.signal),
    );
  }

  async recall(id: string, given: RecallOptions = {}): Promise<Recalled> {
    const options = checkArguments("recall", given);
    checkText(id, "message id");
    return this.door.enter(options.signal, (scope) =>
      abortable(recall(this.runtime, scope, id, options), scope.signal),
    );
  }

  async pin(text: string, options: Abortable & { name?: string } = {}): Promise<void> {
    const { signal, name } = checkArguments("pin", options);
    const pin = { ...(name !== undefined && { name }), text: checkText(text, "text of a pin") };
    return this.door.enter(signal, (scope) => setPin(this.runtime, scope, pin));
  }

  async unpin(nameOrText: string, options?: Abortable): Promise<boolean> {
    checkText(nameOrText, "name or text of a pin");
    return this.door.enter(signalOf(options), (scope) => removePin(scope, nameOrText));
  }

  async history(options: Abortable & { limit?: number; before?: string } = {}): Promise<Entry[]> {
    const { limit = 100, before } = checkArguments("history", options);
    return this.door.enter(options.signal, async ({ access, signal }) => {
      const { usableLog: log } = await access.current(signal);
      const page = log ? await abortable(log.reader.page(limit, before), signal) : before === undefined && [];
      if (page) return page;
      throw new ThreadkeepError(
        "INVALID_ARGUMENT",
        `The transcript of ${this.key} has no entry ${JSON.stringify(before)}.`,
      );
    });
  }

  async status(options?: Abortable): Promise<SessionStatus> {
    return this.atRest(signalOf(options), statusOf);
  }

  async update(change: RowUpdate, options?: Abortable): Promise<SessionEntry> {
    const apply = rowChanger(change);
    return this.door.enter(signalOf(options), async ({ access, signal }) =>
      copyJson(await updateRow(this.runtime, access.key, apply, signal)),
    );
  }

  async notify(text: string, options?: Abortable): Promise<void> {
    const notice = { id: newEntryId(), text: checkText(text, "text of a notice") };
    await this.door.enter(signalOf(options), ({ access, signal }) =>
      updateRow(this.runtime, access.key, (row) => withNotice(row, notice), signal),
    );
  }

  async branch(entryId: string | null, options: Abortable & { summary?: string | boolean } = {}): Promise<void> {
    const { signal, summary } = checkArguments("branch", options);
    if (entryId !== null) checkText(entryId, "entry id");
    return this.atRest(signal, (bench) => branchFrom(bench, entryId, summary), "enterAlone");
  }

  async checkpoints(options?: Abortable): Promise<Checkpoint[]> {
    return this.door.enter(signalOf(options), async ({ access }) =>
      copyJson(checkpointsOf(await this.runtime.storage.getRow(access.key))),
    );
  }

  async restore(checkpointId: string, options?: Abortable): Promise<void> {
    return this.door.enterAlone(signalOf(options), (scope) => restoreCheckpoint(this.runtime, scope, checkpointId));
  }

  async fork(target: Target, options: Abortable & { checkpoint?: string } = {}): Promise<Session> {
    const { signal, checkpoint } = checkArguments("fork", options);
    const { runtime } = this;
    const child = openSession(runtime, target);
    const copied = await this.door.enter(signal, async ({ access }) => {
      if (checkpoint !== undefined) return copyCheckpoint(runtime, access.key, checkpoint);
      const { row } = await access.current(signal);
      return copyCurrent(runtime, access.key, row);
    });
    if (copied) await child.door.enterAlone(signal, (scope) => forkInto(runtime, scope, copied));
    return child;
  }

  private atRest<T>(
    signal: AbortSignal | undefined,
    work: (bench: Workbench) => Promise<T>,
    way: keyof Door = "enter",
  ): Promise<T> {
    return this.door[way](signal, async (scope) =>
      work(benchAtRest(this.runtime, scope, await scope.access.current(scope.signal))),
    );
  }
}
