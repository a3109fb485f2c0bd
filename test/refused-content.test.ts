import { readFileSync } from "node:fs";
import Anthropic from "@anthropic-ai/sdk";
import { APICallError, RetryError } from "ai";
import fc from "fast-check";
import OpenAI from "openai";
import {
  type Llm,
  type LlmRequest,
  type MessageInput,
  memoryStorage,
  type Session,
  type SessionEvents,
} from "threadkeep";
import { describe, expect, test } from "vitest";
import { exchanges, type HarnessOptions, harness, textIn, toolRound } from "./support/harness.js";
import { sharedFile } from "./support/shared-data.js";
import { tempDir } from "./support/temp-dir.js";

const failure = (status: number | undefined, message: string, more = {}): Error =>
  Object.assign(new Error(message), { status, ...more });
const REFUSAL = failure(400, "Computer says no.");
const picture = (data: string) => ({ type: "image", data, mimeType: "image/png" });
const pictures = (...data: string[]): MessageInput => ({ role: "user", content: data.map(picture) });
const good = (count: number): string[] => Array.from({ length: count }, (_, at) => `GOOD${1000 + at}`);
const bodyOf = (request: LlmRequest | undefined): string => JSON.stringify(request?.messages);
const count = (request: LlmRequest | undefined, word: string): number => bodyOf(request).split(word).length - 1;

/** A provider that refuses any request in which `word` occurs. */
function refusing(word: string | RegExp, error: unknown = REFUSAL, text = "OK.") {
  const calls: LlmRequest[] = [];
  const answered: LlmRequest[] = [];
  const llm: Llm = async (request) => {
    calls.push(request);
    if (bodyOf(request).match(word)) throw error;
    answered.push(request);
    return { role: "assistant", content: [{ type: "text", text }] };
  };
  return { llm, calls, answered };
}

async function byHand(session: Session, llm: Llm, preparesAfresh: boolean): Promise<unknown> {
  for (let request = await session.prepare(); ; ) {
    try {
      return await session.record(await llm(request));
    } catch (error) {
      request = await session.recover(error);
      if (preparesAfresh) request = await session.prepare();
    }
  }
}

const WAYS = {
  step: (session: Session, llm: Llm) => session.step(llm),
  streaming: (session: Session, llm: Llm) =>
    session.step((request) =>
      llm(request).then((answer) => {
        request.markDelivered?.();
        return answer;
      }),
    ),
  recover: (session: Session, llm: Llm) => byHand(session, llm, false),
  "prepare afresh": (session: Session, llm: Llm) => byHand(session, llm, true),
};

function chat(options: HarnessOptions = {}, way: keyof typeof WAYS = "step") {
  const made = harness({ window: 200_000, ...options });
  const pruned: SessionEvents["prune"][] = [];
  made.sessions.on("prune", (event) => pruned.push(event));
  const send = (input: string | MessageInput, llm: Llm) =>
    made.sessions.turn("chat", input, async (session) => void (await WAYS[way](session, llm)));
  return { ...made, pruned, send };
}

describe.each(Object.keys(WAYS) as Array<keyof typeof WAYS>)("through %s", (way) => {
  test("one broken image among ten good ones costs the one, also after a restart", async () => {
    const storage = memoryStorage();
    const { send, pruned, sessions } = chat({ storage }, way);
    const { llm, answered } = refusing("BROKEN00");
    await send(pictures(...good(7), "BROKEN00", ...good(3)), llm);
    expect(answered).toHaveLength(way === "step" ? 2 : 1);
    expect(count(answered[0], "GOOD")).toBe(10);
    expect(textIn(...answered)).toContain("left out");
    expect(pruned).toMatchObject([{ reason: "refused", changed: 1 }]);
    await sessions.close();

    const later = refusing("BROKEN00");
    await chat({ storage }, way).send("And now?", later.llm);
    await chat({ storage }, way).send("And then?", later.llm);
    expect(later.calls).toHaveLength(way === "step" ? 2 : 3);
    expect(later.calls.at(-1)?.messages[0]).toEqual(answered[0]?.messages[0]);
  });

  test("a filtered message fails its own turn, and no other", async () => {
    const { send, sessions, session } = chat({}, way);
    await session.append(exchanges(3, 5));
    const { llm, calls } = refusing("FORBIDDEN");
    await expect(send("FORBIDDEN words", llm)).rejects.toBe(REFUSAL);
    expect(await sessions.list({ waiting: true })).toEqual([]);
    calls.length = 0;
    await send("Hello", llm);
    expect(calls).toHaveLength(way === "step" ? 1 : 2);
    expect(count(calls.at(-1), "> the")).toBe(6);
    expect(count(calls.at(-1), "OK.")).toBe(0);
  });

  test.each([1, 2, 3, 4, 5])("%i passing refusals cost nothing for good, also after a restart", async (times) => {
    const storage = memoryStorage();
    const { send, session, sessions } = chat({ storage }, way);
    await session.append([pictures(...good(1)), ...exchanges(9, 2)]);
    const { llm, calls } = refusing("NOTHING");
    let left = times;
    await send("Hello", (request) => (left-- > 0 ? Promise.reject(REFUSAL) : llm(request))).catch((error) =>
      expect(error).toBe(REFUSAL),
    );
    await sessions.close();
    const later = chat({ storage }, way);
    for (const text of ["Next", "Last"]) {
      await later.send(text, llm);
      expect(["GOOD", "> the", "Hello", "left out"].map((word) => count(calls.at(-1), word))).toEqual([1, 18, 1, 0]);
    }
  });

  test("a search that came to nothing is repeated only after an answer", async () => {
    const { send } = chat({}, way);
    const always = refusing(/./);
    await expect(send("One", always.llm)).rejects.toBe(REFUSAL);
    always.calls.length = 0;
    await expect(send("Two", always.llm)).rejects.toBe(REFUSAL);
    expect(always.calls).toHaveLength(1);
    const { llm, answered } = refusing("BROKEN00");
    await send("Three", llm);
    await send(pictures("BROKEN00"), llm);
    expect(textIn(...answered.slice(-1))).toContain("left out");
  });

  test("a filtered tool result goes, and its neighbours and the images stay", async () => {
    const { session } = chat({}, way);
    await session.append([pictures(...good(2)), ...toolRound("fine", "FORBIDDEN", "fine")]);
    const { llm, answered } = refusing("FORBIDDEN");
    await WAYS[way](session, llm);
    expect([count(answered.at(-1), "GOOD"), count(answered.at(-1), "fine")]).toEqual([2, 2]);
  });

  test("if no trial helps, the first error is thrown and nothing is recorded", async () => {
    const { send, session, pruned } = chat({}, way);
    await session.append([pictures(...good(40)), ...exchanges(100, 2)]);
    let calls = 0;
    const llm: Llm = async () => Promise.reject(calls++ === 0 ? REFUSAL : failure(400, "No again."));
    await expect(send("Hello", llm)).rejects.toBe(REFUSAL);
    expect(calls).toBeLessThan(30);
    expect(pruned).toEqual([]);
    expect(JSON.stringify(await session.context())).not.toContain("refused");
  });

  test("an outage during a trial is thrown, and nothing is recorded", async () => {
    const { send, pruned } = chat({}, way);
    const errors = [failure(503, "Down"), REFUSAL, REFUSAL];
    await expect(send(pictures("BROKEN00"), () => Promise.reject(errors.pop()))).rejects.toThrow("Down");
    expect(pruned).toEqual([]);
  });
});

test("what one model cannot take is still sent to another", async () => {
  const { session } = chat();
  await session.append(pictures(...good(3)));
  const blind = refusing('"image"');
  await session.step(blind.llm);
  const other = refusing("NOTHING");
  await session.append({ role: "user", content: "Look again" });
  await session.step(other.llm, { model: { id: "test/sighted", contextWindow: 200_000 } });
  expect(count(other.calls[0], "GOOD")).toBe(3);
  blind.calls.length = 0;
  await session.append({ role: "user", content: "And you?" });
  await session.step(blind.llm);
  expect(blind.calls).toHaveLength(1);
});

test.each(Object.keys(WAYS) as Array<keyof typeof WAYS>)(
  "a refusal that does not come again takes nothing out: %s",
  async (way) => {
    const { send, pruned } = chat({}, way);
    const { llm, answered } = refusing("NOTHING");
    const errors = [REFUSAL];
    await send("Hello", (request) => (errors.length > 0 ? Promise.reject(errors.pop()) : llm(request)));
    expect(textIn(...answered.slice(-1))).toBe("Hello");
    expect(pruned).toEqual([]);
  },
);

test("whichever images are broken, the turn is answered within seven paid calls, and one alone costs no other", async () => {
  const places = fc.uniqueArray(fc.nat(15), { minLength: 1, maxLength: 3 });
  await fc.assert(
    fc.asyncProperty(places, async (broken) => {
      const { llm, answered } = refusing("BROKEN00");
      await chat().send(pictures(...good(16).map((data, at) => (broken.includes(at) ? "BROKEN00" : data))), llm);
      expect(answered.length).toBeLessThanOrEqual(7);
      expect(count(answered.at(-1), "GOOD")).toBeGreaterThanOrEqual(broken.length === 1 ? 15 : 8);
    }),
    { seed: 1, numRuns: 25 },
  );
});

test("older text is narrowed down to the one message", async () => {
  const { send, session } = chat();
  await session.append(exchanges(30, 2));
  const { llm, calls, answered } = refusing("<a11>");
  await send("Hello", llm);
  expect(count(answered.at(-1), "> the")).toBe(59);
  expect(calls.at(-1)).toBe(answered.at(-1));
});

test.each([
  ["signature", { type: "text", text: "Noted.", textSignature: "STALE" }],
  ["item id", { type: "text", text: "Noted.", providerOptions: { openai: { itemId: "STALE" } } }],
  ["stored item", { type: "item_reference", id: "STALE" }],
])("a refused %s goes, and the text stays", async (_, block) => {
  const { send, session } = chat();
  await session.append([
    { role: "user", content: "Hi" },
    { role: "assistant", content: [block, { type: "text", text: "Kept." }] },
  ]);
  const { llm, answered } = refusing("STALE", failure(404, "Item with id 'x' not found."));
  await send("Hello", llm);
  expect(textIn(...answered.slice(-1))).toMatch(/^Hi\n.*\nKept.\nHello$/);
});

test.each(["media_processing_failed", "image_dimensions_too_large"])(
  "the paths of %s are tried first",
  async (code) => {
    const { session } = chat();
    const [call, first, second] = toolRound("fine", "");
    const result = { ...second, content: [picture("GOOD0000"), picture("BROKEN00")] } as MessageInput;
    await session.append([pictures("GOOD0001", "BROKEN00"), call, first, result]);
    const details = { error_code: code, paths: ["messages.0.content.1", "messages.2.content.1.content.1"] };
    const message = code.startsWith("image") ? "Image dimensions exceed 8000 pixels" : "No.";
    const body = { type: "error", error: { type: "invalid_request_error", message, details } };
    const { llm, calls } = refusing("BROKEN00", Anthropic.APIError.generate(400, body, undefined, new Headers()));
    await session.step(llm);
    expect(calls.map((request) => count(request, "GOOD"))).toEqual([2, 2]);
  },
);

const callError = (statusCode: number, message: string): APICallError =>
  new APICallError({ message, statusCode, url: "", requestBodyValues: {} });
const retried = (...errors: Error[]): RetryError =>
  new RetryError({ message: "Failed", reason: "errorNotRetryable", errors });
const bedrock = (name: string, httpStatusCode: number): Error =>
  Object.assign(new Error("No."), { name, $metadata: { httpStatusCode } });
const openai = (status: number, error: object): Error =>
  OpenAI.APIError.generate(status, { error }, undefined, new Headers());
const routed = (status: number, message: string): Error =>
  openai(status, { message: "Provider returned error", metadata: { raw: JSON.stringify({ error: { message } }) } });

test.each<[string, unknown]>([
  ["OpenAI", openai(400, { message: "Timeout while downloading https://a.invalid/b.", code: "invalid_image_url" })],
  ["the AI SDK", callError(400, "Nein.")],
  ["the AI SDK after retries", retried(callError(429, "Slow down"), callError(422, "Nein."))],
  ["LangChain", new Error("Middleware failed", { cause: openai(400, { message: "Non." }) })],
  ["Bedrock", bedrock("ValidationException", 400)],
  ["OpenRouter", routed(400, "Nie.")],
  ["OpenRouter, without vision", openai(404, { message: "No endpoints found that support image input" })],
  ["Gemini, a lost file", callError(403, "You do not have permission to access the File abc or it may not exist.")],
  ["an upload that is gone", openai(404, { message: "No such File object: file-abc" })],
  ["an upload that has expired", callError(410, "Upload expired.")],
  ["llama.cpp", openai(500, { message: "Error while executing the Jinja template", type: "server_error" })],
])("a refusal from %s is got past", async (_, error) => {
  const { llm, answered } = refusing("BROKEN00", error);
  await chat().send(pictures("BROKEN00"), llm);
  expect(answered).toHaveLength(2);
});

test("a refusal that is returned as a message is got past", async () => {
  const { send, pruned } = chat();
  const { llm } = refusing("BROKEN00");
  await send(pictures("BROKEN00"), (request) =>
    llm(request).catch(() => ({ role: "assistant", content: [], stopReason: "error", errorMessage: "400 No." })),
  );
  expect(pruned).toHaveLength(1);
});

test("a request that is refused without its history ends the search", async () => {
  const { send, session } = chat();
  await session.append(exchanges(20, 2));
  const { llm, calls } = refusing(/Two|left out/);
  await send("One", llm);
  await expect(send("Two", llm)).rejects.toBe(REFUSAL);
  expect(calls).toHaveLength(4);
});

test.each([
  "tools.0.custom.name: String should have at most 128 characters",
  "metadata.user_id: String should have at most 256 characters",
  "messages.0.content.0.document.title: String should have at most 5000 characters",
  "messages: List should have at most 1000 items",
  "The label in the input may have at most 128 tokens",
  "The label in the input may have at most 1000 tokens",
])("%s is no window", async (message) => {
  const { send, session, sessions } = chat();
  await session.append(exchanges(10, 300));
  const { llm, calls } = refusing("NOTHING");
  const usage = { input: 6000, output: 2 };
  await send("One", async (request) => ({ ...(await llm(request)), usage }) as Awaited<ReturnType<Llm>>);
  const error = failure(400, message);
  await expect(send("Two", () => Promise.reject(error))).rejects.toBe(error);
  await send("Three", llm);
  expect(count(calls.at(-1), "> the")).toBe(20);
  await sessions.turn("other", "word ".repeat(9000), async (other) => void (await other.step(llm)));
});

async function expectNoTrial(error: unknown): Promise<void> {
  const { llm, calls } = refusing("BROKEN00", error);
  await expect(chat().send(pictures("BROKEN00"), llm)).rejects.toBe(error);
  expect(calls, String(error)).toHaveLength(1);
}

test.each<unknown>([
  ...[401, 402, 403, 404, 408, 409, 429, 500, 502, 503, 529].map((status) => failure(status, "No.")),
  ...[403, 404, 500].map((status) =>
    failure(status, `${status} <html><style>@media screen{}</style><script>document.title=1</script></html>`),
  ),
  failure(400, "Unexpected value(s) `foo` for the `anthropic-beta` header."),
  failure(400, "output_config.effort: Input should be 'low'"),
  failure(400, "stop_sequences: each stop sequence must contain non-whitespace"),
  failure(400, "tools: Tool names must be unique."),
  failure(400, "system: text content blocks must be non-empty"),
  failure(503, "The image service is down"),
  failure(500, "Internal error while loading the image"),
  failure(400, "API key not valid. Please pass a valid API key."),
  failure(400, "Your credit balance is too low"),
  failure(400, "The provided model identifier is invalid."),
  failure(404, "The model `gpt-9-vision` does not exist"),
  openai(400, { message: "Not allowed.", param: "seed" }),
  routed(400, "Overloaded"),
  retried(callError(400, "Nein."), callError(503, "Nein.")),
  bedrock("ThrottlingException", 400),
  bedrock("AccessDeniedException", 403),
  new TypeError("x is not a function"),
  new TypeError("Cannot read properties of undefined (reading 'image')"),
  new DOMException("The image took too long", "TimeoutError"),
])("%s brings no trial", expectNoTrial);

const recorded = sharedFile("data/provider-errors.jsonl");
test.skipIf(!recorded)("nor does any recorded rate limit, bill or bad parameter", async () => {
  const rows = readFileSync(recorded ?? "", "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  const others = rows.filter(({ kind }) => kind === "other");
  const aboutHistory = others.findIndex(({ message }) => message.includes("tool_use"));
  expect(aboutHistory).toBeGreaterThan(10);
  for (const { status, message } of others.slice(0, aboutHistory)) await expectNoTrial(failure(status, message));
});

describe("summaries and notes", () => {
  const history = (): MessageInput[] => [{ role: "user", content: "Fine line\nFORBIDDEN line" }, ...exchanges(20, 20)];

  test("are written without the line that their model refuses", async () => {
    const writer = refusing("FORBIDDEN", REFUSAL, "Goal: A good summary.");
    const { session, pruned } = chat({ llm: writer.llm, workspace: tempDir() });
    await session.append(history());
    expect(await session.compact()).toMatchObject({ compacted: true, provisional: false });
    expect(pruned.map(({ reason, changed }) => [reason, changed])).toEqual([
      ["refused-in-memory", 1],
      ["refused-in-summary", 1],
    ]);
    expect(textIn(...writer.answered.slice(-1))).toMatch(/Fine line\n\[Content left out/);
  });

  test("do not bring back what has been left out", async () => {
    const writer = refusing("FORBIDDEN", REFUSAL, "Goal: A good summary.");
    const { session, send } = chat({ llm: writer.llm, workspace: tempDir(), compaction: { mode: "safeguard" } });
    await session.append(exchanges(20, 20));
    const { llm, calls } = refusing("FORBIDDEN");
    await expect(send("FORBIDDEN", llm)).rejects.toBe(REFUSAL);
    await send("Hello", llm);
    await session.compact();
    calls.length = 0;
    await send("Hello", llm);
    expect([calls.length, writer.calls.length]).toEqual([1, writer.answered.length]);
  });

  test("a summary that is refused goes, and its pins stay", async () => {
    const { session, send } = chat({ summarise: () => "Goal: FORBIDDEN things." });
    await session.pin("Be brief.");
    await session.append(exchanges(20, 20));
    await session.compact();
    const { llm, answered } = refusing("FORBIDDEN");
    await send("Hello", llm);
    expect(textIn(...answered.slice(-1))).toMatch(/Be brief[\s\S]*Hello/);
  });
});
