import { type Entry, liveBranch, type MessageEntry, type Session } from "../../index.js";

const isMessage = (entry: Entry): entry is MessageEntry => entry.type === "message";

/** The messages of the live branch, back to the last that `wanted` accepts, or `undefined` if there is none. */
export async function messagesBackTo(
  session: Session,
  wanted: (entry: MessageEntry) => boolean,
): Promise<[MessageEntry, ...MessageEntry[]] | undefined> {
  for (let limit = 64; ; limit *= 4) {
    const entries = await session.history({ limit });
    const branch = liveBranch(entries);
    const start = branch.findLastIndex((entry) => isMessage(entry) && wanted(entry));
    const tail = start < 0 ? [] : branch.slice(start);
    // A parent that lies before this page would be taken for damage, and bridged to another branch.
    const isUnbroken = start >= 0 && tail.slice(1).every(({ parentId }, index) => parentId === tail[index]?.id);
    if (isUnbroken || entries.length < limit) {
      const [first, ...rest] = tail.filter(isMessage);
      return first && [first, ...rest];
    }
  }
}
