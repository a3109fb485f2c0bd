import {
  createUIMessageStreamResponse,
  type InferUIMessageChunk,
  type streamText,
  type ToolSet,
  type UIMessage,
  type UIMessageStreamOptions,
} from "ai";
import type { SessionManager, Target } from "../../../index.js";
import { checkSettings } from "../check-settings.js";
import type { AiSdkTurnOptions } from "../run-turn.js";
import type { Settings } from "../sdk-types.js";
import { settingsOfAgent } from "./agent.js";
import { ChatTurn } from "./chat-turn.js";
import { Outlet } from "./outlet.js";
import { planOf } from "./plan.js";
import { Refusal, refusalOf, responseTo } from "./refusal.js";
import { readRequest } from "./request.js";

type StreamSettings<Tools extends ToolSet> = Omit<Parameters<typeof streamText<Tools>>[0], "prompt" | "messages">;

/** `streamText`'s options without a prompt, or a `ToolLoopAgent` and its call's options. */
export type ChatSettings<Tools extends ToolSet = ToolSet> = (
  | (StreamSettings<Tools> & { tools?: Tools; agent?: undefined })
  | (Pick<StreamSettings<ToolSet>, "abortSignal" | "onError"> & {
      agent: { readonly version: "agent-v1" };
      options?: unknown;
    })
) & {
  /** As for the SDK's `toUIMessageStream`. */
  messageMetadata?: UIMessageStreamOptions<UIMessage>["messageMetadata"];
  /** Whether a user's file may be at this URL, which the SDK or the provider will fetch. By default none may. */
  allowFileUrl?: (url: URL) => boolean;
};

/** Adds data parts, sources, files or metadata to the answer, until it has ended. */
export interface ChatWriter {
  write(
    chunk: Extract<
      InferUIMessageChunk<UIMessage>,
      { type: `data-${string}` | `source-${string}` | "file" | "message-metadata" }
    >,
  ): void;
}

/**
 * Answers the request that `useChat` sends, as one turn. Only the body's last message is read: the history is the
 * session's. A request that is turned down gets a 4xx. Cancelling the response's body stops the turn.
 *
 * @example
 * ```ts
 * import { chatResponse } from "threadkeep/ai-sdk";
 *
 * // `owner` is the signed-in user, never a value from the request's body.
 * async function answer(request: Request, owner: string): Promise<Response> {
 *   const body = (await request.json()) as { id: string };
 *   return chatResponse(sessions, { owner, chat: body.id }, body, { model: "anthropic/claude-sonnet-4-5" });
 * }
 * ```
 */
export async function chatResponse<Tools extends ToolSet>(
  sessions: SessionManager,
  target: Target,
  body: unknown,
  settings: ChatSettings<Tools> | ((writer: ChatWriter) => ChatSettings<Tools> | PromiseLike<ChatSettings<Tools>>),
  options: Pick<AiSdkTurnOptions, "model"> = {},
): Promise<Response> {
  const gone = new AbortController();
  const outlet = new Outlet(() => gone.abort());
  const given = typeof settings === "function" ? await settings({ write: (chunk) => outlet.write(chunk) }) : settings;
  const { agent, options: callOptions, messageMetadata, allowFileUrl, ...own } = { options: undefined, ...given };
  let all = own as Settings & Pick<StreamSettings<ToolSet>, "onError">;
  const report = (error: unknown): void => {
    const { onError = (): void => console.error(error) } = all;
    // As in the SDK, a callback's own failure goes no further.
    (async () => onError({ error }))().catch(() => {});
  };
  try {
    const request = readRequest(body);
    if (agent) all = { ...(await settingsOfAgent(agent, callOptions, request.last)), ...all } as typeof all;
    checkSettings(all);
    const plan = await planOf(sessions.open(target), request, { tools: all.tools, allowFileUrl });
    const job = { sessions, target, plan, settings: all, options, messageMetadata, outlet, report };
    await new ChatTurn({ ...job, signal: gone.signal }).start();
    return createUIMessageStreamResponse({ stream: outlet.stream });
  } catch (error) {
    if (all.abortSignal?.aborted) return responseTo(new Refusal(409, "The answer was stopped."));
    const refusal = refusalOf(error);
    if (refusal.status >= 500) report(error);
    return responseTo(refusal);
  }
}
