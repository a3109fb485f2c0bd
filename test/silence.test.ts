import fc from "fast-check";
import { filterSilence, judgeReply, type SilenceOptions, silenceFilter, silenceTransform } from "threadkeep";
import { expect, test } from "vitest";
import { harness } from "./support/harness.js";

function streamed(chunks: Iterable<string>, options: SilenceOptions = {}) {
  const filter = silenceFilter(options);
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
  "Set the status to NO_REPLY",
  "Use a marker, e.g. NO_REPLY",
  "Use Status.NO_REPLY",
  "Statuses:\n1. OPEN\n2. NO_REPLY",
  "Pick one.\n\n* NO_REPLY",
  "The status is:\n\nNO_REPLY",
  "Which one? `NO_REPLY`",
  "Like this.\n\n    NO_REPLY",
  "Like this.\n\n```\nNO_REPLY\n```",
  "~~~py\na = 1\n\nNO_REPLY\n\nb = 2\n~~~",
  "HEARTBEAT_OK",
  '{"action":"send"}',
  "<think>NO_REPLY?</think> Hello \n",
  "...",
  "**",
])("%j is real text, and is unchanged", (reply) => {
  expect(judgeReply(reply, { background: true })).toEqual({ kind: "reply", text: reply });
});

test.each([
  ["NO_REPLY\n\n**Late** news", "**Late** news"],
  ["**NO_REPLY**.\r\n\r\nLate news", "Late news"],
  ["<think>Hm.</think>\n\nNO_REPLY\n\nLate news", "Late news"],
  ["NO_REPLY\n\nNO_REPLY is a status.", "NO_REPLY is a status."],
  ...["NO_REPLY means no answer.", "**NO_REPLY**: none", "NO_REPLY\nOPEN", "`NO_REPLY`\n\nThat is it."].map((text) => [
    text,
    text,
  ]),
])("the text after the token in %j reaches only a user who is waiting", (reply, text) => {
  expect(judgeReply(reply)).toEqual({ kind: "reply", text });
  expect(judgeReply(reply, { background: true })).toEqual({ kind: "silent", text: "" });
});

test.each([
  ["The disk is full. NO_REPLY", "The disk is full."],
  ['**Done**\n\n"NO_REPLY".\n', "**Done**"],
  ["Done! NO_REPLY NO_REPLY", "Done!"],
  ['She said "yes."\nNO_REPLY', 'She said "yes."'],
  ["好了。NO_REPLY", "好了。"],
  ["One\n\nNO_REPLY\n\nTwo", "One\n\nTwo"],
  ["```\ncode\n```\n\nNO_REPLY", "```\ncode\n```"],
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

test("for every split, the filter's output is the result's text, and filtering it again changes nothing", () => {
  const words = [
    "NO_REPLY",
    "no_reply",
    "NO",
    "_",
    "Hi",
    "A",
    "b",
    "-",
    "@",
    " ",
    "\n",
    "\n\n",
    "\n\nNO_REPLY\n\n",
    ". NO_REPLY",
    "HEARTBEAT_OK",
    "。",
    ":",
    "    ",
    ".",
    '"',
    "**",
    "😀",
  ];
  const piece = fc.constantFrom(...words, "<think>", "</think>", "```", "json", "{", '{"action": "NO_REPLY"}');
  fc.assert(
    fc.property(
      fc.array(piece),
      fc.array(fc.nat(60)),
      fc.constantFrom({}, { background: true }, { heartbeat: true }),
      (pieces, offsets, options) => {
        const reply = pieces.join("");
        const cuts = [0, ...offsets.toSorted((a, b) => a - b)];
        const { kind, text } = judgeReply(reply, options);
        expect(judgeReply(text, options).text).toBe(text);
        const chunks = cuts.map((cut, at) => reply.slice(cut, cuts[at + 1]));
        expect(streamed(chunks, options).join("")).toBe(text);
        expect(streamed(reply.split(""), options).join("")).toBe(text);
        expect(kind === "reply").toBe(text !== "");
        if (!/no_reply|heartbeat_ok/i.test(reply) && reply.trim()) expect(text).toBe(reply);
      },
    ),
    { seed: 7, numRuns: 3000 },
  );
});

test("the filter fits web streams and async iterables", async () => {
  const chunks = ["NO_", "REPLY\n\n", "Hel", "lo n"];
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
