import type { Llm, ModelSpec, SessionManager } from "threadkeep";
import { z } from "zod";
import type { ApiName } from "../servers/providers.js";

/** What a host turns on. Each route says it in its SDK's words, and otherwise keeps the defaults, but for retries. */
export interface Features {
  stream?: boolean;
  /** A budget in tokens, for the models that think only when asked. */
  thinking?: number | "adaptive";
  maxTokens?: number;
  webSearch?: boolean;
  imageGeneration?: boolean;
  /** `tool_choice` and the like, where the SDK takes them once for all calls. */
  toolParameters?: boolean;
  compactAt?: number;
  clearAt?: number;
}

export interface Attachment {
  mimeType: string;
  /** Base64. */
  data?: string;
  url?: string;
  /** The id of an upload. */
  fileId?: string;
}

export interface Input {
  text: string;
  file?: Attachment;
  /** A host that calls `step` gives an image in the API's shape, and not as an `image` block. */
  native?: boolean;
  /** The host sets a cache mark of its own on the message. */
  marked?: boolean;
}

export interface Connection extends Features {
  fetch: typeof fetch;
  /** The server's name for the model. */
  name: string;
}

export interface Agent {
  sessions: SessionManager;
  key: string;
  system: string;
  lookup(): string;
}

/** One way to an API, written as a user of that SDK would write it. */
export interface Route {
  name: string;
  api: ApiName;
  summariser(connection: Connection): Llm;
  /** Runs one turn, with the tool `lookup`, and gives the reply. */
  turn(connection: Connection, agent: Agent, input: Input): Promise<string>;
}

export const MODELS: Record<ApiName, Pick<ModelSpec, "id" | "api">> = {
  anthropic: { id: "anthropic/claude-sonnet-4-6" },
  bedrock: { id: "amazon-bedrock/us.anthropic.claude-sonnet-4-6" },
  openrouter: { id: "openrouter/anthropic/claude-sonnet-4.6" },
  responses: { id: "openai/gpt-5", api: "openai-responses" },
  openai: { id: "openai/gpt-4.1" },
  gemini: { id: "google/gemini-3-flash-preview" },
  "gemini-chat": { id: "google/gemini-3-flash-preview", api: "openai-completions" },
  deepseek: { id: "deepseek/deepseek-reasoner" },
  kimi: { id: "moonshot/kimi-k2.5" },
};

export const MAX_STEPS = 40;
export const LOOKUP = { name: "lookup", description: "Looks something up.", schema: z.object({ query: z.string() }) };
export const MARK = { type: "ephemeral" } as const;

export const isImage = ({ mimeType }: Attachment): boolean => mimeType.startsWith("image/");
export const urlOf = ({ mimeType, data, url }: Attachment): string => url ?? `data:${mimeType};base64,${data}`;
