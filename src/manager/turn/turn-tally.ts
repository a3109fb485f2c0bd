import { splitModelId } from "../../budget/model.js";
import type { Survey } from "../../context/survey.js";
import type { View } from "../../context/view.js";
import type { SessionEntry } from "../../store/session-entry.js";
import type { Entry } from "../../transcript/entry.js";
import { type AssistantMessage, isPaused, promptTokens } from "../../transcript/message.js";
import { continued } from "../../transcript/paused-answer.js";

/** Adds up the answers of one turn. */
export class TurnTally {
  lastAnswer: AssistantMessage | undefined;
  lastAnswerId: string | undefined;
  readonly entryIds: string[] = [];
  private readonly billed = { inputTokens: 0, outputTokens: 0, cacheRead: 0, cacheWrite: 0 };
  /** Set if the turn began on a paused answer. */
  private context: (() => View) | undefined;

  /** Lets the first answer go on with what an earlier turn left paused. That turn was billed for those parts. */
  resume(context: () => View): void {
    const last = context().all.at(-1);
    if (last && isPaused(last.stored)) this.context = context;
  }

  add(entries: readonly Entry[]): void {
    for (const entry of entries) {
      if (entry.type === "message") this.entryIds.push(entry.id);
      if (entry.type !== "message" || entry.message.role !== "assistant") continue;
      const { input = 0, output = 0, cacheRead = 0, cacheWrite = 0 } = entry.message.usage ?? {};
      this.lastAnswer = continued(this.lastAnswer ?? this.pausedBefore(entry), entry.message);
      this.lastAnswerId = entry.id;
      this.billed.inputTokens += input;
      this.billed.outputTokens += output;
      this.billed.cacheRead += cacheRead;
      this.billed.cacheWrite += cacheWrite;
    }
  }

  /** Looked up only now, since the turn may have retracted those parts, left their branch or taken in a message. */
  private pausedBefore({ id }: Entry): AssistantMessage | undefined {
    const items = this.context?.().all ?? [];
    let whole: AssistantMessage | undefined;
    for (const { entry, stored, isRetracted } of items) {
      if (entry.id === id) break;
      whole = stored.role === "assistant" && !isRetracted ? continued(whole, stored) : undefined;
    }
    return whole;
  }

  /** Billing is summed over the turn. The context's size is that of the last call alone. */
  rowFields({ model, budget, tokens }: Survey): Partial<SessionEntry> {
    const { provider, name } = splitModelId(model.id);
    const totalTokens = promptTokens(this.lastAnswer?.usage) || tokens;
    return {
      ...this.billed,
      totalTokens,
      totalTokensFresh: true,
      contextTokens: budget.window,
      modelProvider: provider,
      model: name,
    };
  }
}
