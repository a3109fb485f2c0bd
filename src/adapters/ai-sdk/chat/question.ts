import type { UIMessage, UserModelMessage } from "ai";
import type { Message } from "../../../index.js";
import { uiOf } from "../../../transcript/ui-record.js";
import { toUserMessage } from "../from-sdk.js";
import { filledIn, layoutOf } from "./layout.js";
import { partsOf } from "./parts.js";

/** A user's message for the SDK. The model gets its text and files, and the rest is kept for the UI alone. */
export function toSdkQuestion({ id, metadata, parts }: UIMessage): UserModelMessage {
  const content = parts.flatMap((part): Exclude<UserModelMessage["content"], string> => {
    if (part.type === "text") return [{ type: "text", text: part.text }];
    return part.type === "file"
      ? [{ type: "file", data: part.url, mediaType: part.mediaType, filename: part.filename }]
      : [];
  });
  const asStored = partsOf([toUserMessage({ role: "user", content })]);
  const ui = { id, ...(metadata !== undefined && { metadata }), layout: layoutOf(parts, asStored) };
  return { role: "user", content, ui } as UserModelMessage;
}

export function questionOf(entryId: string, message: Message): UIMessage {
  const ui = uiOf(message);
  const derived = partsOf([message]);
  return {
    id: ui?.id ?? entryId,
    role: "user",
    ...(ui?.metadata !== undefined && { metadata: ui.metadata }),
    parts: Array.isArray(ui?.layout) ? filledIn(ui.layout, derived) : derived,
  };
}
