import { type Entry, liveBranch, type Session } from "../../index.js";
import type { MessageEntry } from "../../transcript/entry.js";
import { retractionOf } from "../../transcript/own-entries.js";

/** The active branch, newest first. Unlike `messages`, it has silent answers, system events, stops and parent ids. */
export async function* entriesBack(session: Session): AsyncGenerator<Entry> {
  const limit = 16;
  let page = await session.history({ limit });
  let wanted: string | null | undefined = liveBranch(page).at(-1)?.id;
  while (wanted && page[0]) {
    for (const entry of page.toReversed()) {
      if (entry.id !== wanted) continue;
      yield entry;
      wanted = entry.parentId;
    }
    page = wanted ? await session.history({ limit: limit * 4, before: page[0].id }) : [];
  }
}

/** The messages among those entries, each with whether a later entry has retracted it. */
export async function* messagesBack(session: Session): AsyncGenerator<{ entry: MessageEntry; isRetracted: boolean }> {
  const retracted = new Set<string>();
  for await (const entry of entriesBack(session)) {
    for (const id of retractionOf(entry)?.ids ?? []) retracted.add(id);
    if (entry.type === "message") yield { entry, isRetracted: retracted.has(entry.id) };
  }
}
