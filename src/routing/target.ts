import type { ChatType, DmScope } from "../config/config.js";
import type { ParsedKey } from "../store/parse-key.js";

/** An opaque id. The number 42 and the text "42" are the same id. */
export type Id = string | number | bigint;

/** Where a message came from. It needs a `peer`, or one of `group`, `channelId` and `room`. */
export interface Route {
  /** The messaging service, such as `telegram`. */
  channel: string;
  /** Which of the host's accounts on that service received the message. Each has its own sessions. */
  account?: string;
  /** The other person of a direct chat. Beside a group, channel or room it is the sender, and not part of the key. */
  peer?: Id;
  /** What to call the peer where several people share a chat. The default is the id. */
  peerName?: string;
  group?: Id;
  /** A channel within the service, as Slack and Discord have. */
  channelId?: Id;
  room?: Id;
  thread?: Id;
  /** A Telegram forum topic. */
  topic?: Id;
  /** The address for replies, if it is not the id of the chat. */
  to?: string;
  /** The chat's name for people. */
  label?: string;
}

/**
 * Names a conversation. A string is the host's own id for it. `true` in place of an id makes a new one.
 *
 * @example
 * ```ts
 * sessions.open("chat-42");
 * sessions.open({ owner: "user-7", chat: "chat-42" });
 * sessions.open({ cron: "daily-report" });
 * ```
 */
export type Target =
  | string
  | ((
      | Route
      | { chat: Id; owner?: Id }
      | { main: true }
      | { cron: Id; run?: Id }
      | { hook: Id | true }
      | { subagent: Id | true; parent?: Target }
      | { acp: Id | true }
      | { explicit: Id }
      | { key: string }
    ) & {
      /** Names the separate heartbeat session of that conversation. */
      heartbeat?: boolean;
    });

/** What a key depends on besides its target. The defaults are those of the configuration. */
export interface KeyOptions {
  agentId?: string;
  mainKey?: string;
  dmScope?: DmScope;
  identityLinks?: Record<string, string[]>;
}

/** A checked route, with lowercased names and exact ids. */
export interface InboundRoute {
  channel: string;
  account?: string;
  chatType: ChatType;
  /** The peer of a direct chat, or else the group, channel or room. */
  id: string;
  /** Who wrote in a group, channel or room. */
  sender?: string;
  peerName?: string;
  thread?: string;
  topic?: string;
  to?: string;
  label?: string;
}

/** Another key under which a conversation's row may be stored. */
export interface Spelling {
  key: string;
  /** The key may as well be another id's, so the row must name this chat. */
  needsId?: boolean;
  /** Likewise for the thread or topic. */
  needsThread?: boolean;
  /** The key lacks the account or the parent, so the row must name it. */
  needsScope?: boolean;
}

export interface Address {
  /** The canonical key. `findStoredKey` gives the key of the row. */
  key: string;
  parsed: ParsedKey;
  route?: InboundRoute;
  /** The host's own id for the conversation. */
  hostId?: string;
  /** The conversation that a thread, topic or sub-agent forks from. */
  parent?: Address;
  /** A sub-agent with a name and no parent, which must not get the row of a namesake that has one. */
  isParentless?: boolean;
  /** For a heartbeat session, the conversation that it belongs to. */
  heartbeatOf?: Address;
  /** Set when `dmScope` gives all accounts the same session. */
  sharesAccounts?: boolean;
  /** Set when `identityLinks` chose the key: the person's name and ids on every channel. */
  identity?: { name: string; ids: string[] };
  /** The other keys that OpenClaw or an earlier release may have given this conversation. */
  spellings: Spelling[];
  /** A raw key as it was given. */
  given?: string;
}
