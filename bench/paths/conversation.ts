import { join } from "node:path";
import type { SessionManager } from "threadkeep";
import { textAnswer } from "threadkeep/testing";
import { managersOn, type Place } from "../scale/place.js";
import { prose, turns } from "./data.js";
import { hasPostgres, withServer } from "./postgres.js";
import { check, inTempDir, median, type Note, type Path, timed } from "./timing.js";

const RUNS = 7;
const OWNER = "ann";
const CHAT = { owner: OWNER, chat: "long" };

/** The SDK takes seconds to load, which a run of other paths should not pay. */
async function webChat(sessions: SessionManager): Promise<(run: number) => Promise<void>> {
  const [{ simulateReadableStream }, { MockLanguageModelV4 }, { chatResponse }] = await Promise.all([
    import("ai"),
    import("ai/test"),
    import("threadkeep/ai-sdk"),
  ]);
  const usage = {
    inputTokens: { total: undefined, noCache: undefined, cacheRead: undefined, cacheWrite: undefined },
    outputTokens: { total: undefined, text: undefined, reasoning: undefined },
  };
  const model = new MockLanguageModelV4({
    doStream: async () => ({
      stream: simulateReadableStream({
        initialDelayInMs: null,
        chunkDelayInMs: null,
        chunks: [
          { type: "text-start", id: "1" },
          { type: "text-delta", id: "1", delta: "Done." },
          { type: "text-end", id: "1" },
          { type: "finish", finishReason: { unified: "stop", raw: "stop" }, usage },
        ],
      }),
    }),
  });
  return async (run) => {
    const messages = [{ id: `web-${run}`, role: "user", parts: [{ type: "text", text: "And then?" }] }];
    const response = await chatResponse(sessions, CHAT, { messages }, { model });
    check((await response.text()).includes("Done."), "a streamed answer");
  };
}

async function timeCalls(place: Place, size: number, note: Note): Promise<void> {
  const sessions = managersOn(place)();
  const session = sessions.open(CHAT);
  const time = async (label: string, work: (run: number) => unknown): Promise<void> =>
    note(label, await median(RUNS, work));
  const answer = async (input: string | null, options: { messageId?: string; replace?: string }): Promise<void> => {
    const { kind } = await sessions.turn(CHAT, input, (own) => own.step(async () => textAnswer(prose(400))), options);
    check(kind === "reply", "a reply");
  };
  await session.append(turns(size / 4));
  await answer("Hello", { messageId: "edit-0" });

  await time("replace", (run) => answer(prose(200), { messageId: `edit-${run + 1}`, replace: `edit-${run}` }));
  const receive = (id: string): Promise<unknown> => sessions.receive(CHAT, prose(200), { messageId: id });
  await time("receive", (run) => receive(`early-${run}`));
  await time("receive, and a turn without input", (run) => receive(`late-${run}`).then(() => answer(null, {})));
  await time("a turn without input, with nothing waiting", async () =>
    check((await sessions.turn(CHAT, null, () => {})).kind === "idle", "an idle turn"),
  );
  await time("chatResponse", await webChat(sessions));
  await time("messages, the last 50", async () => check((await session.messages({ limit: 50 })).length === 50, "50"));
  await time("usage", () => session.usage());
  const search = async (run: number): Promise<void> => check((await session.search(`TK-${run}`)).length > 0, "a hit");
  note("first search", await timed(() => search(0)));
  await time("later search", search);
  await time("retract", (run) => session.retract(`late-${run}`));
  await time("export", async () => {
    let length = 0;
    for await (const piece of sessions.export({ owner: OWNER })) length += piece.length;
    check(length > size * 1000, "every message");
  });
  note("erase", await timed(() => sessions.erase({ owner: OWNER })));
  check((await sessions.list()).length === 0, "nothing to be left");
  await sessions.close();
}

function on(storage: Place["storage"], withPlace: (work: (at: string) => Promise<void>) => Promise<void>): Path {
  return {
    name: `conversation on ${storage}`,
    usual: 200,
    unit: "messages",
    run: (size, note) => withPlace((at) => timeCalls({ storage, at }, size, note)),
  };
}

export const conversations: Path[] = [
  on("files", inTempDir),
  on("sqlite", (work) => inTempDir((dir) => work(join(dir, "sessions.db")))),
];
if (hasPostgres)
  conversations.push(on("postgres", (work) => withServer((host) => work(`postgres://bench@/postgres?host=${host}`))));
