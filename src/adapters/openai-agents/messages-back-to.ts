import { type Entry, liveBranch, type MessageEntry, type Session } from "../../index.js";

/** The active branch's messages, summarised or not, back to the last that `wanted` accepts. `undefined` if none does. */
export async function messagesBackTo(
  session: Session,
  wanted: (entry: MessageEntry) => boolean,
): Promise<[MessageEntry, ...MessageEntry[]] | undefined> {
  for (let limit = 64; ; limit *= 4) {
    const entries = await session.history({ limit });
    const unvisited = new Map<unknown, Entry>(entries.map((entry) => [entry.id, entry]));
    const later: MessageEntry[] = [];
    for (let entry = liveBranch(entries).at(-1); entry; entry = unvisited.get(entry.parentId)) {
      unvisited.delete(entry.id);
      if (entry.type !== "message") continue;
      if (wanted(entry)) return [entry, ...later.reverse()];
      later.push(entry);
    }
    if (entries.length < limit) return undefined;
  }
}
