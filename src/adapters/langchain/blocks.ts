import type { Block, ImageBlock } from "../../index.js";
import { isObject, type JsonObject } from "../../shared/json.js";
import { mediaOf } from "../../transcript/media.js";
import type { LooseBlock } from "../../transcript/message.js";
import { fromDataUrl, toDataUrl } from "../shared/data-url.js";
import { isPrivateBlock, withoutPrivateFields } from "../shared/private-data.js";
import { unsendable } from "../shared/request-parts.js";

// A block that Threadkeep interprets is stored in Threadkeep's shape. Its `langchain` field holds what is left of the
// original, so that it goes back in the shape it came in, with whatever Threadkeep has changed meanwhile.

const textIn = (value: unknown): string => (typeof value === "string" ? value : "");

export function fromLangchainBlock(block: LooseBlock): Block {
  switch (block.type) {
    case "thinking":
    case "reasoning": {
      const { [block.type]: words, signature, ...rest } = block;
      return thinking(words, signature, rest);
    }
    case "reasoning_content": {
      const { reasoningText, redactedContent, ...rest } = block;
      if (redactedContent) return { ...thinking("", redactedContent, rest), redacted: true };
      return isObject(reasoningText) ? thinking(reasoningText.text, reasoningText.signature, rest) : (block as Block);
    }
    case "image": {
      const { data, ...rest } = block;
      const mimeType = block.mimeType ?? block.mime_type;
      if (typeof data === "string" && typeof mimeType === "string")
        return { type: "image", data, mimeType, langchain: rest };
      // Threadkeep's own image block cannot hold a link or a file id.
      return { type: "image_reference", langchain: block };
    }
    case "image_url": {
      const { url, ...detail } = isObject(block.image_url) ? block.image_url : { url: block.image_url };
      const inline = fromDataUrl(textIn(url));
      if (!inline) return block as Block;
      const langchain = { ...block, image_url: isObject(block.image_url) ? detail : "" };
      return { type: "image", ...inline, langchain };
    }
    default:
      return block as Block;
  }
}

function thinking(words: unknown, signature: unknown, langchain: JsonObject): Block {
  return {
    type: "thinking",
    thinking: textIn(words),
    ...(signature ? { thinkingSignature: signature as string } : {}),
    langchain,
  };
}

export function toLangchainBlock(stored: Block): JsonObject {
  const { langchain } = stored as LooseBlock;
  const block = withoutPrivateFields(stored);
  const rest = isObject(langchain) ? langchain : undefined;
  switch (block.type) {
    case "thinking": {
      if (block.redacted && rest) return { ...rest, redactedContent: block.thinkingSignature };
      if (block.redacted) return { type: "redacted_thinking", data: block.thinkingSignature };
      const signed = block.thinkingSignature ? { signature: block.thinkingSignature } : {};
      const type = textIn(rest?.type) || "thinking";
      return type === "reasoning_content"
        ? { ...rest, reasoningText: { text: block.thinking, ...signed } }
        : { ...rest, type, [type]: block.thinking, ...signed };
    }
    case "image": {
      if (rest?.type === "image") return { ...rest, data: block.data };
      // This is the one shape that all of LangChain's providers take, so it also serves for images stored by others.
      const url = toDataUrl(stored as ImageBlock);
      const detail = rest?.image_url ?? {};
      return { ...rest, type: "image_url", image_url: isObject(detail) ? { ...detail, url } : url };
    }
    case "image_reference":
      return rest ?? block;
    case "text": {
      const { textSignature: _ofAnotherClient, ...text } = block;
      return text;
    }
    default: {
      if (!isPrivateBlock(block as Block)) return block;
      const media = mediaOf(block as Block);
      if (!media?.data && !media?.url) return { type: "text", text: unsendable(block) };
      const { kind, ...fields } = media;
      return { type: kind === "document" ? "file" : kind, ...fields };
    }
  }
}
