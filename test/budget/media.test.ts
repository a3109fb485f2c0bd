import fc from "fast-check";
import { type Block, cleanUpImages, type LlmRequest, type ModelMessage, memoryStorage, textOf } from "threadkeep";
import { scriptedLlm, textAnswer } from "threadkeep/testing";
import { describe, expect, test } from "vitest";
import { mediaOf } from "../../src/transcript/media.js";
import { cheapCount, exchanges, filler, harness, labelsIn, toolRound } from "../support/harness.js";
import { jpeg, packedPdf, pdf, png, RECORDINGS } from "../support/media-files.js";

const URL = "https://example.com/a";
const [PNG, PDF] = [png(280, 280, 30_000), pdf(3)];
const [PNG_URL, PDF_URL] = [`data:image/png;base64,${PNG}`, `data:application/pdf;base64,${PDF}`];
const picture = (data: string) => ({ type: "image", mimeType: "image/png", data });
const document = (data: string) => ({ type: "file", mimeType: "application/pdf", data });
const LINKED = { type: "file", mimeType: "application/pdf", url: URL };
const user = (...content: Block[]) => ({ role: "user" as const, content });
const text = (tokens: number) => ({ type: "text", text: filler(tokens) });

/** What a block adds to a request. */
async function costOf(block: Block, id = "anthropic/claude-sonnet-4-5"): Promise<number> {
  const { session } = harness({ model: { id, contextWindow: 1_000_000 } });
  await session.append(user(block));
  return (await session.context()).tokens - 6;
}

/** A provider with its own ratio, which charges `file` for each file. */
function provider({ file = 0, ratio = 1, window = 200_000 }) {
  const requests: LlmRequest[] = [];
  const llm = (request: LlmRequest) => {
    requests.push(request);
    const files = JSON.stringify(request.messages).split(/"type":"(?:file|image)"/).length - 1;
    const counted = request.messages.reduce((sum, message) => sum + 6 + cheapCount(textOf(message)), 0);
    const input = Math.round(counted * ratio) + files * file;
    if (input > window) throw new Error(`prompt is too long: ${input} tokens > ${window} maximum`);
    return { ...textAnswer("OK"), usage: { input, output: 7, cacheRead: 0, cacheWrite: 0 } };
  };
  return Object.assign(async (request: LlmRequest) => llm(request), { requests });
}

describe("shapes", () => {
  test.each<Block>([
    { type: "image", source: { type: "base64", media_type: "image/png", data: PNG } },
    { type: "image_url", image_url: { url: PNG_URL } },
    { type: "image_url", image_url: PNG_URL },
    { type: "input_image", image_url: PNG_URL, file_id: null },
    { type: "input_image", image: PNG_URL },
    { type: "image_generation_call", id: "ig_1", result: PNG },
    { type: "inlineData", inlineData: { mimeType: "image/png", data: PNG } },
    { type: "image", image: { format: "png", source: { bytes: PNG } } },
    { type: "image-data", mediaType: "image/png", data: PNG },
    { type: "reasoning-file", mimeType: "image/png", data: PNG },
    { type: "media", mimeType: "image/png", data: PNG },
  ])("an inline image: $type", (block) => {
    expect(mediaOf(block)).toMatchObject({ kind: "image", mimeType: "image/png", data: PNG });
  });

  test.each<Block>([
    { type: "document", title: "a", source: { type: "base64", media_type: "application/pdf", data: PDF } },
    { type: "document", document: { format: "pdf", name: "a", source: { bytes: PDF } } },
    { type: "file", file: { filename: "a", file_data: PDF_URL } },
    { type: "input_file", filename: "a", file_data: PDF_URL },
    { type: "file", source_type: "base64", mime_type: "application/pdf", filename: "a", data: PDF },
  ])("an inline document: $type", async (block) => {
    expect(mediaOf(block)).toMatchObject({ kind: "document", mimeType: "application/pdf", data: PDF, filename: "a" });
    expect(await costOf(block)).toBe(6900);
  });

  test.each<[Block, string, string?]>([
    [{ type: "document", source: { type: "url", url: URL } }, "document", URL],
    [{ type: "input_file", file: URL }, "document", URL],
    [{ type: "image_reference", langchain: { type: "image", url: URL } }, "image", URL],
    [{ type: "fileData", fileData: { mimeType: "video/mp4", fileUri: URL } }, "video", URL],
    [{ type: "document", source: { type: "file", file_id: "f" } }, "document"],
    [{ type: "input_image", image: { id: "f" } }, "image"],
    [{ type: "file", mimeType: "audio", source: { type: "reference", reference: { openai: "f" } } }, "audio"],
  ])("a link or an upload: %j", (block, kind, url) => {
    const media = mediaOf(block);
    expect([media?.kind, media?.url, media?.data]).toEqual([kind, url, undefined]);
  });

  test.each<Block>([
    { type: "web_fetch_tool_result", content: { content: { type: "document", source: { data: PNG } } } },
    { type: "tool-result", toolName: "image_generation", output: { type: "json", value: { result: PNG } } },
    { type: "openaiAgentsItem", item: { type: "hosted_tool_call", output: PNG } },
  ])("media in $type is neither counted nor summarised as text", async (block) => {
    const { session, summariser } = harness();
    await session.append([user(text(5)), { role: "assistant", content: [block] }]);
    expect((await session.context()).tokens).toBeLessThan(200);
    await session.append(exchanges(10, 250));
    await session.compact();
    expect(JSON.stringify(summariser.requests)).toContain("(image)");
    expect(JSON.stringify(summariser.requests)).not.toContain(PNG.slice(0, 20));
  });

  test("a document of plain text is counted, found and summarised as text", async () => {
    const block = { type: "document", source: { type: "text", media_type: "text/plain", data: filler(900, "walrus") } };
    expect(await costOf(block)).toBe(cheapCount(block.source.data));
    const { session, summariser } = harness();
    await session.append([user(block), ...exchanges(10, 250)]);
    await session.compact();
    expect(labelsIn(...summariser.requests)).toContain("walrus");
    expect(await session.search("walrus")).toHaveLength(1);
  });

  test("old images are cleaned up in any shape", () => {
    const chat = exchanges(5, 1).map(({ role }) => ({ role, content: [text(1)] })) as ModelMessage[];
    const [first] = cleanUpImages([user({ type: "image_url", image_url: { url: URL } }), ...chat, user(text(1))]);
    expect(textOf(first)).toContain("image data removed");
  });
});

describe("estimates", () => {
  test.each([
    ["anthropic/claude-sonnet-4-5", png(1000, 1000), 1296],
    ["anthropic/claude-sonnet-4-20250514", jpeg(4000, 3000), 1568],
    ["anthropic/claude-opus-4-7", jpeg(4000, 3000), 4784],
    ["openai/gpt-4o", png(2048, 4096), 1105],
    ["openai/gpt-4o-mini", png(512, 512), 8500],
    ["openai/gpt-5", png(1024, 1024), 630],
    ["openai/gpt-5-mini", png(1024, 1024), 1659],
    ["openai/gpt-5.6", jpeg(4000, 3000), 11_750],
    ["google/gemini-3-pro", png(50, 50), 1120],
    ["test/model", "AAAA", 1600],
  ])("an image for %s", async (id, data, tokens) => {
    expect(await costOf(picture(data), id)).toBe(tokens);
  });

  test.each([pdf, packedPdf])("a PDF goes by its pages", async (make) => {
    expect(await costOf(document(make(40)), "google/gemini-3-pro")).toBe(40 * 560);
  });

  test.each(Object.entries(RECORDINGS))("%s goes by its duration", async (_name, data) => {
    expect(await costOf({ type: "input_audio", input_audio: { data } }, "openai/gpt-audio")).toBe(200);
  });

  test("a damaged file gets a sane figure", async () => {
    const files = [
      ...[png(9, 9), jpeg(9, 9)].map(picture),
      document(packedPdf(2)),
      ...Object.values(RECORDINGS).map((data) => ({ type: "file", mimeType: "audio/x", data })),
    ];
    const damage = fc.array(fc.tuple(fc.nat(70), fc.nat(255)));
    const property = fc.asyncProperty(
      fc.constantFrom(...files),
      damage,
      fc.nat(90),
      fc.boolean(),
      async (file, flips, end, isCut) => {
        const bytes = Buffer.from(file.data, "base64");
        for (const [at, byte] of flips) bytes[at] = byte;
        const tokens = await costOf({ ...file, data: bytes.toString("base64", 0, isCut ? end + 1 : undefined) });
        expect(tokens).toBeGreaterThan(0);
        expect(tokens).toBeLessThan(25_000);
      },
    );
    await fc.assert(property, { seed: 1, numRuns: 150 });
  });
});

describe("reported costs", () => {
  test.each([0, 1])("hold after %i earlier turns, an edit and a restart, and teach no ratio", async (turns) => {
    const [storage, llm] = [memoryStorage(), provider({ file: 50_000 })];
    const first = harness({ window: 200_000, storage, compaction: { keepRecentTokens: 100_000 } });
    if (turns) await first.session.append(user(text(3000))).then(() => first.session.step(llm));
    await first.session.append(user(LINKED, text(3000)));
    await first.session.step(llm);
    const [id] = await first.session.append(user(text(50)));
    await first.session.retract(id);
    await first.sessions.close();

    const { session } = harness({ window: 200_000, storage });
    await session.append(user(text(20_000)));
    const { tokens } = await session.context();
    expect(tokens / (await session.step(llm)).usage.input).toBeCloseTo(1, 2);
  });

  test("a linked file of an open request is carried past a compaction, with its cost", async () => {
    const [{ session }, llm] = [harness({ window: 200_000 }), provider({ file: 50_000 })];
    await session.append(user(LINKED, text(5)));
    await session.step(async (request) => ({
      ...(await llm(request)),
      ...toolRound("")[0],
      usage: (await llm(request)).usage,
    }));
    await session.append([...toolRound(filler(30_000)), ...toolRound(filler(30_000)), ...toolRound("done")]);
    await session.compact();
    const { tokens, messages } = await session.context();
    expect(messages[0].content).toEqual([
      expect.objectContaining({ text: expect.stringContaining("<summary>") }),
      LINKED,
    ]);
    expect(tokens / (await session.step(llm)).usage.input).toBeCloseTo(1, 1);
  });

  test("an image in an answer counts in the next request", async () => {
    const { session } = harness({ model: { id: "openai/gpt-5", contextWindow: 200_000 } });
    await session.append(user(text(100)));
    const usage = { input: 110, output: 5, cacheRead: 0, cacheWrite: 0 };
    const content = [{ type: "image_generation_call", result: png(1024, 1024, 500_000) }];
    await session.step(scriptedLlm([{ role: "assistant", content, usage }]));
    expect((await session.context()).tokens).toBeCloseTo(110 + 6 + 630, -1);
  });
});

describe("a file that is estimated not to fit", () => {
  async function withLongPdf() {
    const made = harness({ window: 200_000 });
    await made.session.append([...exchanges(3, 100), user(document(pdf(400)), text(5))]);
    return made;
  }

  test("is sent, and the history stays", async () => {
    const { session, summariser } = await withLongPdf();
    const llm = provider({ file: 90_000 });
    await session.step(llm);
    await session.append(user(text(5)));
    await session.step(llm);
    expect(llm.requests.map((request) => JSON.stringify(request).includes(pdf(400)))).toEqual([true, true]);
    expect(summariser.requests).toEqual([]);
  });

  test("is refused once the provider has counted it, and the next message works", async () => {
    const { session, summariser } = await withLongPdf();
    const llm = provider({ file: 500_000 });
    await expect(session.step(llm)).rejects.toMatchObject({ code: "MESSAGE_TOO_LARGE" });
    expect([llm.requests.length, summariser.requests.length]).toEqual([1, 0]);
    await session.append(user(text(5)));
    expect(textOf(await session.step(llm))).toBe("OK");
  });

  test("a small image is not blamed for a tokenizer", async () => {
    const { session } = harness({ window: 200_000 });
    await session.append([...exchanges(80, 1000), user(picture(png(99, 99)), text(5))]);
    const llm = provider({ file: 20, ratio: 2.4 });
    await session.step(llm);
    expect(JSON.stringify(llm.requests.at(-1))).toContain(png(99, 99));
  });
});

test.each([
  ["anthropic/claude-sonnet-4-5", picture(png(2001, 9)), 21, 14],
  ["anthropic/claude-sonnet-4-5", picture(png(2000, 9)), 21, 21],
  ["amazon-bedrock/nova", document(pdf(1)), 6, 4],
])("%s is held to its limits on files", async (id, block, sent, kept) => {
  const { session } = harness({ model: { id, contextWindow: 200_000 } });
  await session.append(Array.from({ length: sent }, () => user(block)));
  expect(JSON.stringify((await session.prepare()).messages).split(block.data).length - 1).toBe(kept);
});

describe("what a conversation teaches", () => {
  test("its ratio does not fail another", async () => {
    const { sessions, session } = harness({ window: 200_000 });
    for (let turn = 0; turn < 3; turn++) {
      await session.append(user(text(5000)));
      await session.step(provider({ ratio: 6 }));
    }
    await sessions.open("other").append(user(text(100_000)));
    expect(textOf(await sessions.open("other").step(provider({})))).toBe("OK");
  });

  test("a cut prompt lowers its own window, and a stated limit everyone's", async () => {
    const { sessions, session } = harness();
    const other = sessions.open("other");
    await other.append(user(text(5)));
    await session.append([...exchanges(10, 250), user(text(5))]);
    await session.step(
      scriptedLlm([{ ...textAnswer("Cut"), usage: { input: 1987, output: 1, cacheRead: 0, cacheWrite: 0 } }, "OK"]),
    );
    expect([(await session.status()).contextWindow, (await other.status()).contextWindow]).toEqual([1987, 8000]);
    await other.append([...exchanges(10, 250), user(text(5))]);
    await other.step(provider({ window: 4000 }));
    await sessions.open("third").append(user(text(5)));
    expect((await sessions.open("third").status()).contextWindow).toBe(4000);
  });

  test.each([0, 25_001, 90_001])("a usage.prompt of %i teaches no ratio", async (prompt) => {
    const { session } = harness({ window: 400_000 });
    await session.append(user(text(30_000)));
    const usage = { input: 120_000, output: 1, cacheRead: 0, cacheWrite: 0, prompt };
    await session.step(scriptedLlm([{ ...textAnswer("OK"), usage }]));
    const before = (await session.context()).tokens;
    await session.append(user(text(10_000)));
    expect((await session.context()).tokens - before).toBe(6 + cheapCount(filler(10_000)));
  });

  test("after the provider's own compaction, its reports give the size and teach no ratio", async () => {
    const { session } = harness({ window: 400_000 });
    const usage = (input: number) => ({ input, output: 7, cacheRead: 0, cacheWrite: 0 });
    const content = [{ type: "compaction", content: "Summary" }, text(1)];
    await session.append(user(text(30_000)));
    await session.step(scriptedLlm([{ role: "assistant", content, usage: { ...usage(500), prompt: 500 } }]));
    expect((await session.context()).tokens).toBeLessThanOrEqual(507);
    await session.append(user(text(30_000)));
    await session.step(scriptedLlm([{ ...textAnswer("OK"), usage: usage(45_001) }]));
    await session.append(user(text(10_000)));
    expect((await session.context()).tokens).toBe(45_008 + 6 + cheapCount(filler(10_000)));
  });
});
