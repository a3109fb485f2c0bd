import fc from "fast-check";
import { filterSilence, judgeReply, silenceFilter, silenceTransform } from "threadkeep";
import { expect, test } from "vitest";
import { harness } from "./support/harness.js";

function streamed(chunks: Iterable<string>, background = false) {
  const filter = silenceFilter({ background });
  return [...Array.from(chunks, (chunk) => filter.push(chunk)), filter.end()];
}

async function collect(chunks: AsyncIterable<string>) {
  const all: string[] = [];
  for await (const chunk of chunks) all.push(chunk);
  return all;
}

test("stream-leak: no split of the token shows anything", () => {
  for (let cuts = 0; cuts < 128; cuts++) {
    const chunks = [..."NO_REPLY"].map((char, at) => (cuts & (1 << at) ? `${char}|` : char)).join("");
    expect(streamed(chunks.split("|")).join("")).toBe("");
  }
});

test("stream-leak: real text is released as soon as it cannot be the token", () => {
  expect(streamed("No")).toEqual(["", "", "No"]);
  expect(streamed("NOTE")).toEqual(["", "", "NOT", "E", ""]);
});

test.each([
  " no_reply\r\n",
  '"NO_REPLY"',
  "“No_Reply”",
  "**NO_REPLY**",
  "_NO_REPLY_",
  "NO_REPLY.",
  '{"action":"NO_REPLY"}',
  '```json\n{\n  "action": "NO_REPLY"\n}\n```',
  "NO_REPLY\nNO_REPLY",
  "NO_REPLYNO_REPLY",
  "<think>Nothing is new.</think>\nNO_REPLY",
])("wrapped-leak: %j is silent, whole and streamed", (reply) => {
  expect(judgeReply(reply)).toEqual({ kind: "silent", text: "" });
  expect(streamed(reply).join("")).toBe("");
});

test.each([
  "no_reply@example.com is the sender.",
  "NO_REPLY_TIMEOUT is 5.",
  "no_reply-bot wrote it",
  "The token is `NO_REPLY`.",
  "Say NO_REPLY to stay quiet.",
  "Set SEND_NO_REPLY",
  '{"action":"send"}',
  "<think>NO_REPLY?</think> Hello \n",
  "...",
  "**",
])("%j is real text, and is unchanged", (reply) => {
  expect(judgeReply(reply, { background: true })).toEqual({ kind: "reply", text: reply });
});

test.each([
  ["NO_REPLY\n\n**Late** news", "**Late** news"],
  ["**NO_REPLY**: late news", "late news"],
  ["NO_REPLYLate news", "Late news"],
])("the text after the token in %j reaches only a user who is waiting", (reply, text) => {
  expect(judgeReply(reply)).toEqual({ kind: "reply", text });
  expect(judgeReply(reply, { background: true })).toEqual({ kind: "silent", text: "" });
});

test.each([
  ["The disk is full. NO_REPLY", "The disk is full."],
  ['**Done**\n\n"NO_REPLY".\n', "**Done**"],
  ["Done NO_REPLY NO_REPLY", "Done"],
])("mixed-content: %j is delivered without the token", async (reply, text) => {
  const { sessions, provider } = harness({ reply: () => reply });
  for (const source of ["user", "heartbeat"] as const) {
    const result = await sessions.turn("chat", "News?", (session) => session.step(provider), { source });
    expect(result).toMatchObject({ kind: "reply", text, deliver: true });
  }
});

test("silence-as-failure: a reply, a silence and an empty turn differ, and none repeats an earlier reply", async () => {
  const { say } = harness({ reply: ["Hello.", "NO_REPLY", " "] });
  expect(await say("one")).toMatchObject({ kind: "reply", text: "Hello.", deliver: true });
  expect(await say("two")).toMatchObject({ kind: "silent", text: "", deliver: false });
  expect(await say("three")).toMatchObject({ kind: "empty", text: "", deliver: false });
});

test("for every split, the filter's output is the result's text", () => {
  const words = ["NO_REPLY", "no_reply", "NO", "_", "Hi", "A", "b", "-", "@", " ", "\n", ".", '"', "**", "😀"];
  const piece = fc.constantFrom(...words, "<think>", "</think>", "```", "json", "{", '{"action": "NO_REPLY"}');
  fc.assert(
    fc.property(fc.array(piece), fc.array(fc.nat(60)), fc.boolean(), (pieces, offsets, background) => {
      const reply = pieces.join("");
      const cuts = [0, ...offsets.toSorted((a, b) => a - b)];
      const { kind, text } = judgeReply(reply, { background });
      const chunks = cuts.map((cut, at) => reply.slice(cut, cuts[at + 1]));
      expect(streamed(chunks, background).join("")).toBe(text);
      expect(streamed(reply.split(""), background).join("")).toBe(text);
      expect(kind === "reply").toBe(text !== "");
      if (!/no_reply/i.test(reply) && reply.trim()) expect(text).toBe(reply);
    }),
    { seed: 7, numRuns: 1000 },
  );
});

test("the filter fits web streams and async iterables", async () => {
  const chunks = ["NO_", "REPLY ", "Hel", "lo n"];
  const shown = ["Hel", "lo", " n"];
  expect(await collect(ReadableStream.from(chunks).pipeThrough(silenceTransform()))).toEqual(shown);
  expect(await collect(filterSilence(ReadableStream.from(chunks)))).toEqual(shown);
  expect(await collect(filterSilence(chunks, { background: true }))).toEqual([]);
});

test("bytes are refused with a coded error", async () => {
  await expect(collect(filterSilence([Buffer.from("NO_REPLY")] as never))).rejects.toMatchObject({
    code: "INVALID_ARGUMENT",
  });
});
