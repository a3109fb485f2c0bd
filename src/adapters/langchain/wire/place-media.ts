import { type BaseMessage, HumanMessage } from "@langchain/core/messages";
import type { Block } from "../../../index.js";
import { textOfBase64 } from "../../../shared/bytes.js";
import type { JsonObject } from "../../../shared/json.js";
import { type Media, mediaOf } from "../../../transcript/media.js";
import { unsendable } from "../../shared/request-parts.js";
import { blocksIn, copyWith, objectAt, textBlock, without } from "./wire.js";

export interface MediaForm {
  /** The API's own block, or `undefined` if it has none for this. */
  part(media: Media, block: JsonObject): JsonObject | undefined;
  fitsResult(media: Media): boolean;
}

const TEXT_TYPE = /^text\/|^application\/(?:json|xml|yaml)\b/;

/** The ids that are plainly another provider's. Formats may change, so any other is sent, and may be refused. */
const FOREIGN_ID = { anthropic: /^file-[a-zA-Z0-9]{20}|\//, openai: /^file_|\//, bedrock: /^(?!s3:\/\/)/ };

/** The id of a file that this provider may hold. */
export function uploadIn(block: JsonObject, provider: keyof typeof FOREIGN_ID): string | undefined {
  // `id` is otherwise the block's own.
  const legacy = block.source_type === "id" || /^(?:file[-_]|s3:)/.test(String(block.id)) ? block.id : undefined;
  const ids = [block.fileId, block.file_id, legacy, objectAt(block.source).file_id, objectAt(block.file).file_id];
  return ids.find((id): id is string => typeof id === "string" && !FOREIGN_ID[provider].test(id));
}

/** The messages with their media in an API's form. What an answer or a result cannot hold follows its round. */
export function placeMedia(messages: BaseMessage[], form: MediaForm): BaseMessage[] {
  let moved: JsonObject[] = [];
  function place(block: JsonObject, { type }: BaseMessage): JsonObject {
    const media = mediaOf(block as Block);
    if (!media) return block;
    const part = form.part(media, block);
    if (!part) return textBlock(textIn(media) ?? unsendable({ type: media.mimeType ?? media.kind }));
    if (type === "human" || (type === "tool" && form.fitsResult(media))) return part;
    moved.push(
      textBlock(`[The ${media.kind} from ${type === "tool" ? "a tool's result" : "your answer"} above]`),
      part,
    );
    return textBlock(`[The ${media.kind} follows]`);
  }
  return messages.flatMap((message, at) => {
    const content =
      typeof message.content === "string"
        ? message.content
        : blocksIn(message.content)
            .map((block) => (block.type === "non_standard" ? objectAt(block.value) : block))
            .filter(({ type }) => type !== "tool_call")
            .map((block) => place(block, message));
    // The converters for LangChain's standard blocks lose more than those for a provider's own.
    const response_metadata = without(message.response_metadata, ["output_version"]);
    const placed = copyWith(message, { content, response_metadata });
    const next = messages[at + 1];
    // An answer that comes last is to be continued.
    if (moved.length === 0 || next?.type === "tool" || (!next && message.type === "ai")) return [placed];
    const attachments = copyWith(new HumanMessage(""), { content: moved });
    moved = [];
    return [placed, attachments];
  });
}

const textIn = ({ data, mimeType = "" }: Media): string | undefined =>
  data && TEXT_TYPE.test(mimeType) ? textOfBase64(data) : undefined;
