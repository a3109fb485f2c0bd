import { APART, escapeId, escapeName, escapeRouteId } from "../store/key-segment.js";
import { parseSessionKey } from "../store/parse-key.js";
import { accountOf, DEFAULT_ACCOUNT } from "./account.js";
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

/**
 * Our spelling of an id, then OpenClaw's. It writes an id unescaped, lowercases it on most channels, and lowercases our
 * key when it updates the row.
 */
function formsOf(id: string, segment: string): string[] {
  // Unescaped, such an id would spell the key of another chat's thread or heartbeat.
  const unescaped = /:(thread|topic):|:heartbeat$/i.test(id) ? [] : [id.toLowerCase(), id];
  return [...new Set([segment, ...unescaped, segment.toLowerCase()])];
}

/** The spellings of an id behind each stem. `segment` is the one that leaves no doubt about the id. */
function spell(stems: Spelling[], id: string, segment: string): Spelling[] {
  const forms = formsOf(id, segment);
  return stems.flatMap(({ key, needsScope }) =>
    forms.map((form) => ({ key: key + form, needsScope, needsId: form !== segment })),
  );
}

/** What may stand before a chat's id: the key with the account, lowercased if that differs, and the key without it. */
function stemsOf(scope: string, withoutAccount: string, words: string[]): Spelling[] {
  const scopes = [...new Set([scope, withoutAccount, scope.toLowerCase()])];
  return words.flatMap((word) =>
    scopes.map((each) => ({ key: `${each}${word}:`, needsScope: each === withoutAccount && each !== scope })),
  );
}

/** The key of the chat itself, and its other spellings. */
function chatKeys(route: InboundRoute, options: Required<KeyOptions>): Omit<Address, "parsed"> {
  const { agentId, dmScope, identityLinks, mainKey } = options;
  const agent = `agent:${escapeId(agentId)}:`;
  const channel = `${agent}${escapeName(route.channel)}:`;
  const account = accountOf(route) === DEFAULT_ACCOUNT ? "" : `${escapeName(accountOf(route))}:`;

  if (route.chatType !== "direct") {
    const segment = escapeRouteId(route.id);
    const spellings = spell(stemsOf(channel + account, channel, [route.chatType]), route.id, segment);
    return { key: `${channel}${account}${route.chatType}:${segment}`, spellings };
  }
  if (dmScope === "main") return { key: agent + escapeName(mainKey), spellings: [], sharesAccounts: true };

  const sharesAccounts = dmScope === "per-peer";
  const written = dmScope === "per-account-channel-peer" ? account || `${DEFAULT_ACCOUNT}:` : account;
  const scope = sharesAccounts ? agent : channel + written;
  const stems = stemsOf(scope, sharesAccounts ? agent : channel, ["direct", "dm"]);
  const identity = identityOf(route, identityLinks);
  if (identity) {
    const segment = escapeId(identity.name);
    const everyChannel = account && !sharesAccounts ? `${agent}${APART}:${account}` : agent;
    const spellings = [
      // Under a channel's scope, a stranger with this name has the same spelling.
      ...spell(stems, identity.name, segment).map((one) => (sharesAccounts ? one : { ...one, needsId: true })),
      ...(everyChannel === agent ? [] : spell(stemsOf(everyChannel, agent, ["direct"]), identity.name, segment)),
    ];
    return { key: `${everyChannel}direct:${segment}`, identity, spellings, sharesAccounts };
  }
  const isNamesake = Object.keys(identityLinks).some((name) => name.toLowerCase() === route.id);
  const segment = (isNamesake ? APART : "") + escapeRouteId(route.id);
  return { key: `${scope}direct:${segment}`, spellings: spell(stems, route.id, segment), sharesAccounts };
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
  const forms = formsOf(id, segment);
  const spellings = [{ key: chat.key }, ...chat.spellings].flatMap((stem) =>
    forms.map((form) => ({ ...stem, key: stem.key + word + form, needsThread: form !== segment })),
  );
  return addressOf({ ...chat, key: chat.key + word + segment, route, parent: chat, spellings });
}
