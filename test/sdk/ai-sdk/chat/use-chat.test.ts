import { ToolLoopAgent, tool } from "ai";
import fc from "fast-check";
import { chatResponse, importUIMessages, streamTurn, toUIMessages } from "threadkeep/ai-sdk";
import { expect, test } from "vitest";
import { z } from "zod";
import { atRest, call, HANG, PNG, target, text, web } from "./web.js";

const SOURCE = { type: "source", sourceType: "url", id: "s", url: "https://example.com/a", title: "A" };
const RICH = () => [
  [{ type: "reasoning", text: "Let me look." }, text("Looking."), call("a")],
  [SOURCE, { type: "file", mediaType: "image/png", data: { type: "data", data: PNG.split(",")[1] } }, text("Found.")],
];
const FILE = { type: "file" as const, mediaType: "image/png", filename: "dot.png", url: PNG };

test("an answer of several steps reloads as the client had it, also behind a compaction", async () => {
  const { chat, answers, agree, session, prompt } = web();
  answers.push(...RICH());
  await chat.sendMessage({ text: "Find it", files: [FILE], metadata: { sentAt: 5 } });
  expect(chat.messages[1].parts.map(({ type }) => type).join(" ")).toMatch(
    /^step-start reasoning text .*data-progress.* step-start source-url file text$/,
  );
  expect(chat.messages[1].metadata).toEqual({ tokens: 210 });
  await agree();
  await session.pin("A pin");
  await session.notify("A notice");
  expect((await session.compact()).compacted).toBe(true);
  await chat.sendMessage({ text: "", files: [FILE] });
  expect(prompt()).toContain("<summary>");
  await agree();
});

test("an answer's text and a user's file are stored once", async () => {
  const { chat, answers, session } = web();
  answers.push([text("A rare sentence.")]);
  await chat.sendMessage({ text: "Hi", files: [FILE] });
  const stored = JSON.stringify(await session.history());
  expect([stored.split("A rare sentence.").length, stored.split(PNG.slice(-30)).length]).toEqual([2, 2]);
});

test("an edit and a regenerate leave versions, each with all that followed it", async () => {
  const { chat, answers, agree, session, prompt } = web();
  answers.push(...RICH(), [text("Second")], [text("Again")], [text("Edited")]);
  await chat.sendMessage({ text: "One" });
  await chat.sendMessage({ text: "Two" });
  const original = atRest(chat.messages);
  await chat.regenerate({ messageId: chat.messages[1].id });
  await agree();
  const again = atRest(chat.messages);
  await session.compact();
  await chat.sendMessage({ text: "Uno", messageId: chat.messages[0].id });
  expect(prompt()).not.toMatch(/One|Again/);
  await agree();

  const [question] = await toUIMessages(session);
  expect(question.versions?.current).toBe(1);
  await session.branch(question.versions?.ids[0] as string);
  const [, answer] = await toUIMessages(session);
  expect(atRest(await toUIMessages(session))).toEqual(again);
  await session.branch(answer.versions?.ids[0] as string);
  expect(atRest(await toUIMessages(session))).toEqual(original);
});

test("a stop ends the model's call and keeps the half answer", async () => {
  const { chat, answers, agree, stopAt, model, errors } = web();
  answers.push([call("a")], [text("Half of"), HANG]);
  await stopAt("Half of", chat.sendMessage({ text: "Go" }));
  expect(model.doStreamCalls[1].abortSignal?.aborted).toBe(true);
  await agree();
  await chat.sendMessage({ text: "More" });
  await agree();
  expect(errors).toEqual([]);
});

test("an erasure during an answer leaves nothing behind", async () => {
  const { sessions, answers, post } = web();
  answers.push([text("Half"), HANG]);
  const response = await post({ messages: [{ id: "u", role: "user", parts: [text("Go")] }] });
  const reader = (response.body as ReadableStream).getReader();
  await reader.read();
  await sessions.erase({ owner: target.owner });
  while (!(await reader.read()).done);
  expect(await sessions.list()).toEqual([]);
});

test.each([true, false])("an approval that is %s is carried out once, after a reload too", async (approved) => {
  const { chat, answers, agree, runs, session, clientOf, lastCall, bodies, post, model } = web();
  answers.push([call("p", "pay")]);
  await chat.sendMessage({ text: "Pay" });
  await agree();
  // The question comes again, and the request stays open.
  expect(await (await post(bodies[0])).text()).toContain(lastCall()?.approval?.id);
  const [reloaded, retried] = [clientOf(await toUIMessages(session)), clientOf(await toUIMessages(session))];
  for (const client of [reloaded, retried]) {
    await client.addToolApprovalResponse({ id: lastCall()?.approval?.id as string, approved, reason: "Because" });
    await client.sendMessage();
    expect(client.error).toBeUndefined();
    await agree(client);
  }
  expect([runs, model.doStreamCalls.length]).toEqual([approved ? ["p"] : [], 2]);
});

test("a request lapses when the user writes instead", async () => {
  const { chat, answers, agree, runs, lastCall, post } = web();
  answers.push([call("p", "pay")]);
  await chat.sendMessage({ text: "Pay" });
  const id = lastCall()?.approval?.id as string;
  await chat.sendMessage({ text: "Wait" });
  await agree();
  await chat.addToolApprovalResponse({ id, approved: true });
  const response = await post({ messages: chat.messages, messageId: chat.messages[1].id });
  expect([response.status, await response.text(), runs]).toEqual([409, expect.stringContaining("lapsed"), []]);
});

test("a client's tool gives its result", async () => {
  const { chat, answers, agree, prompt } = web();
  answers.push([call("x", "locate"), call("a")], [call("x", "locate")]);
  await chat.sendMessage({ text: "Where?" });
  await chat.addToolOutput({ tool: "locate", toolCallId: "x", output: "Lisbon" });
  await chat.sendMessage();
  expect(prompt()).toContain("Lisbon");
  await agree();
});

test("a request that comes again gets the same answer without a model call", async () => {
  const { chat, answers, agree, clientOf, model } = web();
  answers.push(...RICH());
  await chat.sendMessage({ text: "Find it" });
  const retried = clientOf();
  await retried.sendMessage(chat.messages[0]);
  await agree(retried);
  await chat.sendMessage({ text: "Find that", messageId: chat.messages[0].id });
  await retried.sendMessage({ text: "Find that", messageId: chat.messages[0].id });
  await agree(retried);
  expect(model.doStreamCalls).toHaveLength(3);
});

test("failures are told to the host and not to the client, and can be tried again", async () => {
  const { chat, answers, agree, errors, session } = web();
  const failure = new Error("key sk-secret was refused");
  answers.push(failure, [call("b", "broken")]);
  await chat.sendMessage({ text: "Hi" });
  expect([chat.error?.message, errors]).toEqual(["An error occurred.", [failure]]);
  await agree();
  await chat.regenerate();
  await agree();
  expect(chat.messages[1].parts[1]).toMatchObject({ state: "output-error" });
  expect(JSON.stringify([chat.messages, await toUIMessages(session)])).not.toContain("hunter2");
});

test("pages count UI messages, and go by their ids", async () => {
  const { chat, answers, session } = web();
  for (let turn = 0; turn < 4; turn++) {
    answers.push([call("a")], [call("b")], [call("c")]);
    answers.push([text("End")]);
    await chat.sendMessage({ text: `Question ${turn}` });
  }
  const pages = [await toUIMessages(session, { limit: 3 })];
  while (pages[0].length > 0) pages.unshift(await toUIMessages(session, { limit: 3, before: pages[0][0].id }));
  expect(pages.map(({ length }) => length)).toEqual([0, 2, 3, 3]);
  expect(atRest(pages.flat())).toEqual(atRest(chat.messages));
});

test("what was retracted is gone after a reload", async () => {
  const { chat, answers, session } = web();
  answers.push([call("secret")], [text("Kept")]);
  await chat.sendMessage({ text: "Go" });
  await session.retract((await session.messages())[1].id);
  expect(JSON.stringify(await toUIMessages(session))).toMatch(/^(?!.*secret).*Kept/);
});

test("turns that were made without useChat load, and can be edited", async () => {
  const { sessions, session, model, clientOf, agree } = web();
  await (await streamTurn(sessions, target, { model, prompt: "From elsewhere" })).turn;
  const client = clientOf(await toUIMessages(session));
  expect(client.messages.map(({ parts }) => parts.at(-1))).toMatchObject([text("From elsewhere"), text("Done.")]);
  await client.regenerate();
  await agree(client);
  for (const words of ["Here", "There"]) {
    await client.sendMessage({ text: words, messageId: client.messages[0].id });
    await client.regenerate();
    await agree(client);
  }
});

test("an import can be repeated, and the chat goes on from it", async () => {
  const old = web();
  old.answers.push(...RICH(), [call("x", "locate")]);
  await old.chat.sendMessage({ text: "Find it", files: [FILE], metadata: { sentAt: 5 } });
  await old.chat.sendMessage({ text: "Where?" });
  const { messages } = old.chat;
  const { session, clientOf, agree, prompt } = web();
  await expect(importUIMessages(session, [messages[0], { id: "s", role: "system", parts: [] }])).rejects.toMatchObject({
    code: "INVALID_MESSAGE",
  });
  for (const count of [2, 4, 4]) await importUIMessages(session, messages.slice(0, count));
  const client = clientOf(messages);
  await agree(client);
  await client.sendMessage({ text: "And?" });
  expect(prompt()).toMatch(/Find it.*"found":1.*Found\./);
  await client.sendMessage({ text: "When?", messageId: messages[2].id });
  await importUIMessages(session, messages);
  await agree(client);
});

test("a ToolLoopAgent runs its loop, with its options and callbacks", async () => {
  const { sessions, model, answers, prompt } = web();
  let steps = 0;
  const agent = new ToolLoopAgent({
    model,
    tools: { lookup: tool({ inputSchema: z.object({}), execute: async () => "found" }) },
    callOptionsSchema: z.object({ name: z.string() }),
    prepareCall: ({ options, ...call }) => ({ ...call, instructions: `Serve ${options.name}.` }),
    onStepEnd: () => void steps++,
  });
  answers.push([call("a")]);
  const body = { messages: [{ id: "u", role: "user", parts: [text("Go")] }] };
  expect((await chatResponse(sessions, target, body, { agent, options: {} })).status).toBe(400);
  const response = await chatResponse(sessions, target, body, { agent, options: { name: "Ana" } });
  expect(await response.text()).toContain("Done.");
  expect([steps, prompt()]).toEqual([2, expect.stringMatching(/Serve Ana.*Go.*found/)]);
});

test("after any actions, a reload shows what the client has", async () => {
  const kinds = ["send", "edit", "resend", "regenerate", "decide", "decide", "stop", "compact", "reload"] as const;
  const scripts = ["text", "rich", "pay", "locate", "fail", "breaks"] as const;
  const action = fc.tuple(fc.constantFrom(...kinds), fc.constantFrom(...scripts), fc.nat(20));
  await fc.assert(
    fc.asyncProperty(fc.array(action, { minLength: 5, maxLength: 12 }), async (actions) => {
      const { chat, answers, agree, session, stopAt, lastCall } = web();
      for (const [step, [kind, script, pick]] of actions.entries()) {
        const given = {
          text: [],
          rich: RICH(),
          pay: [[call(`p${step}`, "pay")]],
          locate: [[call(`l${step}`, "locate")]],
          fail: [new Error("Down")],
          breaks: [[text("Some"), { type: "error", error: new Error("Cut") }]],
        };
        answers.splice(0, Infinity, ...given[script]);
        const questions = chat.messages.filter(({ role }) => role === "user");
        const question = questions[pick % questions.length];
        const waiting = lastCall();
        if (kind === "compact") await session.compact();
        else if (kind === "reload") chat.messages = await toUIMessages(session);
        else if (kind === "stop") {
          answers.splice(0, Infinity, [text(`Half ${step}`), HANG]);
          await stopAt(`Half ${step}`, chat.sendMessage({ text: "Go" }));
        } else if (kind === "edit" && question)
          await chat.sendMessage({ text: `E${pick % 2}`, messageId: question.id });
        else if (kind === "resend" && question)
          await chat.sendMessage({ text: Reflect.get(question.parts[0], "text"), messageId: question.id });
        else if (kind === "regenerate" && question)
          await chat.regenerate({ messageId: chat.messages[pick % chat.messages.length].id });
        else if (kind === "decide" && waiting?.state === "approval-requested") {
          await chat.addToolApprovalResponse({ id: waiting.approval.id, approved: pick % 2 === 0 });
          await chat.sendMessage();
        } else if (kind === "decide" && waiting?.state === "input-available") {
          await chat.addToolOutput({ tool: "locate", toolCallId: waiting.toolCallId, output: "Lisbon" });
          await chat.sendMessage();
        } else await chat.sendMessage({ text: `Q${step}` });
        expect(chat.error?.message ?? "An error occurred.").toBe("An error occurred.");
        await agree();
      }
    }),
    { seed: 7, numRuns: 20 },
  );
});
