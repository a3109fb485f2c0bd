import { clocksOf, findExpiry, resetPolicyOfRow } from "../../routing/reset-policy.js";
import { inheritsOwner, ownerOf, parentOf } from "../../store/owner.js";
import { isGroupChat, parseSessionKey } from "../../store/parse-key.js";
import { resetTimesOf } from "../../store/reset-times.js";
import type { SessionEntry } from "../../store/session-entry.js";
import { TAG } from "../../store/tags.js";
import type { Runtime } from "../core/runtime.js";
import type { Chat } from "./note-walls.js";

/** Each costs a look at its index on every turn that recalls. */
const MOST_CHATS = 50;

export interface OtherChat extends Chat {
  row: SessionEntry;
  /** What is older was copied from its parent, and is found there or, behind a wall, not at all. */
  since: number;
}

/** With the scope `owner`, the most recently used other conversations of the one person who has this one. */
export async function otherChatsOf(runtime: Runtime, { key, row }: Chat): Promise<OtherChat[]> {
  const { config, storage, conversations } = runtime;
  if (config.recall.scope !== "owner") return [];
  const owner = ownerOf(key, row ?? {}, conversations.env.isLinked);
  if (owner === undefined || (await isShared(runtime, { key, row }))) return [];
  const rows = await storage.findRows({ tags: [TAG.owner(owner)], limit: MOST_CHATS + 1 });
  const chats: OtherChat[] = [];
  for (const [other, its] of rows.filter(([other]) => other !== key).slice(0, MOST_CHATS)) {
    if (ownerOf(other, its, conversations.env.isLinked) !== owner) continue;
    if (isDueAtWall(runtime, other, its) || (await isShared(runtime, { key: other, row: its }))) continue;
    const isChild = its.forkedFromParent || parentOf(its) !== undefined;
    chats.push({ key: other, row: its, since: isChild ? resetTimesOf(its).since : 0 });
  }
  return chats;
}

/** A session that has expired is reset only by its next message, which may never come. */
function isDueAtWall({ config, now }: Runtime, key: string, row: SessionEntry): boolean {
  const policy = resetPolicyOfRow(config.session, key, row.deliveryContext?.channel, row);
  const expiry = findExpiry(policy, clocksOf(row, now()), now());
  return expiry !== undefined && !config.recall.acrossResets.includes(expiry.reason);
}

/** Whether several people may read a chat or what it was spawned from. An `owner` on its row does not change that. */
async function isShared({ storage }: Runtime, chat: Chat): Promise<boolean> {
  const visited = new Set<string>();
  for (let { key, row } = chat; !visited.has(key); row = await storage.getRow(key)) {
    visited.add(key);
    const { kind, spawnedBy, parentKey } = parseSessionKey(key);
    if (kind === "main" || key === "global" || isGroupChat(kind) || isGroupChat(row?.chatType ?? "direct")) return true;
    const parent = inheritsOwner(key) ? (spawnedBy ?? parentOf(row) ?? parentKey) : undefined;
    if (parent === undefined) return false;
    key = parent;
  }
  return true;
}
