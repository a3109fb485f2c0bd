import { textAnswer } from "threadkeep/testing";
import { expect, test } from "vitest";
import { exchanges, harness, image, textIn } from "../support/harness.js";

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
  const { session, say, sent } = harness({ window: 200_000 });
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
