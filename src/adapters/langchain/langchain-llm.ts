import type { BaseChatModel } from "@langchain/core/language_models/chat_models";
import { SystemMessage } from "@langchain/core/messages";
import { type AssistantMessage, type Llm, type LlmRequest, ThreadkeepError } from "../../index.js";
import { abortable } from "../../shared/abort.js";
import { requireModel } from "../shared/serves-model.js";
import { nameOf } from "./model-name.js";
import { modelFor, toToolDefinition } from "./model-settings.js";
import { outsideRun } from "./run-callbacks.js";
import { toLangchainMessage } from "./to-langchain-message.js";

/** An `Llm` from a chat model, or from a function that picks one by the configured id. Errors are thrown unchanged. */
export function langchainLlm(model: BaseChatModel | ((id: string) => BaseChatModel | Promise<BaseChatModel>)): Llm {
  if (typeof model !== "function" && typeof model?.invoke !== "function") {
    const advice = 'langchainLlm needs a chat model, such as await initChatModel("openai:gpt-4o").';
    throw new ThreadkeepError("INVALID_ARGUMENT", advice);
  }
  const call = async (request: LlmRequest): Promise<AssistantMessage> => {
    const { system, tools, messages, signal } = request;
    if (typeof model !== "function") requireModel(request, nameOf(model));
    const { model: chat, toStored } = await modelFor(
      typeof model === "function" ? await model(request.model) : model,
      request,
    );
    const bound = tools?.length ? chat.bindTools?.(tools.map(toToolDefinition)) : chat;
    if (!bound)
      throw new ThreadkeepError("INVALID_ARGUMENT", `${chat.getName()} takes no tools. Use a model that does.`);
    const prompt = [...(system ? [new SystemMessage(system)] : []), ...messages.map(toLangchainMessage)];
    return toStored(await bound.invoke(prompt, { signal }));
  };
  return (request) =>
    abortable(
      outsideRun(() => call(request)),
      request.signal,
    );
}
