import { APART, escapeId, escapeName, escapeRouteId } from "../store/key-segment.js";
import { parseSessionKey } from "../store/parse-key.js";
import type { Address, InboundRoute, KeyOptions, Spelling } from "./target.js";

type Links = Record<string, string[]>;

/** An entry is `channel:id`, or a bare id for every channel. */
function splitLink(entry: string): { channel?: string; id: string } {
  const colon = entry.indexOf(":");
  return colon < 0 ? { id: entry } : { channel: entry.slice(0, colon).toLowerCase(), id: entry.slice(colon + 1) };
}

function identityOf(route: InboundRoute, links: Links): Address["identity"] {
  const isPeer = (entry: string): boolean => {
    if (!entry.endsWith(route.id)) return false;
    const { channel = route.channel, id } = splitLink(entry);
    return channel === route.channel && id === route.id;
  };
  const found = Object.entries(links).find(([, entries]) => entries.some(isPeer));
  return found && { name: found[0].toLowerCase(), ids: found[1].map((entry) => splitLink(entry).id) };
}

/** OpenClaw writes an id unescaped, and lowercases it on most channels. It lowercases our key when it updates the row. */
function foldedForms(id: string): string[] {
  const ours = escapeRouteId(id).toLowerCase();
  // Unescaped, such an id would spell the key of another chat's thread or heartbeat.
  if (/:(thread|topic):|:heartbeat$/i.test(id)) return [ours];
  return [...new Set([id.toLowerCase(), id, ours])];
}

/** The key of the chat itself, and OpenClaw's spellings of it. */
function chatKeys(route: InboundRoute, options: Required<KeyOptions>): Omit<Address, "parsed"> {
  const { agentId, dmScope, identityLinks, mainKey } = options;
  const agent = `agent:${escapeId(agentId)}:`;
  const channel = `${agent}${escapeName(route.channel)}:`;
  const spell = (stems: string[], id: string, segment: string): Spelling[] =>
    stems.flatMap((stem) => foldedForms(id).map((form) => ({ key: stem + form, needsId: form !== segment })));

  if (route.chatType !== "direct") {
    const stem = `${channel}${route.chatType}:`;
    const segment = escapeRouteId(route.id);
    return { key: stem + segment, spellings: spell([stem], route.id, segment) };
  }
  if (dmScope === "main") return { key: agent + escapeName(mainKey), spellings: [] };

  const account = dmScope === "per-account-channel-peer" ? `${escapeName(route.account ?? "default")}:` : "";
  const scope = dmScope === "per-peer" ? agent : channel + account;
  const stems = [`${scope}direct:`, `${scope}dm:`];
  const identity = identityOf(route, identityLinks);
  if (identity) {
    const segment = escapeId(identity.name);
    // Under a channel's scope, a stranger with this name has the same spelling.
    const spellings = spell(stems, identity.name, scope === agent ? segment : "");
    return { key: `${agent}direct:${segment}`, identity, spellings };
  }
  const isNamesake = Object.keys(identityLinks).some((name) => name.toLowerCase() === route.id);
  const segment = (isNamesake ? APART : "") + escapeRouteId(route.id);
  return { key: stems[0] + segment, spellings: spell(stems, route.id, segment) };
}

function addressOf(keys: Omit<Address, "parsed">): Address {
  return {
    ...keys,
    parsed: parseSessionKey(keys.key),
    spellings: keys.spellings.filter(({ key }) => key !== keys.key),
  };
}

export function routeAddress(route: InboundRoute, options: Required<KeyOptions>): Address {
  const { thread, topic, ...chatRoute } = route;
  const chat = addressOf({ ...chatKeys(route, options), route: chatRoute });
  const id = thread ?? topic;
  if (id === undefined) return chat;

  const word = thread === undefined ? ":topic:" : ":thread:";
  const segment = escapeRouteId(id);
  const spellings = [{ key: chat.key }, ...chat.spellings].flatMap((stem) =>
    foldedForms(id).map((form) => ({ ...stem, key: stem.key + word + form, needsThread: form !== segment })),
  );
  return addressOf({ ...chat, key: chat.key + word + segment, route, parent: chat, spellings });
}
