import fc from "fast-check";
import { createSessionManager, fileStorage, type MessageInput, ThreadkeepError } from "threadkeep";
import { textAnswer } from "threadkeep/testing";
import { expect, it } from "vitest";
import { inMemory } from "../storage/support.js";
import { cheapCount } from "../support/harness.js";
import { compaction, entry, header, jsonl, said } from "../transcripts/support.js";

const RUNS = Number(process.env.THREADKEEP_FUZZ ?? 300);
/** By default a sample of the wrong values is tried in each field, and with the variable all of them. */
const STRIDE = process.env.THREADKEEP_FUZZ ? 1 : 5;
const KEY = "agent:main:chat:c";
const MODELS = ["anthropic/claude-sonnet-4-5", "google/gemini-2.5-pro", "openai/gpt-5", "mistral/mistral-large"];

const message = (id: string, parentId: string, fields: object, more = {}) =>
  entry("message", id, parentId, { message: { ...fields, timestamp: 1 }, ...more });
const text = { type: "text", text: "some words" };
const image = { type: "image", data: "AAAA", mimeType: "image/png" };
const pin = { name: "task", text: "pinned" };
const carried = {
  notesLength: 3,
  bodyLength: 5,
  pins: [pin],
  ledger: { fromUser: ["x"], other: [], readFiles: [], modifiedFiles: [] },
  messageIds: [["m0", true]],
  measure: { model: MODELS[0], frame: 1, calibration: { added: 1, whole: 1, overhead: 0 } },
};
const answer = {
  role: "assistant",
  content: [
    { type: "thinking", thinking: "hm", thinkingSignature: "sig" },
    text,
    { type: "toolCall", id: "t1", name: "read", arguments: { path: "/a.txt" } },
  ],
  api: "anthropic-messages",
  provider: "anthropic",
  model: "claude-sonnet-4-5",
  usage: { input: 90, output: 9, cacheRead: 0, cacheWrite: 0, totalTokens: 99 },
  stopReason: "toolUse",
  errorMessage: "",
};
const request = { model: MODELS[0], counted: 80, frame: 0, frameHash: "h", after: "b" };
const result = { role: "toolResult", toolCallId: "t1", toolName: "read", content: [text], isError: false, details: {} };
const asked = { role: "user", content: [text, image], idempotencyKey: "m1", senderId: "s", provenance: { kind: "x" } };
const shorten = { op: "shorten", id: "d", head: 1, tail: 1, gap: "…" };

/** One of each kind of record. */
const TRANSCRIPT = [
  { ...header(3), threadkeep: { key: KEY } },
  said("a", null),
  compaction("C", "a", "a", { details: { readFiles: [], threadkeep: carried }, systemMessage: { content: "x" } }),
  message("b", "C", asked, { threadkeep: { startsTurn: true, interjected: false } }),
  message("c", "b", answer, { threadkeep: { request } }),
  message("d", "c", result),
  entry("custom", "e", "d", { customType: "threadkeep.edit", data: { reason: "fit", changes: [shorten] } }),
  entry("custom_message", "f", "e", { customType: "threadkeep.pin", content: "pinned", display: false, details: pin }),
  entry("custom", "g", "f", { customType: "threadkeep.unpin", data: pin }),
  entry("branch_summary", "h", "g", { fromId: "a", summary: "elsewhere" }),
  entry("model_change", "i", "h", { provider: "acme", modelId: "small" }),
  entry("context_edit", "j", "i", { targetId: "a", replacement: { content: "edited" } }),
  entry("label", "k", "j", { targetId: "a", label: "start" }),
  message("l", "k", { role: "bashExecution", command: "ls", output: "a", exitCode: 1 }),
  message("m", "l", { role: "system", content: "Be brief." }),
  entry("leaf", "n", "m", { targetId: "m", appendParentId: "m" }),
];
const row = { sessionId: "s1", updatedAt: 1 };
const fields = {
  ...row,
  sessionFile: "s1.jsonl",
  sessionStartedAt: 1,
  lastInteractionAt: 1,
  compactionCount: 1,
  compactionCheckpoints: [{ checkpointId: "x", preCompaction: { sessionId: "s0" }, postCompaction: row }],
  modelOverride: "small",
  providerOverride: "acme",
  sendPolicy: "allow",
  deliveryContext: { channel: "slack" },
  origin: { label: "x" },
};
const JOURNAL = [{ base: "old" }, { key: KEY, was: row, now: fields }, { key: "other", was: null, now: row }];

/** `undefined` removes the field. */
const WRONG = [undefined, null, true, -1, 1e308, "", "a", "__proto__", [], [null], {}, { length: 1e9 }];
/** It throws when it is made into text or a number. */
const UNPRINTABLE = { toString: 1 };

/** Copies of `value` in which one part, at any depth, is replaced. */
function* variants(value: unknown, path: string, wrongs: unknown[]): Generator<[string, unknown]> {
  for (const wrong of wrongs) yield [`${path} = ${JSON.stringify(wrong)}`, wrong];
  if (typeof value !== "object" || value === null) return;
  for (const [name, inner] of Object.entries(value))
    for (const [what, variant] of variants(inner, `${path}.${name}`, wrongs))
      yield [what, Array.isArray(value) ? value.with(Number(name), variant) : { ...value, [name]: variant }];
}

/** Gives the faults: an error that the damage does not excuse, a write by a read, or anything written over. */
async function exercise(transcript: string | Buffer, journal: string | Buffer, variety: number): Promise<string[]> {
  const site = inMemory();
  const untouched = { sessionId: "s9", updatedAt: 1 };
  site.save("sessions.json", JSON.stringify({ [KEY]: row, untouched }));
  site.save("sessions.json.journal", journal);
  site.save("s1.jsonl", transcript);
  const storage = fileStorage(site);
  const sessions = createSessionManager({
    storage,
    model: { id: MODELS[variety % MODELS.length], contextWindow: 32_000 },
    llm: "offline",
    tokenCounter: cheapCount,
    now: () => 2,
    config: { compaction: { truncateAfterCompaction: true } },
  });
  const session = sessions.open("c");
  const faults: string[] = [];
  async function attempt(work: () => Promise<unknown>) {
    await work().catch((error) => {
      const isExcused = error instanceof ThreadkeepError && ["TRANSCRIPT_VERSION", "UNSAFE_ID"].includes(error.code);
      if (!isExcused)
        faults.push(
          String((error.cause ?? error).stack)
            .split("\n", 3)
            .join(),
        );
    });
  }
  const snapshot = async () => (await site.names()).map((name) => name + site.read(name)).join();
  const before = await snapshot();
  await attempt(async () => expect((await session.context()).tokens).toSatisfy(Number.isFinite));
  await attempt(() => session.history());
  await attempt(() => session.status());
  await attempt(() => sessions.list());
  if ((await snapshot()) !== before) faults.push("Reading changed a file");
  await attempt(() => sessions.turn("c", "question", (turn) => turn.step(async () => textAnswer("answer"))));
  await attempt(() => session.append({ role: "user", content: "more" } satisfies MessageInput));
  await attempt(() => session.compact());
  await attempt(() => sessions.close());

  // An upgrade from version 1 keeps the old lines in a copy.
  const after = await snapshot();
  const lines = transcript.toString().split("\n");
  if (!lines.every((line) => after.includes(line.trim()))) faults.push("A line was lost");
  expect(await storage.getRow("untouched")).toEqual(untouched);
  return faults;
}

it.each([
  ["transcript", TRANSCRIPT, [...WRONG, UNPRINTABLE]],
  ["journal", JOURNAL, [...WRONG, UNPRINTABLE]],
] as Array<[string, unknown[], unknown[]]>)(
  "survives a wrong value in each field of the %s",
  async (file, records, wrongs) => {
    const faults = new Map<string, string>();
    let count = 0;
    for (const [index, record] of records.entries()) {
      for (const [what, variant] of variants(record, `line ${index}`, wrongs)) {
        if (++count % STRIDE !== 0) continue;
        const damaged = jsonl(records.with(index, variant ?? null));
        const [transcript, journal] = file === "journal" ? [jsonl(TRANSCRIPT), damaged] : [damaged, jsonl(JOURNAL)];
        // The row's choice of model would hide each provider's own rules.
        const found = await exercise(transcript, file === "journal" ? journal : "", count);
        for (const fault of found) faults.set(fault, what);
      }
    }
    expect(Object.fromEntries(faults)).toEqual({});
  },
);

const splices = fc.array(
  fc.record({
    at: fc.noBias(fc.nat()),
    remove: fc.oneof(fc.nat(2), fc.nat(400)),
    insert: fc.array(fc.oneof(fc.nat(255), fc.constantFrom(...Buffer.from('\n\r\0{}[]",:\\1'))), { maxLength: 3 }),
  }),
  { maxLength: 5 },
);

function mutate(records: unknown[], changes: Array<{ at: number; remove: number; insert: number[] }>) {
  const bytes = [...Buffer.from(jsonl(records))];
  for (const { at, remove, insert } of changes) bytes.splice(at % (bytes.length + 1), remove, ...insert);
  return Buffer.from(bytes);
}

it("survives mutated bytes in the transcript and the journal", { timeout: 120_000 + RUNS * 100 }, async () => {
  const property = fc.asyncProperty(splices, splices, fc.nat(), async (first, second, variety) => {
    expect(await exercise(mutate(TRANSCRIPT, first), mutate(JOURNAL, second), variety)).toEqual([]);
  });
  await fc.assert(property, { seed: 4, numRuns: RUNS });
});
