import { copyJson, type JsonObject, parseJson } from "../../../shared/json.js";
import { objectAt, objectsIn } from "./wire.js";

const stated = (fields: unknown): JsonObject =>
  Object.fromEntries(Object.entries(objectAt(fields)).filter(([_name, value]) => value != null));

/** Gives a reader of a stream's events, which calls `onMessage` with the message that they add up to. */
export function anthropicEvents(onMessage: (message: JsonObject) => unknown): (event: JsonObject) => void {
  let message: JsonObject = {};
  const blocks = new Map<unknown, JsonObject>();
  return (event) => {
    const block = blocks.get(event.index) ?? {};
    switch (event.type) {
      case "message_start":
        message = copyJson(objectAt(event.message));
        break;
      case "content_block_start":
        blocks.set(event.index, copyJson(objectAt(event.content_block)));
        break;
      case "content_block_delta":
        addDelta(block, objectAt(event.delta));
        break;
      case "content_block_stop":
        if (typeof block.partial_json === "string") block.input = parseJson(block.partial_json) ?? {};
        delete block.partial_json;
        break;
      case "message_delta": {
        const usage = { ...objectAt(message.usage), ...stated(event.usage) };
        const edits = stated({ context_management: event.context_management });
        onMessage({ ...message, ...stated(event.delta), ...edits, usage, content: [...blocks.values()] });
      }
    }
  };
}

function addDelta(block: JsonObject, { type: _type, citation, ...pieces }: JsonObject): void {
  if (citation) block.citations = [...objectsIn(block.citations), citation];
  for (const [name, piece] of Object.entries(pieces))
    if (typeof piece === "string") block[name] = `${block[name] ?? ""}${piece}`;
}
