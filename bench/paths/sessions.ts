import { createSessionManager } from "threadkeep";
import { textAnswer } from "threadkeep/testing";
import { model, writeSessions } from "./data.js";
import { check, inTempDir, median, type Path, timed } from "./timing.js";

const TWO_MONTHS = 60 * 86_400_000;

export const manySessions: Path = {
  name: "sessions",
  usual: 5000,
  unit: "sessions",
  run: (size, note) =>
    inTempDir(async (dir) => {
      writeSessions(dir, "agent:main:hook:", size, TWO_MONTHS);
      // In this mode the old sessions stay until the cleanup that is timed.
      const config = { session: { maintenance: { mode: "warn" } } } as const;
      const sessions = createSessionManager({ dir, model, llm: "offline", config, logger: {} });
      const create = (name: string): Promise<unknown> =>
        sessions.turn(name, "Hello", (session) => session.step(async () => textAnswer("Hello.")));
      note("first list", await timed(() => sessions.list()));
      note("later list", await median(3, () => sessions.list()));
      const passed = new Promise((resolve) => sessions.on("maintenance", resolve));
      note("first turn, which starts maintenance", await timed(() => create("first")));
      await passed;
      note("create one more", await median(101, (run) => create(`new-${run}`)));
      note("delete one", await median(21, (run) => sessions.delete(`new-${run}`)));
      const some = (await sessions.list()).filter(({ key }) => key.includes(":hook:")).slice(0, size / 10);
      note("delete a tenth at once", await timed(() => Promise.all(some.map(({ key }) => sessions.delete({ key })))));
      note("cleanup, dry run", await timed(() => sessions.cleanup({ dryRun: true })));
      const cleanUp = async (): Promise<void> =>
        check(
          (await sessions.cleanup({ enforce: true })).archived.length === size - some.length,
          "every old session to go",
        );
      note("cleanup of the rest", await timed(cleanUp));
      await sessions.close();
    }),
};
