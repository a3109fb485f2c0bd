import { expect } from "vitest";
import { filler } from "../../support/harness.js";
import { pdf, png, wav } from "../files.js";
import { READING_PDF, type Scenario, SEEING, type Stage } from "../stage.js";

const SMALL = { model: { contextWindow: 32_000 } };

/** The file is media in the last request, and nothing was done to make room for it. */
function expectSent({ last, reductions }: Stage, { data }: { data: string }): void {
  expect(
    last().parts.some(({ media }) => media?.data === data),
    "the file is in the request",
  ).toBe(true);
  expect(reductions).toEqual([]);
}

const inOwnShape = (file: ReturnType<typeof png>) => async (stage: Stage) => {
  expect(await stage.say({ text: "Read this.", file, native: true })).toBe("Noted.");
  await stage.restart();
  await stage.say("Thanks.");
  expectSent(stage, file);
  expect((await stage.session().context()).tokens).toBeLessThan(10_000);
};

const asOurBlock = (file: ReturnType<typeof png>) => async (stage: Stage) => {
  await stage.session().append({ role: "user", content: [{ type: "file", ...file, filename: "q3.final.bin" }] });
  expect(await stage.say("What is in it?")).toBe("Noted.");
  expectSent(stage, file);
};

export const media: Scenario[] = [
  {
    name: "a 300 kB PDF in the SDK's shape counts by its pages",
    apis: READING_PDF,
    setting: SMALL,
    play: inOwnShape(pdf(2, 300_000)),
  },
  {
    name: "a 300 kB image in the SDK's shape counts by its size",
    apis: SEEING,
    setting: SMALL,
    play: inOwnShape(png("large", 300_000)),
  },
  {
    name: "a file block with a PDF reaches the API",
    apis: READING_PDF,
    setting: SMALL,
    play: asOurBlock(pdf(2, 300_000)),
  },
  {
    name: "a file block with audio reaches the API",
    apis: ["openai", "gemini", "gemini-chat"],
    setting: SMALL,
    play: asOurBlock(wav()),
  },
  {
    name: "audio that the API cannot take leaves a note",
    apis: ["anthropic", "bedrock", "responses"],
    async play({ session, say, last }) {
      await session().append({ role: "user", content: [{ type: "file", ...wav() }] });
      expect(await say("What is in it?")).toBe("Noted.");
      expect(last().parts.filter(({ media }) => media).length).toBe(0);
      expect(last().sent).toMatch(/audio|file|recording/i);
    },
  },
  {
    name: "a generated image counts as an image",
    apis: ["responses"],
    setting: { ...SMALL, imageGeneration: true },
    streams: true,
    async play({ server, say, session, reductions }) {
      const { data } = png("drawn", 300_000);
      server.script.push({ image: data, text: "Drawn." });
      expect(await say("Draw a cat.")).toBe("Drawn.");
      server.heldItems.clear();
      expect(await say("Thanks.")).toBe("Noted.");
      expect([...reductions, ...server.refusals]).toEqual([]);
      expect(JSON.stringify(await session().history()).includes(data), "the image is stored").toBe(true);
    },
  },
  {
    name: "one conversation's long PDF teaches another nothing",
    apis: READING_PDF,
    async play({ say, session, reductions }) {
      await say(filler(15_000), "a");
      await say({ text: "Read this.", file: pdf(45) }, "a");
      await say("Thanks.", "a");
      expect(await say(filler(100_000), "b")).toBe("Noted.");
      await session("c").append({ role: "user", content: filler(30_000) });
      expect((await session("c").context()).tokens).toBeLessThan(45_000);
      expect(reductions).toEqual([]);
    },
  },
];
