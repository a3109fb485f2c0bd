import { existsSync } from "node:fs";
import { join } from "node:path";
import { type AssistantMessage, type ModelMessage, textOf } from "threadkeep";
import { textAnswer } from "threadkeep/testing";
import { describe, expect, test } from "vitest";
import { exchanges, filler, type HarnessOptions, harness, image, textIn, toolRound } from "../support/harness.js";
import { tempDir } from "../support/temp-dir.js";

const NO_SUMMARIES = [
  "I'm sorry, but I can't help with that.",
  "I’m unable to summarize this conversation.",
  "Lo siento, pero no puedo ayudar con eso.",
  "Je suis désolé, mais je ne peux pas vous aider.",
  "Es tut mir leid, aber dabei kann ich nicht helfen.",
  "Извините, я не могу с этим помочь.",
  "抱歉，我无法协助处理该请求。",
  "申し訳ありませんが、お手伝いできません。",
  "<think>Is this allowed?</think>I cannot assist with that.",
  "NO_REPLY",
  "<think>First I should",
  "...",
];
const STOPPED: AssistantMessage[] = [
  { ...textAnswer("## Goal\nBegun"), rawStopReason: "refusal" },
  { ...textAnswer("## Goal\nBegun"), rawStopReason: "SAFETY" },
  { ...textAnswer("## Goal\nBegun"), stopReason: "length" },
];

async function talked(options: HarnessOptions) {
  const kit = harness(options);
  return { ...kit, ids: await kit.session.append(exchanges(3, 20)) };
}

describe.each([...NO_SUMMARIES, ...STOPPED])("%j", (answer) => {
  test("is no summary of a history or of a branch", async () => {
    const { session, ids } = await talked({ summarise: () => answer });
    await expect(session.compact()).rejects.toMatchObject({ code: "COMPACTION_FAILED" });
    await expect(session.branch(ids[1], { summary: true })).rejects.toMatchObject({ code: "COMPACTION_FAILED" });
  });

  test("is no memory note", async () => {
    const workspace = tempDir();
    const summarise = ({ purpose = "" }) => (purpose === "memory" ? answer : "Notes.");
    const { session, summariser } = await talked({ workspace, summarise });
    await session.compact();
    expect(summariser.requests[0].purpose).toBe("memory");
    expect(existsSync(join(workspace, "memory"))).toBe(false);
  });
});

test.each(NO_SUMMARIES)("after %j from a hook and a plugin, the built-in summariser takes over", async (text) => {
  const { session, sessions } = await talked({
    compaction: { provider: "own" },
    summarise: () => "## Goal\nBuilt in.",
  });
  sessions.registerCompactionProvider({ id: "own", summarize: () => text });
  sessions.on("session_before_compact", () => ({ summary: text }));
  expect((await session.compact()).summary).toMatch(/^## Goal\nBuilt in\./);
});

test("a refusal of one part is not merged with the others", async () => {
  const { session } = harness({
    summarise: (request) => (textIn(request).includes("<q0>") ? NO_SUMMARIES[0] : "Part."),
  });
  await session.append(exchanges(8, 800));
  expect(await session.compact()).toMatchObject({ provisional: true });
});

test("in safeguard mode, text with none of the headings is asked for again and then fails", async () => {
  const { session, summariser } = await talked({
    compaction: { mode: "safeguard" },
    summarise: () => "Rules are rules.",
  });
  await expect(session.compact()).rejects.toThrow(/none of the headings/);
  expect(summariser.requests).toHaveLength(2);
});

test.each([
  ["<think>Hm.</think>\nNotes.", "Notes."],
  ["Hm, let me see.\n</think>\nNotes.", "Notes."],
  ["[THINK]Hm.[/THINK]Notes.", "Notes."],
  ["I can't eat peanuts, said the user."],
  ["The assistant said \"I'm sorry, but I can't help with that\" about the lock."],
  ["Unfortunately the build cannot be mended today."],
])("%j stands, without any reasoning", async (answer, notes = answer) => {
  const { session } = await talked({ summarise: () => answer });
  expect((await session.compact()).summary).toBe(notes);
});

test("the summariser and a hook are told who spoke and when, and get no thinking", async () => {
  const { session, sessions, summariser } = harness({ config: { session: { reset: { timeZone: "Asia/Tokyo" } } } });
  let given: ModelMessage[] = [];
  sessions.on("session_before_compact", ({ messages }) => {
    given = messages;
  });
  const thinking = { type: "thinking", thinking: "private" };
  await session.append([
    { role: "user", content: "Tomorrow.", speaker: "Ana", timestamp: Date.parse("2031-05-06T20:00Z") },
    { role: "assistant", content: [thinking, { type: "text", text: "<think>private</think>Yes." }] },
  ]);
  await session.compact();
  expect(textIn(...summariser.requests)).toContain("user Wed 2031-05-07 05:00\n[From Ana] Tomorrow.");
  expect(given).toHaveLength(2);
  expect(JSON.stringify([given, summariser.requests])).not.toContain("private");
});

test("the open request keeps its attachments and its speaker through every cut, until it is answered", async () => {
  const { session, sessions, provider, sent } = harness();
  const media = [image(40), { type: "file", data: "JVBERi0=", mimeType: "application/pdf" }];
  const content = [{ type: "text", text: "Copy this." }, ...media];
  await sessions.turn("chat", { role: "user", content, speaker: "Ana" }, async (turn) => {
    for (let cut = 0; cut < 2; cut++) {
      await turn.append(toolRound(filler(50)));
      await turn.compact();
    }
    await turn.step(provider);
  });
  expect(sent[0].messages[0].content.slice(1)).toEqual(media);
  expect(textOf(sent[0].messages[0])).toContain("word for word:\n[From Ana]\nCopy this.");
  await session.compact();
  expect((await session.context()).messages[0].content).toHaveLength(1);
});
