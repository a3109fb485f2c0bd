import type { LlmRequest, StepOptions } from "../../index.js";
import { NO_PARAMETERS } from "../shared/request-parts.js";
import { requireCompactions } from "../shared/require-compactions.js";
import { withCache } from "./cache.js";
import { markingModel } from "./chat-cache.js";
import { SENDABLE, withReadableCompactions } from "./compactions.js";
import { dialectOf } from "./dialect.js";
import { sparingFetcher } from "./downloads.js";
import { withFittedMedia } from "./fit-media.js";
import { withLimits } from "./limits.js";
import { underProviderRules } from "./provider-rules.js";
import { sendWithReasoningContent } from "./reasoning.js";
import type { CallOptions, Model, Reply, Send, SendTo, Settings } from "./sdk-types.js";
import { forPurpose } from "./side-calls.js";
import { selfContained } from "./stateless.js";
import { toPrompt } from "./to-prompt.js";

/** The system prompt and the tools of a call, which count towards its size. */
export function frameOf({ prompt, tools }: CallOptions): StepOptions {
  const system = prompt.flatMap((message) => (message.role === "system" ? message.content : []));
  return {
    system: system.length > 0 ? system.join("\n") : undefined,
    tools: tools?.map((tool) =>
      tool.type === "function"
        ? { name: tool.name, description: tool.description, parameters: { ...tool.inputSchema } }
        : { name: tool.name, parameters: tool.args },
    ),
  };
}

/** Sends `base` with the request's messages and limits. Its own instructions and tools stay, with their provider options. */
export async function callModel<Result>(
  given: LlmRequest,
  base: CallOptions,
  model: Model,
  sendTo: SendTo<Result>,
  download?: Settings["experimental_download"],
): Promise<Result & Pick<Reply, "cacheLife">> {
  requireCompactions(given, SENDABLE[dialectOf(model)]);
  const request = underProviderRules(given, model);
  const gone = new Set<string>();
  const system = base.prompt.filter((message) => message.role === "system");
  if (system.length === 0 && request.system) system.push({ role: "system", content: request.system });
  const fetcher = sparingFetcher(await model.supportedUrls, download, base.abortSignal, gone);
  const prompt = [...system, ...(await toPrompt(request.messages, fetcher))];
  const tools = base.tools?.length
    ? base.tools
    : request.tools?.map(({ name, description, parameters = NO_PARAMETERS }) => ({
        type: "function" as const,
        name,
        description,
        inputSchema: parameters,
      }));
  const limited = withLimits(forPurpose({ ...base, prompt, tools }, request), request, model);
  const { call, cacheLife } = withCache(inDialect(withFittedMedia(limited, model, gone), model), base, request, model);
  const marking = markingModel(model, request);
  const send: Send<Result> = (options) => sendTo(marking ?? model, options);
  const result = await (dialectOf(model) === "chat" ? sendWithReasoningContent(call, model, send) : send(call));
  return { ...result, cacheLife: marking ? undefined : cacheLife };
}

function inDialect(call: CallOptions, model: Model): CallOptions {
  switch (dialectOf(model)) {
    case "responses":
      return selfContained(call, model);
    case "anthropic":
      return withReadableCompactions(call);
    default:
      return call;
  }
}
