import { createSessionManager } from "threadkeep";
import { model, turns, writeStore, writeTranscript } from "./data.js";
import { check, inTempDir, median, type Path, timed } from "./timing.js";

export const history: Path = {
  name: "history",
  usual: 5,
  unit: "MB",
  run: (size, note) =>
    inTempDir(async (dir) => {
      const { sessionId, ids } = writeTranscript(dir, turns(size * 180));
      writeStore(dir, [["agent:main:chat:long", sessionId]]);
      const sessions = createSessionManager({ dir, model, llm: "offline" });
      const session = sessions.open("long");
      let page = await session.history();
      const pageBefore = async (id: string | undefined): Promise<void> => {
        page = await session.history({ limit: 100, before: id });
        check(page.length === 100, "a full page");
      };
      note("a page near the start", await timed(() => pageBefore(ids[700])));
      note("the page before it", await median(5, () => pageBefore(page[0]?.id)));
      note("fork", await median(3, (run) => session.fork(`fork-${run}`)));

      const search = async (query: string): Promise<void> => check((await session.search(query)).length > 0, "a hit");
      note("first search", await timed(() => search("TK-17")));
      note("later search, an identifier", await median(3, (run) => search(`TK-2${run}`)));
      note("later search, a question", await median(3, () => search("what is the type of a node in the source file?")));
      note("recall", await median(3, (run) => session.recall(ids[run] ?? "")));
      await sessions.close();
    }),
};
