import assert from "node:assert/strict";
import { readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { test } from "node:test";
import type { Request } from "playwright-core";
import { fixture } from "./fixture.ts";
import type { Visitor } from "./visitor.ts";

const { app, visit } = await fixture();

function saying(text: string): object {
  return { id: crypto.randomUUID(), role: "user", parts: [{ type: "text", text }] };
}

/** A turn without the page, to fill the store quickly. */
async function post(user: Visitor, id: string, text: string): Promise<void> {
  const data = { id, trigger: "submit-message", messages: [saying(text)] };
  assert.equal((await user.page.request.post("/api/chat", { data })).status(), 200);
}

/** Sends a request that a page made once more, with this user's cookie. */
async function replay(user: Visitor, request: Request): Promise<string> {
  const { cookie: _, ...headers } = request.headers();
  return (await user.page.request.post(request.url(), { headers, data: request.postData() })).text();
}

async function everythingStored(): Promise<string> {
  const files = (await readdir(app.dir, { recursive: true, withFileTypes: true })).filter((file) => file.isFile());
  return (await Promise.all(files.map((file) => readFile(join(file.parentPath, file.name), "utf8")))).join("\n");
}

test("the sidebar pages through the chats, newest first, and each opens as it was left", async () => {
  const user = await visit("many");
  const titles = Array.from({ length: 12 }, (_, index) => `Count to ${12 - index}`);
  for (const title of titles.toReversed()) {
    await user.newChat();
    await user.say(title);
  }
  assert.deepEqual(await user.chats.allInnerTexts(), titles.slice(0, 10));
  await user.shoot("desktop-sidebar");
  await user.button("Older").click();
  await user.page.getByText("Page 2").waitFor();
  assert.deepEqual(await user.chats.allInnerTexts(), titles.slice(10));
  assert.ok(await user.button("Older").isDisabled());

  await user.chats.first().click();
  await user.page.getByRole("heading", { name: "Count to 2", exact: true }).waitFor();
  await user.say("Count to 3");
  assert.equal(await user.chats.first().innerText(), "Count to 2");
  await user.newChat();
  await user.page.goBack();
  await user.messages.first().waitFor();
  assert.deepEqual(await user.texts(), ["Count to 2", "1, 2", "Count to 3", "1, 2, 3"]);
});

test("a second user gets nothing from the first one's chat id, and changes nothing", async () => {
  const [first, second] = [await visit("first"), await visit("second")];
  const id = first.chatId;
  for (let n = 0; n < 11; n++) await post(first, `other-${n}`, "Count to 1");
  await first.say("The code is 7391-secret");
  for (let n = 0; n < 20; n++) await post(first, id, "Count to 1");
  await first.reload();

  // Every action that takes an argument is used once, and recorded.
  const requests: Request[] = [];
  first.page.on("request", (request) => request.method() === "POST" && requests.push(request));
  await first.button("Show earlier messages").click();
  await first.page.getByText("You wrote “The code is 7391-secret”").waitFor();
  assert.equal(await first.messages.count(), 42);
  await first.button("Older").click();
  await first.page.getByText("Page 2").waitFor();
  await first.turn(() => first.button("Regenerate").last().click());
  await first.button("Previous version").click();
  await first.page.getByText("1 / 2").waitFor();
  await first.idle();
  await first.say("Remember 7391-secret");
  await first.turn(() => first.button("Approve").click());
  await first.say("Remember the other 7391-secret");
  await first.reload();
  const before = await first.messages.allInnerTexts();
  const actions = requests.filter((request) => request.headers()["next-action"]);
  const [earlier] = actions;
  assert.ok(earlier);
  assert.match(await replay(first, earlier), /7391-secret/);
  assert.equal(new Set(actions.map((request) => request.headers()["next-action"])).size, 4);

  const html = await (await second.page.goto(`/chat/${id}`))?.text();
  await second.idle();
  assert.doesNotMatch(html ?? "", /7391-secret/);
  assert.equal(await second.messages.count(), 0);
  assert.equal(await second.chats.count(), 0);
  for (const request of actions) assert.doesNotMatch(await replay(second, request), /7391-secret|other-\d/);

  // The route gets the first user's regeneration and approval, with all their ids.
  const [regenerate, , approve] = requests.filter((request) => request.url().endsWith("/api/chat"));
  assert.ok(regenerate && approve);
  for (const request of [regenerate, approve])
    assert.equal((await second.page.request.post("/api/chat", { data: request.postDataJSON() })).status(), 409);
  await second.say("Count to 2");
  await second.reload();
  assert.deepEqual(await second.texts(), ["Count to 2", "1, 2"]);
  assert.equal(await second.figure("Pinned notes"), 0);

  await first.reload();
  assert.deepEqual(await first.messages.allInnerTexts(), before);
  assert.ok(await first.button("Approve").isVisible());
  // The two actions that name a message looked for it in the second user's own chat, and threw.
  const thrown = app.errors.splice(0).join("").match(/⨯.*/g) ?? [];
  assert.deepEqual(
    thrown.map((line) => /owner:second:\S+ has no (\w+)/.exec(line)?.[1]),
    ["message", "entry"],
  );
});

test("a malformed request gets a 400", async () => {
  const user = await visit("malformed");
  for (const data of ["{", {}, { trigger: "submit-message", messages: [saying("No id")] }])
    assert.equal((await user.page.request.post("/api/chat", { data })).status(), 400);
});

test("Erase my data leaves nothing of one user on disk, and all of another", async () => {
  const [leaving, staying] = [await visit("leaving"), await visit("staying")];
  await staying.say("Keep the heron");
  await leaving.say("Forget the walrus");
  const url = leaving.page.url();
  await leaving.newChat();
  await leaving.say("Forget the other walrus");
  await leaving.button("Erase my data").click();
  await leaving.shoot("desktop-erase");
  await leaving.page.keyboard.press("Escape");
  assert.match(await everythingStored(), /walrus/);

  await leaving.button("Erase my data").click();
  await leaving.button("Erase everything").click();
  await leaving.page.getByText("No chats yet.").waitFor();
  assert.equal(await leaving.messages.count(), 0);
  assert.doesNotMatch(await everythingStored(), /walrus|leaving/);
  await leaving.page.goto(url);
  await leaving.idle();
  await leaving.say("Count to 2");
  assert.deepEqual(await leaving.texts(), ["Count to 2", "1, 2"]);
  await staying.reload();
  assert.equal((await staying.texts())[0], "Keep the heron");
});
