import { expect } from "vitest";
import { filler } from "../../support/harness.js";
import { pdf, png } from "../files.js";
import type { Attachment } from "../routes/route.js";
import { type Part, Refusal } from "../servers/api.js";
import { ALL, READING_PDF, type Scenario, SEEING, type Stage } from "../stage.js";

const [GOOD, BROKEN] = [png("good"), png("broken")];
const FACT = "the code word is heron";

const holds =
  ({ data, url, fileId }: Attachment) =>
  ({ media }: Part) =>
    media !== undefined && (media.data ?? media.url) === (data ?? url ?? fileId);

function refuse(
  { server }: Stage,
  isBad: (part: Part) => boolean,
  message: string,
  { errorCode, ...fields }: Refusal["fields"] & { errorCode?: string } = {},
): void {
  server.screen = ({ parts }) => {
    const paths = parts.filter(isBad).map(({ path = "" }) => path);
    if (paths.length > 0)
      throw new Refusal(message, { ...fields, details: errorCode ? { error_code: errorCode, paths } : undefined });
  };
}

/** Later turns work, and after a restart need no second refusal. The rest is still seen, and summaries work. */
async function expectToGoOn(stage: Stage): Promise<void> {
  expect(await stage.say(filler(500, "next"))).toBe("Noted.");
  const refused = stage.server.refusals.length;
  expect(refused, "refusals").toBeGreaterThan(0);
  await stage.restart();
  expect(await stage.say(filler(500, "later"))).toBe("Noted.");
  expect(stage.server.refusals.length, "refusals after a restart").toBe(refused);
  expect(stage.last().sent).toContain(FACT);
  await stage.summarise();
  expect(await stage.say("And now?")).toBe("Noted.");
  expect(stage.last().sent).toContain(FACT);
}

const badFile = (file: Attachment & { data: string }, message: string, errorCode?: string) => async (stage: Stage) => {
  await stage.say(FACT);
  refuse(stage, holds(file), message, { errorCode });
  await stage.attempt({ text: "Look.", file });
  await expectToGoOn(stage);
  expect(JSON.stringify(await stage.session().history()).includes(file.data), "the file is still stored").toBe(true);
};

const goneLater = (file: Attachment, message: string, fields: Parameters<typeof refuse>[3]) => async (stage: Stage) => {
  await stage.say({ text: "Look.", file });
  expect(stage.last().parts.some(holds(file)), "the file is sent at first").toBe(true);
  await stage.say(FACT);
  refuse(stage, holds(file), message, fields);
  await expectToGoOn(stage);
};

const filtered = (message: string, code?: string) => async (stage: Stage) => {
  await stage.say(FACT);
  refuse(stage, ({ text }) => text.includes("FORBIDDEN"), message, { code });
  await stage.attempt("Some FORBIDDEN words.");
  await expectToGoOn(stage);
};

const OUTAGES = [
  new Refusal("Internal server error while processing the image", { status: 500 }),
  new Refusal("Overloaded", { status: 503 }),
  new Refusal("Rate limit reached for input images per minute", { status: 429, code: "rate_limit_exceeded" }),
  new Refusal("Incorrect API key provided", { status: 401, code: "invalid_api_key" }),
  new Refusal("API key not valid. Please pass a valid API key."),
  new Refusal("Your credit balance is too low to access the API."),
  new Refusal("Something is amiss on our side."),
  new TypeError("fetch failed"),
];

export const refusals: Scenario[] = [
  { name: "an undecodable image", apis: SEEING, streams: true, play: badFile(BROKEN, "Could not process image") },
  {
    name: "an image, in words not seen before",
    apis: SEEING,
    play: badFile(BROKEN, "Raster payload 2 is gibberish to our decoder"),
  },
  {
    name: "an image, in words that name nothing",
    apis: SEEING,
    play: badFile(BROKEN, "Die Anfrage wurde abgelehnt (E4711)."),
  },
  {
    name: "a locked PDF",
    apis: READING_PDF,
    play: badFile(pdf(1), "The PDF specified is password protected.", "media_processing_failed"),
  },
  {
    name: "only the block in `paths` goes",
    apis: ["anthropic"],
    async play(stage) {
      const newer = png("newer");
      for (const file of [GOOD, BROKEN]) await stage.say({ text: "Look.", file });
      refuse(stage, holds(BROKEN), "See details.", { errorCode: "media_processing_failed" });
      expect(await stage.say({ text: "Look.", file: newer })).toBe("Noted.");
      expect([GOOD, newer].map((file) => stage.last().parts.some(holds(file)))).toEqual([true, true]);
      expect(stage.server.refusals).toHaveLength(1);
    },
  },
  {
    name: "an expired URL",
    apis: ["anthropic", "openai", "openrouter", "responses"],
    play: goneLater(
      { mimeType: "image/png", url: "https://files.invalid/a.png" },
      "Error while downloading https://files.invalid/a.png.",
      { code: "invalid_image_url", errorCode: "media_download_failed" },
    ),
  },
  {
    name: "an upload that is gone",
    apis: ["anthropic", "openai", "responses"],
    play: goneLater({ mimeType: "application/pdf", fileId: "file-011" }, "File not found: file-011", { status: 404 }),
  },
  {
    name: "a content filter",
    apis: ALL,
    play: filtered(
      "The response was filtered due to the prompt triggering the content management policy.",
      "content_filter",
    ),
  },
  {
    name: "a content filter, in words not seen before",
    apis: ALL,
    play: filtered("We would rather not discuss part of this conversation."),
  },
  {
    name: "a corrupt signature",
    apis: ["anthropic", "bedrock", "openrouter", "responses", "gemini", "gemini-chat"],
    setting: { thinking: 2000, maxTokens: 8000 },
    async play(stage) {
      stage.server.script.push({ calls: ["lookup"] });
      await stage.say(FACT);
      stage.server.corruptSignatures();
      await expectToGoOn(stage);
    },
  },
  {
    name: "an image is left out only for the model without vision",
    apis: SEEING,
    async play(stage) {
      await stage.say({ text: "Look.", file: GOOD });
      const { model: seeing } = stage.last();
      const { id } = stage.model();
      stage.server.screen = ({ model, parts }) => {
        if (model !== seeing && parts.some(holds(GOOD))) throw new Refusal("This model does not support image input.");
      };
      await stage.restart({ model: { id: `${id}-lite` } });
      expect(await stage.say("Hello?")).toBe("Noted.");
      await stage.restart();
      await stage.say("What was in the picture?");
      expect(stage.last().parts.some(holds(GOOD)), "the image is back").toBe(true);
    },
  },
  {
    name: "one conversation's refusal takes nothing from another",
    apis: SEEING,
    async play(stage) {
      refuse(stage, holds(BROKEN), "Could not process image");
      await stage.attempt({ text: "Look.", file: BROKEN }, "a");
      expect(await stage.say("Hello?", "a")).toBe("Noted.");
      await stage.say({ text: "Look.", file: GOOD }, "b");
      expect(stage.last().parts.some(holds(GOOD)), "the other's image is sent").toBe(true);
    },
  },
  {
    name: "an outage, a rate limit or a bad key drops nothing",
    apis: SEEING,
    setting: { thinking: 2000, maxTokens: 8000 },
    async play({ server, say, last }) {
      await say({ text: FACT, file: GOOD });
      const { thought } = last().answer;
      await say("Keep it in mind.");
      const hadThought = last().sent.includes(thought?.signature ?? "none");
      for (const [at, outage] of OUTAGES.entries()) {
        server.screen = () => {
          throw outage;
        };
        await expect(say(`Question ${at}?`)).rejects.toThrow();
      }
      server.screen = () => {};
      expect(await say("Back?")).toBe("Noted.");
      expect(last().parts.some(holds(GOOD)), "the image is still sent").toBe(true);
      expect(last().sent.includes(thought?.signature ?? "none"), "the thinking is still sent").toBe(hadThought);
      for (const text of [FACT, ...OUTAGES.map((_, at) => `Question ${at}?`)]) expect(last().sent).toContain(text);
    },
  },
  {
    name: "an invented tool name is valid on replay",
    apis: ALL,
    async play({ server, say, attempt }) {
      server.script.push({ calls: ["multi_tool_use.parallel", `grep -r ${"needle ".repeat(40)}`] });
      // Some SDKs end the run when a tool is unknown.
      await attempt("What is on today?");
      expect(await say("Hello?")).toBe("Noted.");
    },
  },
];
