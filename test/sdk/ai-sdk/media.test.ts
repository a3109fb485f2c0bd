import type { Block, ModelMessage } from "threadkeep";
import { expect, test } from "vitest";
import { response, said, served } from "./providers.js";
import { stage, text } from "./stage.js";

const base64 = (words: string) => Buffer.from(words).toString("base64");
const file = (mimeType: string, words: string) => ({ type: "file", mimeType, data: base64(words) });
const ALL = ["anthropic", "bedrock", "responses", "chat", "compatible", "google", "openrouter"] as const;
const round = (content: Block[]): ModelMessage[] => [
  { role: "user", content: "Go." },
  { role: "assistant", content: [{ type: "toolCall", id: "a", name: "look", arguments: {} }] },
  { role: "toolResult", toolCallId: "a", toolName: "look", content },
];
const PLACES: Record<string, (block: Block) => ModelMessage[]> = {
  "a user's message": (block) => [{ role: "user", content: [block] }],
  "a result": (block) => round([text("Found."), block]),
  "an answer": (block) => [
    { role: "user", content: "Go." },
    { role: "assistant", content: [block] },
    { role: "user", content: "And?" },
  ],
};

test.each(ALL.flatMap((provider) => Object.keys(PLACES).map((place) => [provider, place] as const)))(
  "%s: a file in %s reaches the model, or is named",
  async (provider, place) => {
    const { ask, sent } = served(provider);
    const send = (block: Block) => ask({ messages: PLACES[place](block), tools: [{ name: "look" }] });
    for (const block of [file("image/png", "a picture"), file("application/pdf", "a paper")]) {
      await send(block);
      // A quote that is escaped would show that the bytes went as text.
      expect(sent()).toContain(`${block.data}"`);
    }
    await send(file("text/markdown", "# Notes"));
    expect(sent()).toMatch(new RegExp(`# Notes|${base64("# Notes")}"`));
    await send(file("application/zip", "an archive"));
    expect(sent()).toContain("application/zip");
    await send({ type: "file", mimeType: "image/png", source: { type: "reference", reference: { other: "id" } } });
    expect(sent()).toContain("image/png content that this model cannot be sent");
  },
);

test("Gemini 2.5 gets one response for a call, whatever its result holds", async () => {
  const { ask, sent } = served("google", [], "gemini-2.5-pro");
  for (const said of [[], [text("One."), text("Two.")]]) {
    await ask({ messages: round([...said, file("image/png", "a picture")]) });
    expect(sent().match(/functionResponse/g)).toHaveLength(1);
  }
});

test("an image that OpenAI made is stored as an image, and is shown again", async () => {
  const data = base64("a picture");
  const { model, sent } = served("responses", [
    response([{ type: "image_generation_call", id: "ig_1", result: data }, said]),
  ]);
  const { say, stored } = stage(false);
  await say("Draw.", { model });
  await say("In blue.", { model });
  expect((await stored())[1]).toMatchObject({
    content: expect.arrayContaining([{ type: "image", data, mimeType: "image/png" }]),
  });
  expect(sent()).toContain(`data:image/png;base64,${data}`);
});

test("a URL that can no longer be downloaded fails no turn, and is sent again once it can", async () => {
  const { model, sent } = served("bedrock");
  const { say } = stage(false);
  let isDown = false;
  const experimental_download = async (files: Array<{ url: URL }>) =>
    files.map(({ url }) => {
      if (isDown && url.pathname === "/a") throw new Error("403 Forbidden");
      return { data: Buffer.from(url.href), mediaType: "image/png" };
    });
  const urls = ["https://files.invalid/a", "https://files.invalid/b"];
  const content = urls.map((url) => ({ type: "file", mediaType: "image/png", data: new URL(url) }));
  await say({ role: "user", content }, { model, experimental_download });
  for (isDown of [true, false]) {
    await say("And?", { model, experimental_download });
    expect(urls.map((url) => sent().includes(base64(url)))).toEqual([!isDown, true]);
    expect(sent().includes("could not be downloaded")).toBe(isDown);
  }
});
