import { createSessionManager, memoryStorage, textOf } from "threadkeep";
import { scriptedLlm, toolCall } from "threadkeep/testing";
import { describe, expect, test } from "vitest";

const model = { id: "anthropic/claude-sonnet-4-6", contextWindow: 200_000 };
const managerOf = (storage = memoryStorage()) => createSessionManager({ storage, model, llm: "offline" });
const text = (text) => ({ type: "text", text });
const said = (...content) => ({ role: "assistant", content });
const paused = (words) => ({ ...said(text(words)), rawStopReason: "pause_turn" });
const parts = (name) => [paused(`${name}1`), paused(`${name}2`), said(text(`${name}3`))];
const answering = (answers) => (session) => session.step(scriptedLlm(answers));
const shown = async (session, options = {}) => (await session.messages(options)).map(({ message }) => textOf(message));

async function answered(answers = parts("part")) {
  const sessions = managerOf();
  const { entryIds } = await sessions.turn("k", "Q", answering(answers));
  return { sessions, entryIds, session: await sessions.open("k") };
}

describe("after a resume has failed", () => {
  async function restarted() {
    const storage = memoryStorage();
    const left = parts("part").slice(0, 2);
    const llm = async () => left.shift() ?? Promise.reject(new Error("Down"));
    await expect(managerOf(storage).turn("k", "Q", (session) => session.step(llm))).rejects.toThrow("Down");
    return managerOf(storage);
  }

  test.each([null, "Q"])("a turn with input %j sends the whole answer", async (input) => {
    const sent = [];
    await (await restarted()).turn("k", input, answering(["end"]), { send: ({ text }) => void sent.push(text) });
    expect(sent).toEqual(["part1\npart2\nend"]);
  });

  test("another question gets only its own answer", async () => {
    expect((await (await restarted()).turn("k", "Other", answering(["end"]))).text).toBe("end");
  });

  test.each([
    ["a retraction", (session, [, answer]) => session.retract(answer.id)],
    ["a branch", (session, [question]) => session.branch(question.id)],
    ["a new message", (session) => session.append({ role: "user", content: "Other" })],
  ])("%s in the turn leaves the parts behind", async (_, leave) => {
    const result = await (await restarted()).turn("k", null, async (session) => {
      await leave(session, await session.messages());
      await session.record(said(text("end")));
    });
    expect(result.text).toBe("end");
  });
});

describe("a resumed answer", () => {
  test("is one message on every page, also behind a summary", async () => {
    const { sessions, session, entryIds } = await answered();
    expect(await shown(session, { limit: 1 })).toEqual(["part1\npart2\npart3"]);
    await sessions.turn("k", "Next", answering(["Fine"]));
    await session.compact({ keepRecent: false });
    expect(await shown(session)).toEqual(["Q", "part1\npart2\npart3", "Next", "Fine"]);
    expect(await shown(session, { before: entryIds[3], limit: 1 })).toEqual(["Q"]);
  });

  test.each([1, 2, 3])("is retracted whole by part %i, in a fork too", async (at) => {
    const { sessions, session, entryIds } = await answered();
    await session.fork("f");
    await session.retract(entryIds[at]);
    for (const key of ["k", "f"]) {
      const llm = scriptedLlm(["Fine"]);
      await sessions.turn(key, "Next", (turn) => turn.step(llm));
      expect(JSON.stringify(llm.requests[0].messages)).not.toMatch(/part\d/);
      expect(await shown(await sessions.open(key))).toEqual(["Q", "Next", "Fine"]);
    }
  });

  test("takes the results of its calls with it", async () => {
    const { session, entryIds } = await answered([paused("part1"), said(toolCall("read", {}, "a"))]);
    await session.append({ role: "toolResult", toolCallId: "a", content: "Read" });
    await session.retract(entryIds[1]);
    expect(await shown(session)).toEqual(["Q"]);
  });

  test.each([1, 2, 3])("is replaced whole by part %i, and stays as one version", async (at) => {
    const { sessions, session, entryIds } = await answered();
    const fresh = await sessions.turn("k", null, answering(parts("new")), { replace: entryIds[at] });
    expect(await shown(session)).toEqual(["Q", "new1\nnew2\nnew3"]);
    expect((await session.messages())[1].versions).toEqual([entryIds[3], fresh.entryIds.at(-1)]);
    await session.branch(entryIds[3]);
    expect(await shown(session)).toEqual(["Q", "part1\npart2\npart3"]);
  });

  test("is withdrawn whole and asked for again if it was provisional", async () => {
    const sessions = managerOf();
    const failing = sessions.turn("k", "Q", async (session) => {
      await answering([paused("part1"), { ...said(text("part2")), provisional: true }])(session);
      throw new Error("Down");
    });
    await expect(failing).rejects.toThrow("Down");
    expect((await sessions.turn("k", null, answering(["end"]))).text).toBe("end");
  });
});

test.each([
  ["the API", { type: "compaction", content: "secret" }],
  ["the AI SDK", { ...text("secret"), providerOptions: { anthropic: { type: "compaction" } } }],
  ["LangChain", { type: "non_standard", value: { type: "compaction", content: "secret" } }],
  ["OpenAI", { type: "compaction", encrypted_content: "secret" }],
])("a compaction block in the shape of %s is not shown", async (_, block) => {
  const { session, entryIds } = await answered([said(block, text("Fine"))]);
  await session.append({ ...said(block), rawStopReason: "compaction" });
  const [messages, recalled] = [await session.messages(), await session.recall(entryIds[1])];
  expect(JSON.stringify([messages, recalled])).not.toContain("secret");
  expect([await shown(session), recalled.text]).toEqual([["Q", "Fine"], "Fine"]);
  expect(await session.search("secret")).toEqual([]);
});
