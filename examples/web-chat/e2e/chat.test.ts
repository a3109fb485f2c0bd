import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { test } from "node:test";
import { fixture } from "./fixture.ts";
import { PHONE, type Visitor } from "./visitor.ts";

const { visit } = await fixture();

async function assertSameAfterReload(user: Visitor): Promise<void> {
  const shown = await user.messages.allInnerTexts();
  await user.reload();
  assert.deepEqual(await user.messages.allInnerTexts(), shown);
}

async function showVersion(user: Visitor, message: number, way: "Previous" | "Next", place: string): Promise<void> {
  await user.button(`${way} version`, user.messages.nth(message)).click();
  await user.messages.nth(message).getByText(place).waitFor();
  await user.idle();
}

test("the chat route is at most ten lines", async () => {
  assert.ok((await readFile("app/api/chat/route.ts", "utf8")).trimEnd().split("\n").length <= 10);
});

test("a visitor is sent to a sign-in that says it is a stub", async () => {
  const user = await visit();
  await user.page.goto("/chat/any");
  await user.page.getByText("This sign-in is a stub.").waitFor();
  await user.shoot("desktop-sign-in");
  assert.equal((await user.page.request.post("/api/chat", { data: {} })).status(), 401);
});

test("markup stays text in the message, the answer and the title", async () => {
  const user = await visit("markup");
  await user.shoot("desktop-empty");
  const text = '<img src=x onerror="alert(1)"> <b>bold</b>';
  await user.say(text);
  const [question, answer] = await user.texts();
  assert.equal(question, text);
  assert.ok(answer?.includes(text));
  assert.deepEqual(await user.chats.allInnerTexts(), [text]);
  assert.equal(await user.page.locator("img, b").count(), 0);
  await assertSameAfterReload(user);
});

test("an answer streams, and Stop keeps what had come", async () => {
  const user = await visit("stop");
  await user.box.fill("Count to 3000");
  await user.button("Send").click();
  await user.page.getByText("8, 9, 10,").waitFor();
  await user.button("Stop").click();
  await user.idle();
  assert.match((await user.texts())[1] ?? "", /^1, 2, .* 10,/);
  await user.say("Still there?");
  await user.reload();
  const [, partial = "", , answer = ""] = await user.texts();
  assert.match(partial, /^1, 2, .* 10,/);
  assert.doesNotMatch(partial, /3000/);
  assert.match(answer, /Still there\?/);
});

test("a tool runs, and one that needs approval waits for it, across a reload too", async () => {
  const user = await visit("tools");
  await user.say("What time is it?");
  assert.match((await user.texts())[1] ?? "", /currentTime\s+Done.*The tool answered: .* GMT/s);

  await user.say("Remember that the launch is on Friday");
  await user.shoot("desktop-approval");
  await assertSameAfterReload(user);
  assert.equal(await user.figure("Pinned notes"), 0);
  await user.turn(() => user.button("Approve").click());
  assert.match((await user.texts())[3] ?? "", /pinNote\s+Done.*The tool answered: Pinned/s);
  assert.equal(await user.figure("Pinned notes"), 1);

  await user.say("Remember that the launch is off");
  await user.turn(() => user.button("Deny").click());
  assert.match((await user.texts())[5] ?? "", /pinNote\s+Denied/);
  assert.equal(await user.figure("Pinned notes"), 1);
  await assertSameAfterReload(user);
});

test("regenerating and editing keep each version, with what followed it", async () => {
  const user = await visit("versions");
  await user.say("Plan a trip by train");
  await user.say("Add a day");
  const first = await user.texts();

  await user.turn(() => user.button("Regenerate", user.messages.nth(1)).click());
  const second = await user.texts();
  assert.equal(second.length, 2);
  assert.notEqual(second[1], first[1]);
  await showVersion(user, 1, "Previous", "1 / 2");
  assert.deepEqual(await user.texts(), first);
  await showVersion(user, 1, "Next", "2 / 2");
  assert.deepEqual(await user.texts(), second);

  await user.button("Edit").click();
  await user.page.getByLabel("Edit your message").fill("Plan a trip by bicycle");
  await user.shoot("desktop-edit");
  await user.turn(() => user.button("Save").click());
  assert.match((await user.texts()).join("|"), /^Plan a trip by bicycle\|You wrote “Plan a trip by bicycle”[^|]*$/);
  await assertSameAfterReload(user);
  await showVersion(user, 0, "Previous", "1 / 2");
  assert.deepEqual(await user.texts(), second);
  await user.say("Go on from here");
  assert.deepEqual((await user.texts()).slice(0, 3), [...second, "Go on from here"]);
  await assertSameAfterReload(user);
  await user.shoot("desktop-versions");
});

test("attachments reach the model, and outlast an edit and a reload", async () => {
  const user = await visit("files");
  const picker = user.page.locator("input[type=file]");
  await picker.setInputFiles({ name: "huge.txt", mimeType: "text/plain", buffer: Buffer.alloc(5e6) });
  await user.page.getByText("huge.txt is larger than 4 MB.").waitFor();
  await picker.setInputFiles([
    { name: "screen.png", mimeType: "image/png", buffer: await user.page.screenshot() },
    { name: "list.txt", mimeType: "text/plain", buffer: Buffer.from("oats and lentils") },
  ]);
  await user.button("Remove list.txt").waitFor();
  await user.say("Look at these");
  await user.button("Edit").click();
  await user.page.getByLabel("Edit your message").fill("Read these");
  await user.turn(() => user.button("Save").click());
  await assertSameAfterReload(user);
  const [question = "", answer = ""] = await user.texts();
  assert.match(question, /list\.txt\s+Read these/);
  assert.match(answer, /oats and lentils.*attached 1 file/s);
  const image = user.page.getByRole("img", { name: "screen.png" });
  assert.equal(await image.evaluate((it: HTMLImageElement) => it.decode().then(() => it.naturalWidth)), 1200);
  await user.shoot("desktop-attachments");
});

test("the meter follows the context, and a reload after a compaction shows every message", async () => {
  const user = await visit("long");
  const sizes: number[] = [];
  for (let n = 1; (await user.figure("Compactions")) === 0; n++) {
    assert.ok(n < 12, "The chat was never compacted.");
    await user.say(`Report ${n}. ${"The tide came in and went out again. ".repeat(130)}End of report ${n}.`);
    sizes.push(await user.figure("Context"));
  }
  const [first = 0, second = 0] = sizes;
  assert.ok(first > 1000 && second > first + 1000 && (sizes.at(-1) ?? 0) < (sizes.at(-2) ?? 0), String(sizes));
  assert.equal(await user.figure("Model calls"), sizes.length);
  assert.ok((await user.figure("Input tokens")) > 8000 && (await user.figure("Output tokens")) > 0);
  await assertSameAfterReload(user);
  assert.equal(await user.messages.count(), 2 * sizes.length);
  await user.say("And now?");
  assert.match((await user.texts()).at(-1) ?? "", /And now\?/);
  await user.page.getByText(/^Context \d+%$/).click();
  await user.shoot("desktop-compacted");
});

test("a phone shows the chat or the list, and nothing is wider than its screen", async () => {
  const user = await visit("phone", { viewport: PHONE, hasTouch: true, isMobile: true, colorScheme: "dark" });
  await user.shoot("phone-empty");
  await user.say(`A long word: ${"wide".repeat(20)}`);
  await user.turn(() => user.button("Regenerate").click());
  await user.say("Remember that the launch is on Friday");
  await user.shoot("phone-chat");
  for (const box of await user.page.locator("html, .scroller").all())
    assert.equal(await box.evaluate((it) => it.scrollWidth), PHONE.width);
  assert.equal(await user.chats.count(), 0);
  await user.button("Chats").click();
  await user.shoot("phone-list");
  assert.equal(await user.box.count(), 0);
  await user.chats.first().click();
  await user.box.waitFor();
});
