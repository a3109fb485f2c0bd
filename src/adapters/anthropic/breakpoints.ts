import { isObject, type JsonObject } from "../../shared/json.js";
import { type CacheTtl, messagesToMark } from "../shared/cache-marks.js";
import { unmarked } from "./input-blocks.js";
import type { WireMessage } from "./to-anthropic-messages.js";

/** A body with three of the four breakpoints, in place of the host's own, which could add up to more. */
export function withBreakpoints(body: JsonObject & { messages: WireMessage[] }, ttl: CacheTtl): JsonObject {
  const marked = (blocks: object[], at = blocks.length - 1): object[] =>
    blocks.map((block, index) => (index === at ? { ...block, cache_control: { type: "ephemeral", ttl } } : block));
  const [tools, system] = [body.tools, body.system].map((list) =>
    Array.isArray(list) ? list.filter(isObject).map(unmarked) : undefined,
  );
  // A tool that is loaded later is no part of the prefix, and may not be marked.
  const lastTool = system ? -1 : (tools?.findLastIndex((tool) => !tool.defer_loading) ?? -1);
  const ends = messagesToMark(body.messages, ({ role }) => role === "assistant");
  return {
    ...unmarked(body),
    ...(tools && { tools: marked(tools, lastTool) }),
    ...(system && { system: marked(system) }),
    messages: body.messages.map((message) =>
      ends.includes(message) ? { ...message, content: marked(message.content) } : message,
    ),
  };
}
