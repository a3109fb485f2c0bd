import fc from "fast-check";
import { type Entry, type MessageInput, type Target, type TurnOptions, textOf } from "threadkeep";
import { scriptedLlm, toolCall, toolCallAnswer } from "threadkeep/testing";
import { expect, test } from "vitest";
import { buildView, extendView } from "../src/context/view.js";
import { filler, type HarnessOptions, harness, image, textIn, toolRound } from "./support/harness.js";

function scene(options?: HarnessOptions) {
  const made = harness(options);
  const beat = (answer = "HEARTBEAT_OK", more: TurnOptions = {}, target: Target = "chat") =>
    made.sessions.turn(target, "Poll.", (session) => session.step(scriptedLlm([answer])), {
      source: "heartbeat",
      ...more,
    });
  return { ...made, beat, context: async () => (await made.session.context()).messages.map(textOf) };
}

test("HEARTBEAT_OK is silent in a heartbeat alone: in results, duplicates and messages", async () => {
  const { beat, session } = scene();
  expect(await beat("HEARTBEAT_OK", { source: "cron" })).toMatchObject({ kind: "reply" });
  expect(await beat("HEARTBEAT_OK", { messageId: "1" })).toMatchObject({ kind: "silent", deliver: false });
  expect(await beat("unused", { messageId: "1" })).toMatchObject({ kind: "duplicate", text: "" });
  await beat("NO_REPLY (read the private inbox)");
  for (const limit of [1, 9])
    expect((await session.messages({ limit })).map(({ message }) => message)).toMatchObject([
      { content: [{ text: "HEARTBEAT_OK" }] },
    ]);
});

test("talk that is overheard during a heartbeat does not make its HEARTBEAT_OK an answer", async () => {
  const { sessions, session } = scene();
  const work = async (turn) => {
    await turn.append(toolRound("Fine."));
    await sessions.receive("chat", "Nice weather.", { answer: false });
    await turn.step(scriptedLlm(["HEARTBEAT_OK"]));
  };
  expect(await sessions.turn("chat", "Poll.", work, { source: "heartbeat" })).toMatchObject({ kind: "silent" });
  const seen = JSON.stringify(await session.messages());
  expect(seen).toContain("Nice weather.");
  expect(seen).not.toContain("HEARTBEAT_OK");
});

test("HEARTBEAT_OK is not sent after its turn has failed", async () => {
  const { sessions } = scene();
  const sent: unknown[] = [];
  const send = (result: unknown) => void sent.push(result);
  const work = (session) => session.step(scriptedLlm(["HEARTBEAT_OK"])).then(() => Promise.reject(new Error("Down.")));
  await expect(sessions.turn("chat", "Poll.", work, { source: "heartbeat", send })).rejects.toThrow("Down.");
  await sessions.turn("chat", null, () => {}, { send });
  expect(sent).toEqual([]);
});

test("a silent heartbeat leaves the request and its size as they were, and stays on disk", async () => {
  const { say, beat, session, sent } = scene();
  await say("Hello.");
  const before = await session.context();
  await beat();
  expect(await session.context()).toEqual(before);
  await beat();
  await say("Again.");
  expect(textIn(sent[1])).toBe("Hello.\nOK.\nAgain.");
  expect(await session.history()).toHaveLength(8);
});

test("a background turn that speaks or calls a tool stays, and so does a user's silent one", async () => {
  const { beat, sessions, context } = scene();
  await beat("The disk is full.");
  await beat("NO_REPLY", { source: "user" });
  const withTool = (session) => session.append([...toolRound("Fine."), { role: "assistant", content: "NO_REPLY" }]);
  await sessions.turn("chat", "Poll.", withTool, { source: "heartbeat" });
  expect(await context()).toHaveLength(8);
});

test("no summary holds a silent heartbeat, and its id is known after one", async () => {
  const { say, beat, session, summariser, context } = scene({ compaction: { mode: "safeguard" } });
  await beat("NO_REPLY", { messageId: "early" });
  await say(filler(900));
  await beat("NO_REPLY", { messageId: "late" });
  expect(await session.compact()).toMatchObject({ compacted: true });
  expect(textIn(...summariser.requests) + (await context())).not.toContain("Poll.");
  for (const messageId of ["early", "late"]) expect((await beat("unused", { messageId })).kind).toBe("duplicate");
});

test("what waits goes on waiting past a silent heartbeat", async () => {
  const { sessions, session, beat, provider, sent } = scene();
  await sessions.receive("chat", "Anyone there?");
  await beat();
  expect(await sessions.turn("chat", null, (turn) => turn.step(provider))).toMatchObject({ kind: "reply" });
  expect(textIn(sent[0])).toBe("Anyone there?");
  await sessions.turn("chat", "Pay.", (turn) =>
    turn.append(toolCallAnswer({ ...toolCall("pay"), awaitingApproval: true })),
  );
  await beat();
  expect((await session.status()).pendingCalls).toMatchObject([{ name: "pay", awaitingApproval: true }]);
});

const said = (role: string, content: unknown, more = {}) => ({
  type: "message",
  message: { role, content: typeof content === "string" ? [{ type: "text", text: content }] : content, ...more },
});
const poll = said("user", "Poll.", { provenance: { kind: "internal_system", sourceTool: "heartbeat" } });
const runtimeContext = { type: "custom_message", customType: "openclaw.runtime-context", content: "Set up first." };
const request = { model: "test/model", counted: 10, frame: 0, frameHash: "" };
const chain = (drafts: object[]) =>
  drafts.map((draft, at) => ({ id: `e${at}`, parentId: at ? `e${at - 1}` : null, timestamp: "", ...draft }) as Entry);

async function stored(...drafts: object[]) {
  const made = scene();
  const lines = [{ type: "session", version: 3, id: "s" }, ...chain(drafts)].map((line) => JSON.stringify(line));
  await made.storage.writeLog("s.jsonl", lines);
  await made.storage.updateRow("agent:main:chat:chat", () => ({ sessionId: "s", updatedAt: made.clock.now() }));
  return made;
}

test("a count that included silent heartbeats does not size the context", async () => {
  const usage = { input: 5000, output: 2 };
  const answer = { ...said("assistant", "Hi.", { usage }), threadkeep: { request: { ...request, counted: 5000 } } };
  const { session } = await stored(poll, said("assistant", "NO_REPLY"), said("user", "Hello."), answer);
  expect((await session.status()).tokens).toBeLessThan(100);
});

test("OpenClaw's context lasts for its own turn, and its silent heartbeats leave", async () => {
  const beat = [said("user", "[OpenClaw heartbeat poll]"), runtimeContext, said("assistant", "HEARTBEAT_OK")];
  const { context, sessions, provider } = await stored(...beat, said("user", "Hi."), runtimeContext);
  expect(await context()).toEqual(["Hi.", "Set up first."]);
  await sessions.turn("chat", null, (session) => session.step(provider));
  expect(await context()).toEqual(["Hi.", "OK."]);
});

test("a view that is extended equals one that is built afresh", () => {
  const draft = fc.constantFrom<object>(
    poll,
    poll,
    runtimeContext,
    said("custom", "Context.", { customType: runtimeContext.customType }),
    said("user", "Hi."),
    { ...said("user", "Aside."), threadkeep: { interjected: true } },
    said("assistant", "HEARTBEAT_OK"),
    { ...said("assistant", "NO_REPLY"), threadkeep: { request } },
    { ...said("assistant", "Yes."), threadkeep: { request } },
    { ...said("assistant", "Yes."), threadkeep: { request: { ...request, leavesOut: true } } },
    said("assistant", "Ye", { stopReason: "error" }),
    said("assistant", [{ type: "toolCall", id: "c", name: "read", arguments: {} }]),
    said("toolResult", [image(8)], { toolCallId: "c" }),
    { type: "custom", customType: "app.note" },
  );
  fc.assert(
    fc.property(fc.array(fc.tuple(draft, fc.boolean()), { maxLength: 14, size: "max" }), (steps) => {
      const branch = chain(steps.map(([entry]) => entry));
      let view = buildView([]);
      steps.forEach(([, isLookedAt], at) => {
        if (!isLookedAt) return;
        view = extendView(view, branch.slice(0, at + 1));
        expect(view).toEqual(buildView(view.branch));
      });
    }),
    { seed: 3, numRuns: 1500 },
  );
});

test.each([
  [{ main: true }, 3, false],
  [{ main: true }, 4, true],
  ["chat", 9, false],
])("in %j, a picture after %i more turns of its user is removed: %s", async (target, turns, isRemoved) => {
  const { sessions, beat, provider, sent } = scene({ window: 100_000 });
  const say = (input: string | MessageInput) =>
    sessions.turn(target as Target, input, (session) => session.step(provider));
  await say({ role: "user", content: [image(8)] } as MessageInput);
  for (let turn = 0; turn < turns; turn++) {
    for (const answer of ["NO_REPLY", "It rains."]) await beat(answer, {}, target as Target);
    await say("And?");
  }
  expect(textIn(...sent.slice(-1)).includes("removed")).toBe(isRemoved);
});

test("a host's own entries are stored in order, and the model never sees them", async () => {
  const { session, say, sent } = scene();
  const note = { type: "custom", customType: "app.rating", data: { stars: 5 } } as const;
  const ids = await session.append([{ role: "user", content: "Hi." }, note, { role: "assistant", content: "Hello." }]);
  expect((await session.history())[1]).toMatchObject({ ...note, id: ids[1] });
  await say("More.");
  expect(textIn(sent[0])).toBe("Hi.\nHello.\nMore.");
  for (const bad of [{ customType: "threadkeep.edit" }, { customType: "" }, { data: 1n }, { parentId: null }])
    await expect(session.append([note, { ...note, ...bad }])).rejects.toMatchObject({ code: "INVALID_ARGUMENT" });
  expect(await session.history()).toHaveLength(5);
});
