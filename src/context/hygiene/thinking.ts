import { splitModelId } from "../../budget/model.js";
import { memoByIdentity } from "../../shared/memo.js";
import {
  type AssistantMessage,
  type Block,
  blocksOf,
  isReasoning,
  isText,
  isThinking,
  isToolCall,
  type ModelMessage,
  wasInterrupted,
} from "../../transcript/message.js";
import { cleanMessage } from "./clean-message.js";
import type { HygieneRules } from "./rules.js";

const isUnsigned = (block: Block): boolean => isThinking(block) && !block.thinkingSignature;

export const hasReasoning = (message: ModelMessage): boolean => blocksOf(message).some(isReasoning);

/** Providers answer under the name of a snapshot, such as `claude-sonnet-4-5-20250929`. */
const undated = (name: string): string => name.replace(/[-@](?:\d{8}|\d{4}-\d\d-\d\d|latest)$/, "");

/**
 * Whether the model that is addressed wrote this answer. If it is known to be the one that was `asked`,
 * the answer may spell its provider or its name in another way.
 */
export function isOwnAnswer(answer: AssistantMessage, { model }: HygieneRules, asked?: string): boolean {
  if (model === undefined) return true;
  const { provider, name } = splitModelId(model);
  if (answer.provider === provider && answer.model === name) return true;
  const sameProvider = (answer.provider ?? provider) === provider;
  if (sameProvider && asked === model) return true;
  return (sameProvider || asked === model) && undated(String(answer.model ?? name)) === undated(name);
}

const versionsUnder = memoByIdentity((rules: HygieneRules) => ({
  replayable: memoByIdentity((answer: AssistantMessage) => accepted(answer, rules, true)),
  other: memoByIdentity((answer: AssistantMessage) => accepted(answer, rules, false)),
}));

/** An answer without the thinking that would be refused. Another model's, or a stale one's, is not replayable. */
export function withAcceptedThinking(
  answer: AssistantMessage,
  rules: HygieneRules,
  isReplayable: () => boolean,
): ModelMessage {
  const hasNothingToLose = !rules.callSignature && !rules.itemIdsNeedReasoning && !hasReasoning(answer);
  return rules.thinking === "all" || hasNothingToLose
    ? answer
    : versionsUnder(rules)[isReplayable() ? "replayable" : "other"](answer);
}

function accepted(answer: AssistantMessage, rules: HygieneRules, replayable: boolean): ModelMessage {
  // What thinking led to is known only once blank text and half-written calls are gone.
  const blocks = blocksOf(cleanMessage(answer));
  const lastSaid = blocks.findLastIndex((block) => !isReasoning(block));
  const needsSignature = rules.thinking === "signed" || wasInterrupted(answer);
  const isRefused = (block: Block, index: number): boolean =>
    isReasoning(block) &&
    (!replayable ||
      lastSaid < 0 ||
      (needsSignature && isUnsigned(block)) ||
      (rules.thinkingNeedsSuccessor && index > lastSaid));
  let content = blocks.filter((block, index) => !isRefused(block, index));
  if (rules.itemIdsNeedReasoning && (!replayable || blocks.slice(0, lastSaid + 1).some(isRefused)))
    content = content.filter((block) => !isReasoning(block)).map(withoutItemId);
  if (rules.callSignature) content = withSignedCall(content, rules.callSignature, replayable);
  if (content.length === blocks.length && content.every((block, index) => block === blocks[index])) return answer;
  // The calls of an answer that was cut off stay for now, since they tell which results go with them.
  return { ...answer, content: wasInterrupted(answer) ? [...content, ...answer.content.filter(isToolCall)] : content };
}

function withoutItemId(block: Block): Block {
  if (!isText(block) || block.textSignature === undefined) return block;
  const { textSignature: _itemId, ...text } = block;
  return text;
}

/** Only the current turn is checked, but taking the stand-in out afterwards would change the prefix. */
function withSignedCall(content: Block[], standIn: string, replayable: boolean): Block[] {
  const first = content.find(isToolCall);
  return content.map((block) => {
    if (!isToolCall(block)) return replayable ? block : withoutItemId(block);
    const needsStandIn = block.thoughtSignature ? !replayable : block === first;
    return needsStandIn ? { ...block, thoughtSignature: standIn } : block;
  });
}
