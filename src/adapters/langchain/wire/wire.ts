import type { AIMessage, BaseMessage } from "@langchain/core/messages";
import type { LlmRequest } from "../../../index.js";
import { isObject, type JsonObject } from "../../../shared/json.js";
import type { Compactions } from "../../shared/require-compactions.js";

// LangChain's providers drop or refuse much of what their APIs take and give. For those that are known, a call is made
// on a copy of the model that puts this right, so another model that a middleware falls back on is not affected.

/** One model call, and what was learnt during it. */
export interface Exchange {
  request: LlmRequest;
  /** By a response's id, or its provider's name if it has none: gives its message back what LangChain left out. */
  repairs: Map<unknown, (message: AIMessage) => AIMessage>;
  /** One of the known APIs is behind the model. */
  isWired?: boolean;
  /** As on an answer. */
  cacheLife?: number;
}

/** What one API needs. */
export interface Wire {
  serves(model: JsonObject): boolean;
  compactions?: Compactions;
  /** The messages, as LangChain's converter for this API lets them through. */
  shape(messages: BaseMessage[], model: JsonObject): BaseMessage[];
  /** The model's fields through which a request's body goes out and its response comes in. */
  transport(model: JsonObject, exchange: Exchange): JsonObject;
}

export const copyWith = <T extends object>(original: T, changes: JsonObject): T =>
  Object.assign(Object.create(Object.getPrototypeOf(original)), original, changes);

export const objectsIn = (list: unknown): JsonObject[] => (Array.isArray(list) ? list.filter(isObject) : []);

export const objectAt = (value: unknown): JsonObject => (isObject(value) ? value : {});

export const without = (fields: JsonObject, names: string[]): JsonObject =>
  Object.fromEntries(Object.entries(fields).filter(([name]) => !names.includes(name)));

export const textBlock = (text: string): JsonObject => ({ type: "text", text });

export const blocksIn = (content: unknown): JsonObject[] =>
  typeof content === "string" && content ? [textBlock(content)] : objectsIn(content);

export function callMethod(model: JsonObject, name: string, ...args: unknown[]): unknown {
  const method = model[name];
  return typeof method === "function" ? method.apply(model, args) : undefined;
}

/** The stream of an SDK, with each event shown to `see` before LangChain gets it. */
export function watched(stream: unknown, see: (event: JsonObject) => void): unknown {
  return {
    controller: objectAt(stream).controller,
    async *[Symbol.asyncIterator](): AsyncGenerator<JsonObject> {
      for await (const event of stream as AsyncIterable<JsonObject>) {
        see(event);
        yield event;
      }
    },
  };
}
