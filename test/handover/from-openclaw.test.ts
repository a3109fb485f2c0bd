import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { image } from "../support/harness.js";
import { answer, assistant, message, textsOf, useOpenClaw, user } from "./support.js";

const folder = useOpenClaw();
const main = { main: true } as const;
const KEY = "agent:main:main";

const twoTurns = [user("q0"), assistant("a0"), user("q1"), assistant("a1")];
const toolRound = [
  answer([{ type: "toolCall", id: "call1", name: "read", arguments: { path: "a.txt" } }], "toolUse"),
  message({
    role: "toolResult",
    toolCallId: "call1",
    toolName: "read",
    content: [{ type: "text", text: "r" }],
    isError: false,
    details: { bytes: 1 },
  }),
];
const compaction = (summary: string, firstKept: unknown) => ["appendCompaction", summary, firstKept, 100];
const summary = (text: string) => expect.stringContaining(`<summary>\n${text}\n</summary>`);

describe("a transcript that OpenClaw wrote", () => {
  test.each([
    ["tool calls", [user("q"), ...toolRound, assistant("a")], ["q", "", "r", "a"]],
    ["an image", [user([{ type: "text", text: "q" }, image(8)]), assistant("a")], ["q", "a"]],
    ["a compaction", [...twoTurns, compaction("S", { idOf: 2 })], [summary("S"), "q1", "a1"]],
    [
      "a compaction that reaches back past another",
      [...twoTurns, compaction("S", { idOf: 2 }), user("q2"), assistant("a2"), compaction("T", { idOf: 2 })],
      [summary("T"), "q1", "a1", "q2", "a2"],
    ],
    ["a compaction that keeps nothing", [...twoTurns, compaction("S", "gone")], [summary("S")]],
    ["a branch", [...twoTurns, ["branch", { idOf: 1 }], user("b"), assistant("c")], ["q0", "a0", "b", "c"]],
    ["a branch summary", [...twoTurns, ["branchWithSummary", { idOf: 1 }, "B"]], ["q0", "a0", summary("B")]],
    ["a second root", [...twoTurns, ["resetLeaf"], user("b"), assistant("c")], ["b", "c"]],
    [
      "custom entries, labels and settings",
      [
        ...twoTurns,
        ["appendCustomEntry", "plugin", { count: 1 }],
        ["appendCustomMessageEntry", "plugin", "note", false],
        ["appendLabelChange", { idOf: 0 }, "start"],
        ["appendModelChange", "test", "model"],
        ["appendThinkingLevelChange", "high"],
        ["appendSessionInfo", "A name"],
      ],
      ["q0", "a0", "q1", "a1", "note"],
    ],
  ])("with %s gives the same context here, and goes on on both sides", async (_, steps, texts) => {
    const { theirs, expectRoundTrip } = folder();
    await theirs("create", KEY, steps);
    expect(await expectRoundTrip(main, KEY)).toEqual(texts);
  });

  test("with a side entry keeps it out of the context", async () => {
    const { theirs, expectRoundTrip } = folder();
    await theirs("create", KEY, twoTurns);
    const { sessionFile } = await theirs("row", KEY);
    await theirs("aside", KEY, assistant("Aside.")[1]);
    expect(readFileSync(sessionFile, "utf8")).toMatch(/Aside\..*\n.*"type":"leaf"/);
    expect(await expectRoundTrip(main, KEY)).toEqual(["q0", "a0", "q1", "a1"]);
  });

  test("is not changed by reading, and only added to by a turn", async () => {
    const { dir, theirs, ours } = folder();
    const [first] = await theirs("create", KEY, [...twoTurns, ["appendLabelChange", { idOf: 0 }, "start"]]);
    const files = () => readdirSync(dir).map((name) => [name, readFileSync(join(dir, name), "utf8")]);
    const before = files();
    await ours(({ contextOf }) => contextOf(main));
    expect(files()).toEqual(before);

    const { sessionFile } = await theirs("row", KEY);
    const text = readFileSync(sessionFile, "utf8");
    await ours(({ send }) => send(main));
    expect(readFileSync(sessionFile, "utf8").slice(0, text.length)).toBe(text);
    expect(await theirs("play", KEY, [["getLabel", first]])).toEqual(["start"]);
  });

  test("can be compacted here, and OpenClaw's summary goes into the new one", async () => {
    const { theirs, ours, expectRoundTrip } = folder();
    await theirs("create", KEY, [...twoTurns, compaction("Their summary.", { idOf: 2 })]);
    await ours(async ({ sessions, summariser }) => {
      await sessions.open(main).compact();
      expect(textsOf(summariser.requests[0].messages).join()).toContain("Their summary.");
    });
    expect(await expectRoundTrip(main, KEY)).toEqual([expect.stringContaining("A good summary.")]);
  });

  test("words a shell command differently here", async () => {
    const { theirs, contexts } = folder();
    const run = { role: "bashExecution", command: "pwd", output: "/srv", cancelled: false, truncated: false };
    await theirs("create", KEY, [...twoTurns, message(run), message({ ...run, excludeFromContext: true })]);
    const { here, there } = await contexts(main, KEY);
    expect(textsOf(here).slice(4)).toEqual(["I ran a shell command: pwd\nIts output:\n/srv"]);
    expect(textsOf(there).slice(4)).toEqual([expect.stringMatching(/pwd.*\/srv/s)]);
  });
});

test("a row's delivery target and unknown fields outlast a heartbeat here, and a message moves the target", async () => {
  const { theirs, ours } = folder({}, { dmScope: "main" });
  await theirs("create", KEY, twoTurns);
  await theirs("route", KEY, { channel: "slack", to: "user:U2", accountId: "work", threadId: "17.5" });
  const kept = { queueMode: "collect", pluginExtensions: { mine: { state: { count: 1 } } } };
  const { deliveryContext, route } = await theirs("patch", KEY, kept);
  await ours(({ send }) => send(main, "Anything new?", { source: "heartbeat" }));
  expect(await theirs("row", KEY)).toMatchObject({ ...kept, deliveryContext, route, lastThreadId: "17.5" });

  await ours(({ send }) => send({ channel: "telegram", peer: "42" }));
  const row = await theirs("row", KEY);
  expect(row).toMatchObject({ ...kept, lastChannel: "telegram", lastTo: "42" });
  expect(row.deliveryContext).toEqual({ channel: "telegram", to: "42" });
});

test("a write waits while OpenClaw holds the transcript's lock", async () => {
  const { theirs, ours, expectRoundTrip } = folder();
  await theirs("create", KEY, twoTurns);
  await theirs("lock", KEY);
  const impatient = { config: { session: { reset: { mode: "off" }, writeLock: { acquireTimeoutMs: 100 } } } };
  await ours(({ send }) => expect(send(main, "Refused.")).rejects.toMatchObject({ code: "SESSION_BUSY" }), impatient);

  const waiting = ours(({ send }) => send(main, "Waited."));
  await theirs("play", KEY, [user("q2"), assistant("a2")]);
  await theirs("unlock");
  await waiting;
  expect(await expectRoundTrip(main, KEY)).toEqual(["q0", "a0", "q1", "a1", "q2", "a2", "Waited.", "OK."]);
});
