import { lastAssistantMessageIsCompleteWithToolCalls } from "ai";
import { memoryStorage } from "threadkeep";
import { importUIMessages, streamTurn, toUIMessages } from "threadkeep/ai-sdk";
import { expect, test, vi } from "vitest";
import { atRest, call, HANG, target, text, web } from "./web.js";

const saying = (words: string, id = "u") => ({ messages: [{ id, role: "user", parts: [text(words)] }] });

test("waitUntil covers the record of an answer that was stopped", async () => {
  const work: Promise<void>[] = [];
  const storage = memoryStorage();
  const appendLog = storage.appendLog.bind(storage);
  let written = "";
  storage.appendLog = async (...given) => {
    await new Promise(setImmediate);
    const result = await appendLog(...given);
    written += given.slice(0, 2).join();
    return result;
  };
  const { post, answers } = web({}, { storage, waitUntil: (promise) => work.push(promise) });
  answers.push([call("a")], [text("Half"), HANG]);
  const reader = ((await post(saying("Go"))).body as ReadableStream).pipeThrough(new TextDecoderStream()).getReader();
  while (!(await reader.read()).value?.includes("Half"));
  await reader.cancel();
  await Promise.all(work);
  expect(written).toContain("data-progress");
});

test("imports at once, from two servers, store each message once", async () => {
  const old = web();
  await old.chat.sendMessage({ text: "Hi" });
  const storage = memoryStorage();
  const [one, other] = [web({}, { storage }), web({}, { storage })];
  await Promise.all([one, one, other].map(({ session }) => importUIMessages(session, old.chat.messages)));
  await one.agree(old.chat);
});

test.each([false, true])("an approval holds behind background answers, reloaded: %s", async (isReloaded) => {
  const { chat, clientOf, answers, lastCall, sessions, session, model, runs, bodies, post } = web();
  await chat.sendMessage({ text: "Hi" });
  answers.push([call("p", "pay")], [text("Report 1")], [text("Report 2")], [text("Report 3")], [text("Paid.")]);
  await chat.sendMessage({ text: "Pay" });
  for (const prompt of ["One", "Two", "Three"])
    await (await streamTurn(sessions, target, { model, prompt }, { source: "cron" })).turn;
  const client = isReloaded ? clientOf(await toUIMessages(session)) : chat;
  await client.addToolApprovalResponse({ id: lastCall()?.approval?.id as string, approved: true });
  await client.sendMessage();
  expect(client.error).toBeUndefined();
  expect(await (await post(bodies.at(-1))).text()).toContain("Paid.");
  expect(runs).toEqual(["p"]);

  const all = await toUIMessages(session);
  expect(all).toHaveLength(7);
  expect(atRest(all.slice(0, client.messages.length))).toEqual(atRest(client.messages));
  for (const limit of [1, 2, 3, 4]) {
    const pages = [await toUIMessages(session, { limit })];
    while (pages[0].length > 0) pages.unshift(await toUIMessages(session, { limit, before: pages[0][0].id }));
    expect(pages.flat()).toEqual(all);
  }
});

test.each([false, true])("a client's tool waits behind a background answer, reloaded: %s", async (isReloaded) => {
  const { chat, clientOf, answers, sessions, session, model, prompt } = web();
  answers.push([call("x", "locate")], [text("Report")], [text("Sunny there.")]);
  await chat.sendMessage({ text: "Where am I?" });
  await (await streamTurn(sessions, target, { model, prompt: "Report" }, { source: "cron" })).turn;
  // The SDK's own rule looks only at the last message.
  const sendAutomaticallyWhen = ({ messages }) =>
    lastAssistantMessageIsCompleteWithToolCalls({ messages: messages.slice(0, 2) });
  const client = clientOf(isReloaded ? await toUIMessages(session) : chat.messages, { sendAutomaticallyWhen });
  await client.addToolOutput({ tool: "locate", toolCallId: "x", output: "Lisbon" });
  await vi.waitFor(() => expect(JSON.stringify(client.messages[1])).toContain("Sunny there."), { timeout: 20_000 });
  expect(prompt()).toContain("Lisbon");
});

test("a double click sends once and pays once", async () => {
  const { post, answers, model, runs, session, clientOf } = web();
  answers.push([call("p", "pay")], [text("Paid.")]);
  const twice = (body: unknown) => Promise.all([body, body].map(async (same) => (await post(same)).text()));
  for (const response of await twice(saying("Pay"))) expect(response).toContain("tool-approval-request");
  const client = clientOf(await toUIMessages(session));
  const id = Reflect.get(client.messages[1].parts[1], "approval").id;
  await client.addToolApprovalResponse({ id, approved: true });
  for (const response of await twice({ messages: client.messages })) expect(response).toContain("Paid.");
  expect([runs, model.doStreamCalls.length]).toEqual([["p"], 2]);
});

test("what is recalled for the model is not shown after a reload", async () => {
  const { chat, agree, session, prompt } = web();
  await chat.sendMessage({ text: `${"We talked of the weather. ".repeat(300)}My parrot is called Zanzibar.` });
  await session.compact();
  await chat.sendMessage({ text: "What is my parrot called?" });
  expect(prompt()).toContain("[Recalled");
  await agree();
  await chat.regenerate();
  await agree();
});
