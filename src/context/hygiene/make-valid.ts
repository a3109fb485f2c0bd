import {
  type AssistantMessage,
  type Block,
  isToolCall,
  type ModelMessage,
  type ToolCallBlock,
  type ToolResultMessage,
  toolCallsOf,
  type UserMessage,
} from "../../transcript/message.js";
import { hasStrayResult, pairCalls } from "../../transcript/pairs.js";
import { type IdIssuer, idIssuer, withAcceptedCallIds } from "./call-ids.js";
import { cleanMessage } from "./clean-message.js";
import { GENERIC_RULES, type HygieneRules } from "./rules.js";
import { isOwnAnswer, withAcceptedThinking } from "./thinking.js";

const INTERRUPTED = "The tool was interrupted before it returned. Its outcome is unknown.";
const GO_ON: UserMessage = { role: "user", content: [{ type: "text", text: "(continue)" }] };
const NO_ANSWER: AssistantMessage = { role: "assistant", content: [{ type: "text", text: "(no reply)" }] };

/** A history that providers accept. A longer history gives a longer result with the same beginning. */
export function makeValid(messages: readonly ModelMessage[], rules: HygieneRules = GENERIC_RULES): ModelMessage[] {
  const accepted = messages.map((message) =>
    message.role === "assistant" ? withAcceptedThinking(message, rules, isOwnAnswer(message, rules)) : message,
  );
  return arrange(accepted, rules);
}

/** A history that has been made valid, and what is needed to go on from it. */
interface Arranged {
  rules: HygieneRules;
  given: readonly ModelMessage[];
  valid: readonly ModelMessage[];
  accept: IdIssuer;
}

/** By the history's first message, so that it lasts as long as that history does. */
const lastArranged = new WeakMap<ModelMessage, Arranged>();

/** Whether the messages after `given` leave what was made of it as it is. */
function goesOnFrom({ given }: Arranged, messages: readonly ModelMessage[]): boolean {
  const lastSpoken = given.findLast(({ role }) => role !== "toolResult");
  const awaitsApproval = lastSpoken && toolCallsOf(lastSpoken).some((call) => call.awaitingApproval);
  return (
    !awaitsApproval &&
    given.every((message, index) => message === messages[index]) &&
    !hasStrayResult(messages.slice(given.length))
  );
}

/** All of `makeValid` but the choice of thinking. Neighbours are kept apart, since merging would change what was sent. */
export function arrange(messages: readonly ModelMessage[], rules: HygieneRules): ModelMessage[] {
  const [first] = messages;
  if (!first) return [];
  const last = lastArranged.get(first);
  const from =
    last?.rules === rules && goesOnFrom(last, messages) ? last : { given: [], valid: [], accept: idIssuer(rules) };
  const valid: ModelMessage[] = [...from.valid];
  const added = withResultsAfterCalls(messages.slice(from.given.length)).map(cleanMessage);
  for (const message of withAcceptedCallIds(added, from.accept)) {
    if (message.content.length === 0) {
      // The answer is left out, but what prompted it has been sent.
      if (message.role === "assistant" && valid.at(-1)?.role === "assistant") valid.push(GO_ON);
      continue;
    }
    const previous = valid.at(-1)?.role ?? "assistant";
    if (message.role === "assistant" && previous === "assistant") valid.push(GO_ON);
    if (message.role === "user" && previous !== "assistant" && rules.noUserAfter.includes(previous))
      valid.push(NO_ANSWER);
    valid.push(message);
  }
  lastArranged.set(first, { rules, given: messages, valid, accept: from.accept });
  return [...valid];
}

/** A valid history that also leaves the model something to answer. */
export function makeAnswerable(valid: ModelMessage[]): ModelMessage[] {
  const last = valid.at(-1);
  return last && (last.role !== "assistant" || last.content.some(isToolCall)) ? valid : [...valid, GO_ON];
}

/** Each call is followed directly by its result or a stand-in. Results without a call are left out. */
function withResultsAfterCalls(messages: readonly ModelMessage[]): ModelMessage[] {
  const pairs = pairCalls(messages);
  const lastSpoken = messages.findLastIndex(({ role }) => role !== "toolResult");
  const paired: ModelMessage[] = [];
  let next = 0;
  messages.forEach((message, index) => {
    if (message.role !== "toolResult") paired.push(message);
    for (let pair = pairs[next]; pair?.callAt === index; pair = pairs[++next]) {
      const result = pair.resultAt === undefined ? undefined : messages[pair.resultAt];
      if (result) paired.push(result);
      else if (!pair.call.awaitingApproval || index < lastSpoken) paired.push(standIn(pair.call, message.timestamp));
    }
  });
  return paired;
}

function standIn({ id, name }: ToolCallBlock, timestamp: number | undefined): ToolResultMessage {
  const content: Block[] = [{ type: "text", text: INTERRUPTED }];
  return { role: "toolResult", toolCallId: id, toolName: name, content, isError: true, timestamp };
}
