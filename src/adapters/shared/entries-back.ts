import { type Entry, liveBranch, type Session } from "../../index.js";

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
