import { isObject, type JsonObject } from "../../shared/json.js";
import type { ModelMessage } from "../../transcript/message.js";

/** The same value if all its text is well formed, or else a repaired copy. */
export function wellFormed<T>(value: T): T {
  return isWellFormed(value) ? value : (repaired(value) as T);
}

/** The same for a message. The names of its fields and of its blocks' fields are a program's words, and are not read. */
export function wellFormedMessage(message: ModelMessage): ModelMessage {
  for (const name in message)
    if (!isSoundField(name, message[name as keyof ModelMessage])) return repaired(message) as ModelMessage;
  return message;
}

function isSoundField(name: string, value: unknown): boolean {
  switch (name) {
    // Bookkeeping, which is most of an answer's fields, and holds no text to send.
    case "role":
    case "api":
    case "provider":
    case "model":
    case "stopReason":
    case "usage":
    case "timestamp":
      return true;
    case "content":
      return Array.isArray(value) ? value.every(isSoundBlock) : isWellFormed(value);
    default:
      return isWellFormed(value);
  }
}

function isSoundBlock(block: JsonObject): boolean {
  for (const name in block) if (name !== "type" && !isWellFormed(block[name])) return false;
  return true;
}

function isWellFormed(value: unknown): boolean {
  if (typeof value === "string") return value.isWellFormed();
  if (typeof value !== "object" || value === null) return true;
  if (Array.isArray(value)) {
    for (const inner of value) if (!isWellFormed(inner)) return false;
    return true;
  }
  for (const name in value) {
    const inner = (value as JsonObject)[name];
    if (!name.isWellFormed() || !(typeof inner === "string" ? inner.isWellFormed() : isWellFormed(inner))) return false;
  }
  return true;
}

function repaired(value: unknown): unknown {
  if (typeof value === "string") return value.toWellFormed();
  if (Array.isArray(value)) return value.map(repaired);
  if (!isObject(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([name, inner]) => [name.toWellFormed(), repaired(inner)]));
}
