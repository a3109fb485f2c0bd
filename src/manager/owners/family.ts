import { accountBehind } from "../../routing/account.js";
import { routeFields } from "../../routing/route-fields.js";
import { logsFound, originOfLog, rowsFound } from "../../storage/traces.js";
import { escapeId } from "../../store/key-segment.js";
import type { LogOrigin } from "../../store/log-origin.js";
import { inheritsOwner, ownerOf, textOrNone } from "../../store/owner.js";
import { parseSessionKey } from "../../store/parse-key.js";
import type { SessionEntry } from "../../store/session-entry.js";
import { TAG } from "../../store/tags.js";
import { liveNameOf } from "../../transcript/log-name.js";
import type { Runtime } from "../core/runtime.js";
import { storedKeyOf } from "../core/stored-key.js";
import { keysWithNotes } from "./notes.js";
import { logsOf, type Member } from "./own-logs.js";
import type { CheckedSubject } from "./subject.js";

/** Finds the conversations that came from a subject. Each follows its children, which are found only through it. */
export class Family {
  /** The keys whose rows have been found so far. */
  readonly keys = new Set<string>();
  private readonly visited = new Set<string>();

  constructor(
    private readonly runtime: Runtime,
    private readonly signal: AbortSignal | undefined,
    /** Called for a key that is the subject's, before its children are looked for. */
    private readonly onFound: (key: string) => Promise<void> = async () => {},
  ) {}

  async *of(subject: CheckedSubject): AsyncGenerator<Member, void> {
    const { storage, conversations, addressOf } = this.runtime;
    if ("address" in subject) {
      const { address } = subject;
      const key = await storedKeyOf(storage, address);
      const row = await storage.getRow(key);
      const owner = ownerOf(key, row ?? routeFields(address), conversations.env.isLinked);
      return yield* this.visit({ key, owner, isWhole: true });
    }
    const { owner } = subject;
    const tag = TAG.owner(owner);
    for await (const [key] of rowsFound(storage, { tags: [tag] })) yield* this.visit({ key, owner, isWhole: true });
    for await (const name of logsFound(storage, { tag }))
      yield* this.visitKeyOf(await originOfLog(storage, name), owner);
    const others = await keysWithNotes(this.runtime, owner);
    // What was stored before rows had owners does not show that its key is a linked name.
    if (conversations.env.isLinked(owner))
      others.push(`agent:${addressOf({ main: true }).key.split(":")[1]}:direct:${escapeId(owner)}`);
    for (const key of others) {
      const row = await storage.getRow(key);
      if (!row || ownerOf(key, row, conversations.env.isLinked) === owner)
        yield* this.visit({ key, owner, isWhole: true });
    }
  }

  /** A key that has a row which was not found has passed to someone else, and only its old logs are the subject's. */
  private async *visitKeyOf({ key }: LogOrigin, owner: string | undefined): AsyncGenerator<Member, void> {
    if (key === undefined || this.visited.has(key)) return;
    const row = await this.runtime.storage.getRow(key);
    const isWhole = !row || (owner !== undefined && ownerOf(key, row) === owner);
    yield* this.visit({ key, owner, isWhole });
  }

  private async *visit(member: Member): AsyncGenerator<Member, void> {
    const { storage } = this.runtime;
    const { key, owner, isWhole } = member;
    this.signal?.throwIfAborted();
    if (this.visited.has(key)) return;
    this.visited.add(key);
    if (isWhole) {
      this.keys.add(key);
      await this.onFound(key);
      const row = await storage.getRow(key);
      const tag = TAG.parent(key);
      for await (const [child, its] of rowsFound(storage, { tags: [tag] }))
        if (belongs(child, its, member, row)) yield* this.visit({ key: child, owner, isWhole });
      // A fork from before headers named the parent's key shows only which transcript it was copied from.
      const copied = new Set((await logsOf(storage, member, row, this.keys)).map(liveNameOf));
      for (const one of [tag, ...[...copied].map(TAG.copyOf)])
        for await (const name of logsFound(storage, { tag: one })) {
          const origin = await originOfLog(storage, name);
          const isOthers = origin.statesOwner && origin.owner !== owner;
          if (origin.key !== undefined && !isOthers && belongs(origin.key, undefined, member, undefined))
            yield* this.visitKeyOf(origin, owner);
        }
    }
    yield member;
  }
}

/** A fork into a group, the main chat or someone else's chat is theirs from then on. */
function belongs(
  key: string,
  row: SessionEntry | undefined,
  parent: Member,
  parentRow: SessionEntry | undefined,
): boolean {
  const stated = textOrNone(row?.owner);
  const { parentKey, spawnedBy } = parseSessionKey(key);
  if (stated !== undefined && stated === parent.owner) return true;
  if (parentKey === parent.key) {
    const isAddressed = row?.deliveryContext !== undefined && parentRow !== undefined;
    return !isAddressed || accountBehind(key, row) === accountBehind(parent.key, parentRow) || isShared(key);
  }
  if (stated !== undefined) return false;
  const own = ownerOf(key, inheritsOwner(key) ? {} : row);
  return spawnedBy === parent.key || (own === undefined ? inheritsOwner(key) : own === parent.owner);
}

/** All accounts use a key that names no channel. */
const isShared = (key: string): boolean => parseSessionKey(key).channel === undefined;
