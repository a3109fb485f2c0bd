import type { LlmRequest, StepOptions } from "../../index.js";
import { isObject } from "../../shared/json.js";
import { NO_PARAMETERS } from "../shared/request-parts.js";
import { convertToLanguageModelPrompt } from "./sdk-internals.js";
import type { CallOptions, Model, Settings } from "./sdk-types.js";
import { toSdkMessages } from "./to-sdk.js";

/** The options that turn on Claude's thinking with a budget, by provider. */
const THINKING_FIELDS = { anthropic: "thinking", bedrock: "reasoningConfig", amazonBedrock: "reasoningConfig" };
const DEFAULT_THINKING_BUDGET = 1024;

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

/** `base` with the request's messages and limits. Its own instructions and tools stay, with their provider options. */
export async function callOptionsFor(
  request: LlmRequest,
  base: CallOptions,
  model: Model,
  download?: Settings["experimental_download"],
): Promise<CallOptions> {
  const system = base.prompt.filter((message) => message.role === "system");
  const instructions = system.length > 0 ? system : request.system || undefined;
  const prompt = await convertToLanguageModelPrompt({
    prompt: { instructions, messages: toSdkMessages(request.messages) },
    supportedUrls: await model.supportedUrls,
    provider: model.provider.split(".")[0],
    abortSignal: base.abortSignal,
    download,
  });
  const tools = base.tools?.length
    ? base.tools
    : request.tools?.map(({ name, description, parameters = NO_PARAMETERS }) => ({
        type: "function" as const,
        name,
        description,
        inputSchema: parameters,
      }));
  return withLimits({ ...base, prompt, tools }, request, model);
}

function withLimits(call: CallOptions, { maxTokens, thinkingDropped }: LlmRequest, model: Model): CallOptions {
  const limited = { ...call };
  let room = maxTokens ?? Number.POSITIVE_INFINITY;
  for (const [provider, field] of Object.entries(THINKING_FIELDS)) {
    const options = call.providerOptions?.[provider];
    const thinking = options?.[field];
    if (!isObject(thinking) || thinking.type !== "enabled") continue;
    // These providers add the budget to `maxOutputTokens`.
    const budget = Number(thinking.budgetTokens ?? DEFAULT_THINKING_BUDGET);
    if (!thinkingDropped && budget < room) room -= budget;
    else
      limited.providerOptions = {
        ...limited.providerOptions,
        [provider]: { ...options, [field]: { type: "disabled" } },
      };
  }
  if (thinkingDropped && call.reasoning && /claude/i.test(model.modelId)) limited.reasoning = "none";
  if (maxTokens) limited.maxOutputTokens = Math.min(room, call.maxOutputTokens ?? room);
  return limited;
}
