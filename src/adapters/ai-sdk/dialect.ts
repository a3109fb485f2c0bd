import type { Model } from "./sdk-types.js";

/** The API behind a model. The SDK gives all providers one prompt, but each sends only the parts that its API takes. */
export type Dialect = "anthropic" | "bedrock" | "responses" | "google" | "openrouter" | "chat" | "other";

/** The first that matches counts. A provider can be renamed, but most keep the ending. */
const DIALECTS: ReadonlyArray<[RegExp, Dialect]> = [
  [/^openrouter$/, "openrouter"],
  [/\.chat$/, "chat"],
  [/anthropic|\.messages$/, "anthropic"],
  [/\.responses$|^gateway\.openai$/, "responses"],
  [/bedrock/, "bedrock"],
  [/^google|^gateway\.google$/, "google"],
];

export function dialectOf({ provider, modelId }: Model): Dialect {
  const name = provider === "gateway" ? `gateway.${modelId.split("/")[0]}` : provider;
  return DIALECTS.find(([pattern]) => pattern.test(name))?.[1] ?? "other";
}
