import type { BaseCallbackHandler } from "@langchain/core/callbacks/base";
import { AIMessageChunk, type BaseMessage } from "@langchain/core/messages";
import { ChatGenerationChunk, type LLMResult } from "@langchain/core/outputs";
import { type SilenceOptions, silenceFilter } from "../../index.js";
import { copyWith } from "./wire/wire.js";

type Methods = Required<Pick<BaseCallbackHandler, "handleLLMNewToken" | "handleChatModelStreamEvent" | "handleLLMEnd">>;

/** A handler that feeds one of the graph's streams, as one that gets an answer's text without the silent token. */
export function withoutSilence(handler: BaseCallbackHandler, options: SilenceOptions | undefined): BaseCallbackHandler {
  let filter = silenceFilter(options);
  let wasStreamed = false;
  let id: string | undefined;
  let shown = "";
  const rest = (): string => {
    const text = filter.end();
    filter = silenceFilter(options);
    return text;
  };
  const methods: Methods = {
    handleLLMNewToken(token, at, runId, parent, tags, fields) {
      wasStreamed = true;
      const given = fields?.chunk && "message" in fields.chunk ? fields.chunk.message : new AIMessageChunk(token);
      id = given.id;
      const message = mapText(given, (text) => filter.push(text));
      const chunk = new ChatGenerationChunk({ text: message.text, message });
      return handler.handleLLMNewToken?.(chunk.text, at, runId, parent, tags, { ...fields, chunk });
    },
    async handleChatModelStreamEvent(event, ...ids) {
      wasStreamed = true;
      const show = async (index: number, text: string): Promise<void> => {
        shown += text;
        const delta = { type: "text-delta", text } as const;
        if (text) await handler.handleChatModelStreamEvent?.({ event: "content-block-delta", index, delta }, ...ids);
      };
      if (event.event === "content-block-delta" && event.delta.type === "text-delta")
        return show(event.index, filter.push(event.delta.text));
      if (event.event !== "content-block-finish" || event.content.type !== "text")
        return handler.handleChatModelStreamEvent?.(event, ...ids);
      await show(event.index, rest());
      const content = { ...event.content, text: shown };
      shown = "";
      return handler.handleChatModelStreamEvent?.({ ...event, content }, ...ids);
    },
    async handleLLMEnd(output, runId, parent, tags, extra) {
      const text = rest();
      if (text) {
        const chunk = new ChatGenerationChunk({ text, message: new AIMessageChunk({ id, content: text }) });
        await handler.handleLLMNewToken?.(text, { prompt: 0, completion: 0 }, runId, parent, tags, { chunk });
      }
      // A model that cannot stream sends its whole answer down the stream at the end.
      const whole = (part: string): string => filter.push(part) + rest();
      const generations: LLMResult["generations"] = output.generations.map((choices) =>
        choices.map((choice) =>
          "message" in choice ? { ...choice, message: mapText(choice.message as BaseMessage, whole) } : choice,
        ),
      );
      const given = wasStreamed ? output : { ...output, generations };
      wasStreamed = false;
      return handler.handleLLMEnd?.(given, runId, parent, tags, extra);
    },
  };
  return new Proxy(handler, {
    get: (target, name) => Reflect.get(Object.hasOwn(methods, name) ? methods : target, name),
  });
}

/** A copy, since the model builds its answer from the original. */
function mapText<Message extends BaseMessage>(message: Message, map: (text: string) => string): Message {
  const content =
    typeof message.content === "string"
      ? map(message.content)
      : message.content.map((block) => (block.type === "text" ? { ...block, text: map(String(block.text)) } : block));
  return copyWith(message, { content, lc_kwargs: { ...message.lc_kwargs, content } });
}
