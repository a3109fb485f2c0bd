import type { JsonObject } from "../../../shared/json.js";
import { cacheTtlOf, messagesToMark } from "../../shared/cache-marks.js";
import { type Exchange, objectAt, objectsIn } from "./wire.js";

/** Bedrock refuses a cache point for these, and a life of an hour before Claude 4.5. */
const NO_CACHE = /claude-(?:v2|instant|3-(?:haiku|sonnet|opus|5-sonnet))/;
const NO_HOUR = /claude-(?:3|(?:sonnet|opus)-4-(?:1-)?\d{8})/;
const FIVE_MINUTES = 300_000;

const unmarked = (blocks: unknown): JsonObject[] => objectsIn(blocks).filter(({ cachePoint }) => !cachePoint);

/** Bedrock's input with Claude's cache points. Of the host's own, the last within the system prompt stays. */
export function withCachePoints(input: JsonObject, model: string, exchange: Exchange): JsonObject {
  if (!model.includes("claude")) return input;
  const ttl = cacheTtlOf(exchange.request);
  if (NO_CACHE.test(model)) exchange.cacheLife = 0;
  else if (ttl === "1h" && NO_HOUR.test(model)) exchange.cacheLife = FIVE_MINUTES;
  const cachePoint = { type: "default", ...(ttl === "1h" && !exchange.cacheLife && { ttl }) };
  const marked = (blocks: unknown): JsonObject[] => {
    const kept = unmarked(blocks);
    return ttl && exchange.cacheLife !== 0 && kept.length > 0 ? [...kept, { cachePoint }] : kept;
  };

  const messages = objectsIn(input.messages);
  const ends = messagesToMark(messages, ({ role }) => role === "assistant");
  const system = objectsIn(input.system);
  const shared = system.slice(0, -1).findLastIndex((block) => block.cachePoint) + 1;
  const tools = objectAt(input.toolConfig);
  return {
    ...input,
    ...(system.length > 0 && { system: [...marked(system.slice(0, shared)), ...marked(system.slice(shared))] }),
    ...(tools.tools ? { toolConfig: { ...tools, tools: (system.length > 0 ? unmarked : marked)(tools.tools) } } : {}),
    messages: messages.map((message) => ({
      ...message,
      content: (ends.includes(message) ? marked : unmarked)(message.content),
    })),
  };
}
