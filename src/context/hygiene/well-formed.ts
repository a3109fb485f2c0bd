import { isObject, type JsonObject } from "../../shared/json.js";
import type { ModelMessage } from "../../transcript/message.js";

/** The same value if all its text is well formed, or else a repaired copy. */
export function wellFormed<T>(value: T): T {
  return isWellFormed(value) ? value : (repaired(value) as T);
}

/** The same for a message, apart from its usage and the names of its own fields, which are never sent. */
export function wellFormedMessage(message: ModelMessage): ModelMessage {
  for (const name in message) {
    const value = message[name as keyof ModelMessage];
    const isSound = typeof value === "string" ? value.isWellFormed() : name === "usage" || isWellFormed(value);
    if (!isSound) return repaired(message) as ModelMessage;
  }
  return message;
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
