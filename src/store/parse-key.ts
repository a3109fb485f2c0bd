import type { ChatType } from "../config/config.js";
import { memoLatest } from "../shared/memo.js";
import { KEYWORDS, unescapeCaseless, unescapeSegment } from "./key-segment.js";

/** `chat` is a host's own conversation id, and `other` a key of no known form. */
export type KeyKind = ChatType | "main" | "chat" | "cron" | "hook" | "subagent" | "acp" | "explicit" | "other";

/** The parts of a session key. */
export interface ParsedKey {
  /** For a thread, topic or heartbeat session, the kind of the conversation that it belongs to. */
  kind: KeyKind;
  agentId?: string;
  channel?: string;
  account?: string;
  /** Whose chat this is, for a target `{ owner, chat }`. */
  owner?: string;
  /** For a named sub-agent, its parent's key. */
  spawnedBy?: string;
  /** The exact id of the peer, group, job and so on; for `main`, the main key. */
  id?: string;
  thread?: string;
  topic?: string;
  /** One run of a cron job. */
  run?: string;
  heartbeat: boolean;
  /** An `explicit:model-run-…` session. */
  probe: boolean;
  /** The key without its last suffix: heartbeat, thread, topic or run. */
  parentKey?: string;
}

const UNROUTED = new Set(["chat", "cron", "hook", "subagent", "acp", "explicit"]);
const DIRECT = new Set(["direct", "dm"]);
const CHAT_TYPES = new Set([...DIRECT, "group", "channel", "room"]);

// An id may span segments, because not all colons are escaped.
const CHAT_TAIL = /^(.+?)(?::(thread|topic):(.+?))?(:heartbeat)?$/s;
const CRON_TAIL = /^(.+?)(?::(run):(.+?))?(:heartbeat)?$/s;

/** The place of the word that gives the kind. Before it stand the channel and the account. */
export function kindIndex([first = "", second = "", third = ""]: string[]): number {
  if (UNROUTED.has(first) || DIRECT.has(first)) return 0;
  if (CHAT_TYPES.has(second)) return 1;
  return CHAT_TYPES.has(third) && !KEYWORDS.has(second) ? 2 : -1;
}

export function isGroupChat(kind: KeyKind): boolean {
  return kind === "group" || kind === "channel" || kind === "room";
}

/** For one run of a cron job, the job's key. */
export function jobKeyOf({ run, heartbeat, parentKey }: ParsedKey): string | undefined {
  return run === undefined || heartbeat ? undefined : parentKey;
}

/** The key of one run of a cron job. A run is named for its session. */
export function runKeyOf(jobKey: string, sessionId: string): string {
  return `${jobKey}:run:${sessionId}`;
}

/** Takes a key apart, whether Threadkeep or OpenClaw wrote it. It never throws for an unknown form. */
export function parseSessionKey(key: string): ParsedKey {
  return { ...parsedOnce(key) };
}

const parsedOnce = memoLatest(parse);

function parse(key: string): ParsedKey {
  const parsed: ParsedKey = { kind: "other", heartbeat: false, probe: false };
  const segments = key.split(":");
  if (segments[0] === "agent" && segments.length > 2) parsed.agentId = unescapeSegment(segments.splice(0, 2)[1] ?? "");

  const at = kindIndex(segments);
  const word = segments[at] ?? "main";
  // `chat:owner:<owner>:<id>` and `subagent:parent:<key>:<name>`
  const within = segments.length > 3 ? `${word}:${segments[1]}` : "";
  if (within === "chat:owner") parsed.owner = unescapeCaseless(segments.splice(1, 2)[1] ?? "");
  if (within === "subagent:parent") parsed.spawnedBy = unescapeCaseless(segments.splice(1, 2)[1] ?? "");
  const tail = (word === "cron" ? CRON_TAIL : CHAT_TAIL).exec(segments.slice(at + 1).join(":"));
  if (!tail) return parsed;
  const [, id = "", suffix, suffixId = "", heartbeat] = tail;

  if (suffix) parsed[suffix as "thread" | "topic" | "run"] = unescapeSegment(suffixId);
  parsed.heartbeat = heartbeat !== undefined;
  const last = heartbeat ?? (suffix && `:${suffix}:${suffixId}`);
  if (last) parsed.parentKey = key.slice(0, -last.length);
  if (at < 0 && (parsed.agentId === undefined || id.includes(":"))) return parsed;

  parsed.kind = word === "dm" ? "direct" : (word as KeyKind);
  parsed.id = parsed.spawnedBy === undefined ? unescapeSegment(id) : unescapeCaseless(id);
  parsed.probe = word === "explicit" && id.startsWith("model-run-");
  // A linked person's key has an account, and nothing in the channel's place.
  const channel = at > 0 && unescapeSegment(segments[0] ?? "");
  if (channel) parsed.channel = channel;
  if (at > 1) parsed.account = unescapeSegment(segments[1] ?? "");
  return parsed;
}
