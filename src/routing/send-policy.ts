import type { SendRule, SessionConfig } from "../config/config.js";
import { escapeId } from "../store/key-segment.js";
import { isGroupChat, type ParsedKey, parseSessionKey } from "../store/parse-key.js";
import type { SessionEntry } from "../store/session-entry.js";

/** A rule for `slack:group:` covers every account, and one for `subagent:researcher` every parent. */
function withoutScope(key: string, { agentId, channel, account, spawnedBy, id = "" }: ParsedKey): string {
  const segments = key.split(":");
  const start = agentId === undefined ? 0 : 2;
  if (spawnedBy !== undefined) segments.splice(start + 1, 3, escapeId(id));
  else if (account !== undefined) segments.splice(channel ? start + 1 : start, channel ? 1 : 2);
  return segments.join(":");
}

/** The row's value wins, then any deny rule that matches, then any allow rule, then the default. */
export function sendPolicyFor(
  policy: SessionConfig["sendPolicy"],
  key: string,
  row: Pick<SessionEntry, "sendPolicy" | "channel" | "chatType" | "deliveryContext"> = {},
): "allow" | "deny" {
  // A row can be edited by hand, and a "Deny" that let replies through would be the worse mistake.
  const own = typeof row.sendPolicy === "string" && row.sendPolicy.trim().toLowerCase();
  if (own === "allow" || own === "deny") return own;
  if (policy.rules.length === 0) return policy.default;

  const parsed = parseSessionKey(key);
  const channel = parsed.channel ?? row.deliveryContext?.channel ?? row.channel;
  const chatType = isGroupChat(parsed.kind) || parsed.kind === "direct" ? parsed.kind : row.chatType;
  // OpenClaw lowercases keys, so rules written for it must match ours in any case.
  const begins = (texts: string[], prefix: string): boolean =>
    texts.some((text) => text.toLowerCase().startsWith(prefix.toLowerCase()));
  const keys = [key, withoutScope(key, parsed)];
  const shortKeys = keys.map((each) => each.replace(/^agent:[^:]+:/, ""));
  const matches = ({ match }: SendRule): boolean =>
    (match.channel === undefined || match.channel.toLowerCase() === channel) &&
    (match.chatType === undefined || match.chatType === chatType) &&
    (match.rawKeyPrefix === undefined || begins(keys, match.rawKeyPrefix)) &&
    (match.keyPrefix === undefined || begins([...keys, ...shortKeys], match.keyPrefix));
  const actions = policy.rules.filter(matches).map(({ action }) => action);
  return actions.includes("deny") ? "deny" : (actions[0] ?? policy.default);
}
