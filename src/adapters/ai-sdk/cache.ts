import type { LlmRequest } from "../../index.js";
import { isObject } from "../../shared/json.js";
import { type CacheTtl, cacheTtlOf, messagesToMark } from "../shared/cache-marks.js";
import { type Dialect, dialectOf } from "./dialect.js";
import { optionIn, type WithOptions, withOptions, withoutOptions } from "./provider-options.js";
import type { CallOptions, Model, PromptMessage } from "./sdk-types.js";

const MARKS = ["cacheControl", "cache_control", "cachePoint"];
const LIFE: Record<CacheTtl, number> = { "5m": 300_000, "1h": 3_600_000 };
/** Of the four marks that a request may have, two go on messages. */
const MOST_FRAME_MARKS = 2;
const UNCACHED_ON_BEDROCK = /claude-(?:v\d|instant|3-(?:haiku|sonnet|opus|5-sonnet))/;
const HOUR_ON_BEDROCK = /claude-[a-z]+-(?:4[.-][5-9]|[5-9])(?!\d)/;

export const withoutMarks = <Holder extends object>(holder: Holder): Holder => withoutOptions(holder, MARKS);

interface CachedCall {
  call: CallOptions;
  /** The life that the call buys, if that is not the one asked for. */
  cacheLife?: number;
}

/** Turns on a cache that needs marks. `given` is the call as the host made it, and `call` has none on its messages. */
export function withCache(call: CallOptions, given: CallOptions, request: LlmRequest, model: Model): CachedCall {
  const dialect = dialectOf(model);
  // A Bedrock profile's name does not tell the model.
  const name = model.modelId.startsWith("arn:") ? request.model : model.modelId;
  const markOn = (holder: object): unknown =>
    dialect === "bedrock"
      ? optionIn(holder, "cachePoint")
      : (optionIn(holder, "cacheControl") ?? optionIn(holder, "cache_control"));
  const isClaude = /claude/i.test(name);
  const isWanted = isClaude || [given, ...given.prompt.flatMap(holdersIn)].some(markOn);
  const asked = cacheTtlOf(request);
  if (!isWanted || !asked || dialect === "responses" || dialect === "google") return { call };
  if (dialect === "chat" || (/bedrock/.test(model.provider) && UNCACHED_ON_BEDROCK.test(name)))
    return { call, ...(isClaude && { cacheLife: 0 }) };

  const frame: object[] = [...(call.tools ?? []), ...call.prompt.filter(({ role }) => role === "system")];
  const marked = frame.filter(markOn).slice(-MOST_FRAME_MARKS);
  // One life for all marks, since a longer one may not follow a shorter one.
  const own = [given, ...marked].map(markOn).find(isObject);
  const hasHour = isClaude && (!/bedrock/.test(model.provider) || HOUR_ON_BEDROCK.test(name));
  const ttl = own ? (own.ttl === "1h" ? "1h" : "5m") : hasHour ? asked : "5m";
  const frameMarks = marked.length > 0 ? marked : frame.slice(-1);
  const inFrame = <Holder extends WithOptions>(holder: Holder): Holder =>
    frameMarks.includes(holder) ? mark(withoutMarks(holder), dialect, ttl) : withoutMarks(holder);
  const ends = messagesToMark(call.prompt, ({ role }) => role === "assistant");
  const prompt = call.prompt.map((message): PromptMessage => {
    if (message.role === "system") return inFrame(message);
    if (!ends.includes(message)) return message;
    // On the part, since OpenRouter's provider repeats a message's mark on each of its results.
    const last = message.content.findLast(({ type }) => type !== "tool-approval-response");
    const content = message.content.map((part) => (part === last ? mark(part, dialect, ttl) : part));
    return { ...message, content } as PromptMessage;
  });
  const tools = call.tools?.map((tool) => (tool.type === "function" ? inFrame(tool) : tool));
  return {
    call: { ...withoutAutomaticMark(call, model), prompt, tools },
    ...(ttl !== asked && { cacheLife: LIFE[ttl] }),
  };
}

function holdersIn(message: PromptMessage): object[] {
  return message.role === "system" ? [message] : [message, ...message.content];
}

function mark<Holder extends WithOptions>(holder: Holder, dialect: Dialect, ttl: CacheTtl): Holder {
  const life = ttl === "1h" && { ttl };
  if (dialect !== "bedrock") return withOptions(holder, "anthropic", { cacheControl: { type: "ephemeral", ...life } });
  // The provider had the second name in earlier versions.
  const point = { cachePoint: { type: "default", ...life } };
  return withOptions(withOptions(holder, "amazonBedrock", point), "bedrock", point);
}

/** A mark that the server places would be one too many. OpenRouter's can also be set on the model. */
function withoutAutomaticMark(call: CallOptions, model: Model): CallOptions {
  const bare = withoutOptions(call, [...MARKS, "caching"]);
  return dialectOf(model) === "openrouter" ? withOptions(bare, "openrouter", { cache_control: undefined }) : bare;
}
