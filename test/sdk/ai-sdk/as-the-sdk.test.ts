// The adapter builds each prompt from the store. The SDK alone, given the same conversation, shows what it must be.
import { generateText, isStepCount, tool } from "ai";
import { MockLanguageModelV4 } from "ai/test";
import { createSessionManager, memoryStorage } from "threadkeep";
import { generateTurn } from "threadkeep/ai-sdk";
import { expect, onTestFinished, test, vi } from "vitest";
import { z } from "zod";
import { countBytes } from "../support/driver.js";
import { call, finish, text } from "./stage.js";

vi.stubGlobal("AI_SDK_LOG_WARNINGS", false);

const bytes = (head: string) => new Uint8Array(Buffer.from(head.padEnd(42, "\0"), "latin1"));
const base64 = (data: Uint8Array) => Buffer.from(data).toString("base64");
const PNG = bytes("\x89PNG\r\n\x1a\n");
const file = (data: unknown, mediaType = "application/pdf", rest = {}) => ({ type: "file", data, mediaType, ...rest });
const providerOptions = { acme: { detail: "low" } };

/** Bytes and their base64 are the same to a provider. */
const plain = (value: unknown) =>
  JSON.parse(
    JSON.stringify(value, function (this: Record<string, unknown>, key, item) {
      return this[key] instanceof Uint8Array ? base64(this[key]) : item;
    }),
  );

/** The last prompt of a turn in which the model calls a tool twice. */
async function lastPrompt(generate: (settings: never) => Promise<unknown>, content: unknown, lookup: object) {
  const answers = [[text(""), call("a"), call("b")], [text("Done.")]];
  const model = new MockLanguageModelV4({
    supportedUrls: { "image/*": [/^https:\/\/images\./g], "Application/PDF": [/^https:\/\/papers\./], "*": [/^gs:/] },
    doGenerate: async () => ({ content: answers.shift(), warnings: [], ...finish }) as never,
  });
  await generate({
    model,
    instructions: "Be brief.",
    messages: [{ role: "user", content }],
    tools: { lookup: tool({ inputSchema: z.object({ query: z.string() }), execute: async () => "ok", ...lookup }) },
    stopWhen: isStepCount(2),
    experimental_download: async (files: Array<{ url: URL; isUrlSupportedByModel: boolean }>) =>
      files.map(({ url, isUrlSupportedByModel }) =>
        isUrlSupportedByModel ? null : { data: url.href.endsWith("png") ? PNG : bytes("words"), mediaType: "text/csv" },
      ),
  } as never);
  expect(model.doGenerateCalls).toHaveLength(2);
  return plain(model.doGenerateCalls[1].prompt);
}

function inTurn(settings: never) {
  const model = { id: "test/agent", contextWindow: 1_000_000 };
  const sessions = createSessionManager({ storage: memoryStorage(), model, llm: "offline", tokenCounter: countBytes });
  onTestFinished(() => sessions.close());
  return generateTurn(sessions, "chat", settings);
}

async function expectSame(content: unknown, lookup = {}) {
  expect(await lastPrompt(inTurn, content, lookup)).toEqual(await lastPrompt(generateText, content, lookup));
}

test.each(
  Object.entries({
    "empty text": text(""),
    "text with options": { ...text("Hi"), providerOptions },
    bytes: file(bytes("%PDF"), "application/pdf", { filename: "a.pdf", providerOptions }),
    "a Buffer": file(Buffer.from(PNG), "image/png"),
    "an ArrayBuffer": file(PNG.buffer, "image"),
    "a tagged ArrayBuffer": file({ type: "data", data: PNG.buffer }, "image"),
    base64: file(base64(PNG), "image/jpeg"),
    "a data URL": file(`data:text/plain;charset=utf-8;base64,${btoa("words")}`),
    "a tagged data URL": file({ type: "url", url: new URL(`data:image/gif;base64,${base64(PNG)}`) }),
    "inline text": file({ type: "text", text: "words" }, "text/plain"),
    "a reference": file({ acme: "file-1" }),
    "a tagged reference": file({ type: "reference", reference: { acme: "file-1" } }),
    "an image part": { type: "image", image: PNG, providerOptions },
    "an image's URL that the model takes": { type: "image", image: new URL("https://images.example/a") },
    "a document's URL that the model takes": file("https://papers.example/a"),
    "a URL that the model takes for other types": file("https://images.example/a"),
    "a URL of a vague type": file("https://other.example/a", "text/*"),
    "a URL of a mislabelled image": file("https://other.example/a.png", "image/jpeg"),
    JPEG: file(bytes("\xff\xd8\xff\xe0"), "image"),
    GIF: file(bytes("GIF89a"), "image"),
    WebP: file(bytes("RIFF\x10\0\0\0WEBP"), "image"),
    BMP: file(bytes("BM\x2a"), "image"),
    TIFF: file(bytes("II*\0"), "image"),
    AVIF: file(bytes("\0\0\0\x20ftypavif"), "image/jpeg"),
    HEIC: file(bytes("\0\0\0\x20ftypheic"), "image/jpeg"),
  }),
)("a user's message with %s", (_, part) => expectSame([text("Look."), part]));

test.each(
  Object.entries({
    text: async () => "words",
    nothing: async () => undefined,
    "what JSON changes": async () => ({ at: new Date(0), gone: undefined, list: [Number.NaN] }),
    "an error": () => Promise.reject(new TypeError("No.")),
    "a thrown string": () => Promise.reject("No."),
    "a thrown object": () => Promise.reject({ status: 404 }),
    "a thrown null": () => Promise.reject(null),
  }),
)("a tool that ends with %s", (_, execute) => expectSame("Go.", { execute }));

test.each([
  file({ type: "data", data: PNG }, "image", { filename: "a.png", providerOptions }),
  file({ type: "url", url: new URL("https://other.example/a.png") }, "image"),
  { type: "file-data", data: btoa("%PDF"), mediaType: "application/pdf", filename: "a.pdf" },
  { type: "image-data", data: base64(PNG), mediaType: "image/png" },
  { type: "file-url", url: "https://papers.example/a.PDF?page=1" },
  { type: "file-url", url: "https://images.example/a.webp" },
  { type: "file-url", url: "gs://bucket/a" },
  { type: "image-url", url: "https://images.example/a" },
  { type: "file-id", fileId: { acme: "file-1" } },
  { type: "image-file-id", fileId: { acme: "file-1" } },
  { type: "file-reference", providerReference: { acme: "file-1" } },
  { type: "image-file-reference", providerReference: { acme: "file-1" } },
  { type: "custom", providerOptions },
])("a result with a part of type $type (%#)", (part) =>
  expectSame("Go.", { toModelOutput: () => ({ type: "content", value: [text("Found."), part] }) }),
);

test.each([{ type: "data", data: "data:text/plain;base64,AAAA" }, new URL("data:text/plain"), "data:text/csv,a,b"])(
  "a malformed data URL is refused (%#)",
  (data) => expect(lastPrompt(inTurn, [file(data)], {})).rejects.toMatchObject({ code: "INVALID_MESSAGE" }),
);
