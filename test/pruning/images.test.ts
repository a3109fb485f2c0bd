import { cleanUpImages, type LlmRequest, type MessageInput, type ModelMessage, textOf } from "threadkeep";
import { textAnswer } from "threadkeep/testing";
import { expect, test } from "vitest";
import { exchanges, harness, image, textIn } from "../support/harness.js";
import { MAIN, NO_IMAGE, NO_REFERENCE, pruning, resultsIn, round } from "./support.js";

const photo: MessageInput = { role: "user", content: [{ type: "text", text: "Look." }, image(40)] };
const imagesIn = ({ messages }: LlmRequest) => JSON.stringify(messages).split("image/png").length - 1;

const inMain: typeof pruning = (settings, options) => pruning(settings, options, MAIN);

test("with pruning off, images stay for three completed turns and then go, once", async () => {
  const chat = inMain({ mode: "off" });
  await chat.session.append([photo, ...round("look", [image(40)]), textAnswer("A cat.")]);
  for (let turn = 0; turn < 6; turn++) await chat.after(0);
  expect(chat.sent.map(imagesIn)).toEqual([2, 2, 2, 0, 0, 0]);
  expect(textOf(chat.sent[5].messages[0])).toBe(`Look.\n${NO_IMAGE}`);
  expect(resultsIn(chat.sent[5])).toEqual([NO_IMAGE]);
  expect(chat.prunings).toMatchObject([{ reason: "image-cleanup", changed: 2 }]);
});

test("neither a long tool loop nor messages that steer it or arrive from outside age an image", async () => {
  const chat = inMain();
  await chat.session.append([photo, textAnswer("A cat."), ...exchanges(2, 1)]);
  await chat.sessions.turn(MAIN, "Work.", async (session) => {
    for (let step = 0; step < 5; step++) {
      await session.append([...round("read", "ok"), { role: "user", content: "Faster." }]);
      await chat.session.append({ role: "user", content: "Meanwhile." });
      expect(imagesIn(await session.prepare({}))).toBe(1);
    }
  });
  expect(imagesIn(await chat.after(0))).toBe(0);
});

test("every image of a long turn goes when that turn has become old", async () => {
  const chat = inMain({ mode: "off" }, { window: 200_000 });
  const steps = (content: MessageInput["content"]) => Array.from({ length: 40 }, () => round("look", content)).flat();
  await chat.session.append([photo, ...steps([image(40)]), textAnswer("Cats.")]);
  await chat.session.append([photo, ...steps("ok"), textAnswer("A dog.")]);
  for (let turn = 0; turn < 5; turn++) await chat.after(0);
  expect(chat.sent.map(imagesIn)).toEqual([42, 42, 1, 0, 0]);
});

test("turns in which the model failed do not age an image", async () => {
  const chat = inMain();
  const failed: MessageInput = { role: "assistant", content: [], stopReason: "error" };
  for (let turn = 0; turn < 5; turn++) await chat.sessions.turn(MAIN, photo, (session) => session.append(failed));
  expect(imagesIn(await chat.after(0))).toBe(5);
});

test("pins, answers and files are left alone", async () => {
  const chat = inMain();
  const file = { type: "file", data: "AAAA", mimeType: "application/pdf" };
  await chat.session.pin("The logo is media://inbound/logo.png");
  await chat.session.append([{ role: "user", content: [file, image(40)] }, textAnswer("Saw media://inbound/a.png")]);
  await chat.session.append(exchanges(3, 1));
  const sent = await chat.after(0);
  expect(imagesIn(sent)).toBe(0);
  expect(textIn(sent)).toMatch(/inbound\/logo\.png.*inbound\/a\.png/s);
  expect(JSON.stringify(sent.messages)).toContain("application/pdf");
});

test.each([
  ["a [media attached: /tmp/p[1].png (image/png) | media://inbound/p] b", "a # b"],
  ["[media attached 1/2: a.png]\n[Image: source: /tmp/b.png]", "#\n#"],
  ["See media://inbound/a.png, then (media://inbound/b.png).", "See #, then (#)."],
  ["[media attached: never closed\nand [this] stays", "[media attached: never closed\nand [this] stays"],
])("cleanUpImages turns %j into %j, and is idempotent", (text, expected) => {
  const turn = (content: string): ModelMessage[] => [{ role: "user", content }, textAnswer("OK.")];
  const cleaned = cleanUpImages([text, text, "", "", ""].flatMap(turn));
  expect(textOf(cleaned[0])).toBe(expected.replaceAll("#", NO_REFERENCE));
  expect(textOf(cleaned[2])).toBe(text);
  expect(cleanUpImages(cleaned)).toEqual(cleaned);
});

test("a new image stays when an answer arrives after its request was summarised", async () => {
  const { session, say, sent } = harness();
  await session.append([...exchanges(2, 10), { role: "user", content: "Well?" }]);
  await session.prepare();
  await session.append(textAnswer("Wait."));
  await session.compact();
  await session.append({ role: "user", content: [image(40)] });
  await session.record(textAnswer("Late."));
  await say("What is on it?");
  expect(JSON.stringify(sent[0].messages)).toContain("image/png");
});

test("a reference goes even if its turn became old between a request and its retry", async () => {
  const { session, say, sent } = inMain({ mode: "off" }, { window: 200_000 });
  await say("See media://inbound/a.png");
  await session.append([...exchanges(2, 10), { role: "user", content: "Well?" }]);
  await session.prepare();
  await session.append([textAnswer("Wait."), { role: "user", content: "And now?" }]);
  await session.append({ role: "user", content: [image(4000)] });
  await session.append([textAnswer("A cat."), { role: "user", content: "Go on." }]);
  await session.recover(Object.assign(new Error("413 Request exceeds the maximum size"), { status: 413 }));
  await session.record(textAnswer("Late."));
  await say("Next.");
  expect(textIn(sent[1])).toContain("See [media reference removed");
});
