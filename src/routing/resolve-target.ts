import { DM_SCOPES } from "../config/values.js";
import { ThreadkeepError } from "../shared/error.js";
import { isObject, type JsonObject } from "../shared/json.js";
import { randomUUID } from "../shared/platform/crypto.js";
import { escapeCaseless, escapeId, escapeName, HEARTBEAT } from "../store/key-segment.js";
import { kindIndex, parseSessionKey } from "../store/parse-key.js";
import { invalidTarget, isGiven, readId, readName, readRoute, withinLimit } from "./read-target.js";
import { routeAddress } from "./route-address.js";
import type { Address, KeyOptions, Target } from "./target.js";

/** The field that decides a target's form, and the others that the form takes. */
const FORMS = {
  channel: ["account", "peer", "peerName", "group", "channelId", "room", "thread", "topic", "to", "label"],
  chat: ["owner"],
  main: [],
  cron: ["run"],
  hook: [],
  subagent: ["parent"],
  acp: [],
  explicit: [],
  key: [],
} satisfies Record<string, string[]>;
type Form = keyof typeof FORMS;

function formOf(target: JsonObject): Form {
  const fields = Object.keys(target).filter((field) => isGiven(target[field]) && field !== "heartbeat");
  const form = fields.find((field): field is Form => Object.hasOwn(FORMS, field));
  if (!form) throw invalidTarget(`it needs one of the fields ${Object.keys(FORMS).join(", ")}`);
  const allowed: string[] = [form, ...FORMS[form]];
  // Passing over a misspelt `thread` or `group` would put two conversations into one session.
  const stray = fields.find((field) => !allowed.includes(field));
  if (stray) throw invalidTarget(`${JSON.stringify(stray)} does not belong here; the fields are ${allowed.join(", ")}`);
  return form;
}

/** Cron and hook keys may stand behind the agent's prefix, and `dm` may stand for `direct`. */
function keyAddress(given: string, agent: string): Address {
  const prefix = given.startsWith(agent) ? agent : "";
  const segments = given.slice(prefix.length).split(":");
  const at = kindIndex(segments);
  const word = segments[at];
  const spell = (kind: string): string => prefix + segments.with(at, kind).join(":");

  let keys = [given];
  if (word === "cron" || word === "hook") keys = [segments.join(":"), agent + segments.join(":")];
  else if (word === "direct" || word === "dm") keys = [spell("direct"), spell("dm")];
  const [key = given, ...others] = keys;
  return { key, parsed: parseSessionKey(key), spellings: others.map((other) => ({ key: other })) };
}

const UUID = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/;

/** A name means something only under its parent. A new UUID needs no parent to be unique. */
function subagentAddress(target: JsonObject, agent: string, options: Required<KeyOptions>): Address {
  const id = target.subagent === true ? randomUUID() : readId(target.subagent, "subagent");
  const alone = keyAddress(`${agent}subagent:${escapeId(id)}`, agent);
  if (!isGiven(target.parent)) return { ...alone, isParentless: !UUID.test(id) };
  const parent = resolveTarget(target.parent, options);
  if (target.subagent === true) return { ...alone, parent };
  const key = `${agent}subagent:parent:${escapeCaseless(parent.key)}:${escapeCaseless(id)}`;
  return { key, parsed: parseSessionKey(key), parent, spellings: [{ key: alone.key, needsScope: true }] };
}

function addressOf(target: JsonObject, options: Required<KeyOptions>): Address {
  const form = formOf(target);
  const agent = `agent:${escapeId(options.agentId)}:`;
  const segment = (field: string): string => escapeId(readId(target[field], field));
  const segmentOrNew = (): string => (target[form] === true ? randomUUID() : segment(form));
  switch (form) {
    case "channel":
      return routeAddress(readRoute(target), options);
    case "chat": {
      // An owner that is `undefined` is a failed sign-in, and must not open the chats that have no owner.
      const owner = "owner" in target ? `owner:${escapeCaseless(readId(target.owner, "owner"))}:` : "";
      const address = keyAddress(`${agent}chat:${owner}${segment("chat")}`, agent);
      const folded = address.key.toLowerCase();
      const spellings = folded === address.key ? [] : [{ key: folded, needsId: true }];
      return { ...address, hostId: address.parsed.id, spellings };
    }
    case "main":
      if (target.main !== true) throw invalidTarget("main must be true");
      return keyAddress(agent + escapeName(options.mainKey), agent);
    case "key":
      if (typeof target.key !== "string" || !/^[^\p{Cc}\p{Cs}]+$/u.test(withinLimit(target.key))) {
        throw invalidTarget("key must be a non-empty string without control characters or lone surrogates");
      }
      return { ...keyAddress(target.key, agent), given: target.key };
    case "cron":
      return keyAddress(`cron:${segment("cron")}${isGiven(target.run) ? `:run:${segment("run")}` : ""}`, agent);
    case "hook":
      return keyAddress(`hook:${segmentOrNew()}`, agent);
    case "subagent":
      return subagentAddress(target, agent, options);
    case "acp":
      return keyAddress(`${agent}acp:${segmentOrNew()}`, agent);
    default:
      return keyAddress(`${agent}${form}:${segment(form)}`, agent);
  }
}

/** A heartbeat session has no route of its own, and forks from nothing. */
function heartbeatOf(address: Address): Address {
  const key = address.key + HEARTBEAT;
  return { key, parsed: parseSessionKey(key), spellings: [], heartbeatOf: address, given: address.given };
}

/** Checks a target and gives its canonical key. A target with `true` for an id gives a new key on every call. */
export function resolveTarget(target: unknown, options: KeyOptions = {}): Address {
  const { agentId = "main", mainKey = "main", dmScope = "per-channel-peer", identityLinks = {} } = options;
  if (!DM_SCOPES.includes(dmScope)) {
    throw new ThreadkeepError("INVALID_ARGUMENT", `dmScope must be one of ${DM_SCOPES.join(", ")}.`);
  }
  const fields = typeof target === "string" ? { chat: target } : target;
  if (!isObject(fields)) throw invalidTarget("expected a conversation id, or an object such as { channel, peer }");
  if (isGiven(fields.heartbeat) && typeof fields.heartbeat !== "boolean") {
    throw invalidTarget("heartbeat must be true or false");
  }
  const names = { agentId: readName(agentId, "agentId"), mainKey: readName(mainKey, "mainKey") };
  const own = addressOf(fields, { ...names, dmScope, identityLinks });
  const address = fields.heartbeat && !own.parsed.heartbeat ? heartbeatOf(own) : own;
  withinLimit(address.key);
  return address;
}

/** The canonical key of a conversation. Throws `INVALID_TARGET`, or `LIMIT_EXCEEDED` above 2,048 characters. */
export function sessionKeyFor(target: Target, options?: KeyOptions): string {
  return resolveTarget(target, options).key;
}
