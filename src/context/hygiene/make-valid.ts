import { copyJson } from "../../shared/json.js";
import { type Copier, copierFor } from "../../transcript/copy-message.js";
import {
  type AssistantMessage,
  type Block,
  type ModelMessage,
  type ToolCallBlock,
  type ToolResultMessage,
  toolCallsOf,
  type UserMessage,
} from "../../transcript/message.js";
import { hasStrayResult, pairCalls } from "../../transcript/pairs.js";
import { compactionIn, isResumable } from "../../transcript/server-blocks.js";
import { CallIds } from "./call-ids.js";
import { cleanMessage } from "./clean-message.js";
import { GENERIC_RULES, type HygieneRules } from "./rules.js";
import { isOwnAnswer, withAcceptedThinking } from "./thinking.js";
import { withAcceptedToolNames } from "./tool-names.js";

const INTERRUPTED = "The tool was interrupted before it returned. Its outcome is unknown.";
const NOT_APPROVED = "The tool did not run: it needed approval, and none was given.";
const GO_ON: UserMessage = { role: "user", content: [{ type: "text", text: "(continue)" }] };
const NO_ANSWER: AssistantMessage = { role: "assistant", content: [{ type: "text", text: "(no reply)" }] };

/** A history that providers accept. A longer history gives a longer result with the same beginning. */
export function makeValid(messages: readonly ModelMessage[], rules: HygieneRules = GENERIC_RULES): ModelMessage[] {
  const history = new ValidHistory(rules);
  history.add(
    messages.map((message) =>
      message.role === "assistant" ? withAcceptedThinking(message, rules, () => isOwnAnswer(message, rules)) : message,
    ),
  );
  return history.messages;
}

/** All of `makeValid` but the choice of thinking, for a history that grows. */
export class ValidHistory {
  readonly messages: ModelMessage[] = [];
  private readonly copiers: Copier[] = [];
  private readonly callIds: CallIds;
  private lastSpoken: ModelMessage | undefined;

  constructor(readonly rules: HygieneRules) {
    this.callIds = new CallIds(rules);
  }

  /** Whether adding these gives what adding everything at once would. */
  canGoOnWith(added: readonly ModelMessage[]): boolean {
    const awaitsApproval = this.lastSpoken && toolCallsOf(this.lastSpoken).some((call) => call.awaitingApproval);
    return !awaitsApproval && !hasStrayResult(added);
  }

  /** Neighbours are kept apart, since merging would change what was sent. Only a history that is not about to be sent may end in calls that await approval. */
  add(added: readonly ModelMessage[], isSent = false): void {
    forEachPaired(added, isSent, (message) => this.addOne(this.callIds.acceptedIn(cleanMessage(message))));
    this.lastSpoken = added.findLast(({ role }) => role !== "toolResult") ?? this.lastSpoken;
  }

  private addOne(message: ModelMessage): void {
    const { messages: valid, rules } = this;
    const last = valid.at(-1);
    if (message.content.length === 0) {
      // The answer is left out, but what prompted it has been sent.
      if (message.role === "assistant" && last?.role === "assistant") valid.push(GO_ON);
      return;
    }
    const previous = last?.role ?? "assistant";
    if (message.role === "assistant" && previous === "assistant" && !goesWithoutPrompt(message, last))
      valid.push(GO_ON);
    if (message.role === "user" && previous !== "assistant" && rules.noUserAfter.includes(previous))
      valid.push(NO_ANSWER);
    valid.push(withAcceptedToolNames(message, rules.toolName));
  }

  /** The messages, for a caller that may change them. */
  copy(): ModelMessage[] {
    return this.messages.map((message, at) => {
      this.copiers[at] ??= copierFor(message);
      return this.copiers[at](message);
    });
  }
}

/** The rest of a paused answer does, and so does a compaction that has to open the request. */
function goesWithoutPrompt(answer: AssistantMessage, previous: ModelMessage | undefined): boolean {
  if (previous) return isResumable(previous);
  const compaction = compactionIn(answer);
  return compaction?.vendor === "openai" || compaction?.signature !== undefined;
}

/** A valid history that also leaves the model something to answer. */
export function makeAnswerable(valid: ModelMessage[]): ModelMessage[] {
  const last = valid.at(-1);
  return last && (last.role !== "assistant" || isResumable(last)) ? valid : [...valid, copyJson(GO_ON)];
}

/** Each call is followed directly by its result or a stand-in. Results without a call are left out. */
function forEachPaired(
  messages: readonly ModelMessage[],
  isSent: boolean,
  visit: (message: ModelMessage) => void,
): void {
  const pairs = pairCalls(messages);
  const lastSpoken = isSent ? Infinity : messages.findLastIndex(({ role }) => role !== "toolResult");
  let next = 0;
  messages.forEach((message, index) => {
    if (message.role !== "toolResult") visit(message);
    for (let pair = pairs[next]; pair?.callAt === index; pair = pairs[++next]) {
      const result = pair.resultAt === undefined ? undefined : messages[pair.resultAt];
      if (result) visit(result);
      else if (!pair.call.awaitingApproval || index < lastSpoken) visit(standIn(pair.call, message.timestamp));
    }
  });
}

function standIn({ id, name, awaitingApproval }: ToolCallBlock, timestamp: number | undefined): ToolResultMessage {
  const content: Block[] = [{ type: "text", text: awaitingApproval ? NOT_APPROVED : INTERRUPTED }];
  return { role: "toolResult", toolCallId: id, toolName: name, content, isError: true, timestamp };
}
