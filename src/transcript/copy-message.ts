import { copyJson, isObject, type JsonObject } from "../shared/json.js";
import { type Block, isToolCall, type ModelMessage } from "./message.js";

// Every request copies every message. V8 copies an object quickly only where the code has seen few shapes, so each
// usual shape has a spread of its own here. That takes a quarter of the time of `copyJson`.

export type Copier = (message: ModelMessage) => ModelMessage;

/** The quickest function that gives a deep copy of this message. */
export function copierFor(message: ModelMessage): Copier {
  if (typeof message.content === "string") return isFlat(message) ? copyPlain : copyJson;
  if (!message.content.every(isUsualBlock)) return copyJson;
  if (message.role === "user") return isFlat(message, "content") ? copyRequest : copyJson;
  if (message.role === "toolResult") return isFlat(message, "content") ? copyResult : copyJson;
  const { usage } = message;
  const hasUsualUsage = isObject(usage?.cost) && isFlat(usage, "cost") && isFlat(usage.cost);
  return hasUsualUsage && isFlat(message, "content", "usage") ? copyAnswer : copyJson;
}

function isUsualBlock(block: Block): boolean {
  return isToolCall(block) ? isFlat(block, "arguments") && isObject(block.arguments) : isFlat(block);
}

/** Whether an object holds no other, apart from up to two fields. */
function isFlat(value: object, apartFrom?: string, alsoApartFrom?: string): boolean {
  for (const name in value) {
    if (typeof (value as JsonObject)[name] === "object" && name !== apartFrom && name !== alsoApartFrom) return false;
  }
  return true;
}

const copyPlain: Copier = (message) => ({ ...message });

function copyRequest(request: ModelMessage): ModelMessage {
  const copy = { ...request };
  copy.content = (request.content as Block[]).map(copyBlock);
  return copy;
}

function copyResult(result: ModelMessage): ModelMessage {
  const copy = { ...result };
  copy.content = (result.content as Block[]).map(copyBlock);
  return copy;
}

function copyAnswer(answer: ModelMessage): ModelMessage {
  const copy = { ...answer };
  copy.content = (answer.content as Block[]).map(copyBlock);
  if (copy.role === "assistant" && copy.usage?.cost) {
    const usage = { ...copy.usage };
    usage.cost = { ...copy.usage.cost };
    copy.usage = usage;
  }
  return copy;
}

function copyBlock(block: Block): Block {
  if (!isToolCall(block)) return { ...block };
  const call = { ...block };
  call.arguments = isFlat(block.arguments) ? { ...block.arguments } : copyJson(block.arguments);
  return call;
}
