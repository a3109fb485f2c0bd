import type { generateText, ToolSet, wrapLanguageModel } from "ai";

// Derived from `ai`, so that it is the only peer dependency.
export type Model = ReturnType<typeof wrapLanguageModel>;
export type CallOptions = Parameters<Model["doGenerate"]>[0];
export type Generated = Awaited<ReturnType<Model["doGenerate"]>>;
export type Streamed = Awaited<ReturnType<Model["doStream"]>>;
export type StreamPart = Streamed["stream"] extends ReadableStream<infer Part> ? Part : never;
export type Content = Generated["content"][number];
export type PromptMessage = CallOptions["prompt"][number];
export type PromptPart = Exclude<PromptMessage["content"], string>[number];
export type FilePart = Extract<PromptPart, { type: "file" }>;
export type ProviderOptions = NonNullable<CallOptions["providerOptions"]>;
export type Send<Result> = (call: CallOptions) => PromiseLike<Result>;
export type SendTo<Result> = (model: Model, call: CallOptions) => PromiseLike<Result>;
export type Settings = Parameters<typeof generateText<ToolSet>>[0];

/** A model's answer, which may still lack its end. */
export interface Reply
  extends Pick<Generated, "content" | "response" | "providerMetadata">,
    Partial<Pick<Generated, "finishReason" | "usage">> {
  /** The life of the cache that its call bought, if that is not the one asked for. */
  cacheLife?: number;
}
