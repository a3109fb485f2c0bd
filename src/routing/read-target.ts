import { ThreadkeepError } from "../shared/error.js";
import type { JsonObject } from "../shared/json.js";
import type { InboundRoute } from "./target.js";

const MAX_KEY_LENGTH = 2048;
const CHAT_FIELDS = { group: "group", channelId: "channel", room: "room" } as const;

export function invalidTarget(fault: string): ThreadkeepError {
  return new ThreadkeepError("INVALID_TARGET", `Invalid target: ${fault}.`);
}

export function withinLimit(text: string): string {
  if (text.length <= MAX_KEY_LENGTH) return text;
  throw new ThreadkeepError(
    "LIMIT_EXCEEDED",
    `A session key may have ${MAX_KEY_LENGTH} characters, and this one needs at least ${text.length}. Use a shorter id, such as a hash.`,
  );
}

export const isGiven = (value: unknown): boolean => value !== undefined && value !== null;

export function readId(value: unknown, field: string): string {
  if (typeof value === "string" && value !== "") return withinLimit(value);
  if (typeof value === "bigint" || Number.isSafeInteger(value)) return String(value);
  // A larger number has lost digits, so that two ids may have become one.
  throw invalidTarget(`${field} must be a non-empty string or a safe integer; pass a long numeric id as a string`);
}

export function readName(value: unknown, field: string): string {
  const name = typeof value === "string" ? value.trim().toLowerCase() : "";
  if (name === "") throw invalidTarget(`${field} must be a non-empty string`);
  return name;
}

export function readRoute(target: JsonObject): InboundRoute {
  const channel = readName(target.channel, "channel");
  const [chat, second] = Object.entries(CHAT_FIELDS).filter(([field]) => isGiven(target[field]));
  if (second) throw invalidTarget("a route takes only one of group, channelId and room");
  if (!chat && !isGiven(target.peer)) throw invalidTarget("a route needs a peer, group, channelId or room");
  if (isGiven(target.thread) && isGiven(target.topic))
    throw invalidTarget("a route takes a thread or a topic, not both");

  const [idField, chatType] = chat ?? (["peer", "direct"] as const);
  const route: InboundRoute = { channel, chatType, id: readId(target[idField], idField) };
  if (chat && isGiven(target.peer)) route.sender = readId(target.peer, "peer");
  if (isGiven(target.account)) route.account = readName(target.account, "account");
  for (const field of ["thread", "topic", "to"] as const) {
    if (isGiven(target[field])) route[field] = readId(target[field], field);
  }
  for (const field of ["label", "peerName"] as const) {
    const text = target[field];
    if (typeof text === "string") route[field] = text;
    else if (isGiven(text)) throw invalidTarget(`${field} must be a string`);
  }
  return route;
}
