import { copyJson, type JsonObject } from "../../../shared/json.js";
import { type CacheTtl, messagesToMark } from "../../shared/cache-marks.js";
import { blocksIn, objectsIn, without } from "./wire.js";

const isInstruction = ({ role }: JsonObject): boolean => role === "system" || role === "developer";

/**
 * A body for Anthropic or OpenRouter with Claude's cache marks. Of the host's own, the last in the tools and system
 * prompt stays as the fourth, since it may end a part that several conversations share. All get the same life.
 */
export function withCacheControl(given: JsonObject, ttl: CacheTtl | undefined): JsonObject {
  const body = without(given, ["cache_control"]);
  const messages = objectsIn(copyJson(given.messages));
  // Only a block can be marked, and a message keeps its form when the mark moves on.
  for (const message of messages)
    if (message.role !== "assistant" && message.content) message.content = blocksIn(message.content);
  body.messages = messages;
  if (given.system) body.system = blocksIn(copyJson(given.system));
  if (given.tools) body.tools = objectsIn(given.tools).map((tool) => ({ ...tool }));

  const firstSpoken = messages.findIndex((message) => !isInstruction(message));
  const instructions = messages.slice(0, firstSpoken).flatMap(({ content }) => objectsIn(content));
  const prefix = [...objectsIn(body.tools), ...objectsIn(body.system), ...instructions];
  const ends = [
    prefix.findLast((block) => block.cache_control),
    prefix.findLast((block) => block.type !== "function" && !block.defer_loading),
    ...messagesToMark(messages, ({ role }) => role === "assistant").map(({ content }) => objectsIn(content).at(-1)),
  ];
  const blocks = messages.flatMap(({ content }) => objectsIn(content));
  for (const block of [...prefix, ...blocks, ...blocks.flatMap(({ content }) => objectsIn(content))])
    delete block.cache_control;
  for (const block of ends) if (block && ttl) block.cache_control = { type: "ephemeral", ttl };
  return body;
}
