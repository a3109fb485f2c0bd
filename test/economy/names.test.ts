import { type ConfigInput, type LlmRequest, type MessageInput, toolCallsOf } from "threadkeep";
import { toolCall, toolCallAnswer } from "threadkeep/testing";
import { expect, test } from "vitest";
import { CLEARED, MINUTE, resultsIn, round } from "../pruning/support.js";
import { exchanges, filler, harness, textIn } from "../support/harness.js";

const contextPruning = { mode: "economy" as const };
const read = (text: string) => round("read", `${text} ${filler(600)}`);

/** The request after these rounds have grown old and the cache has expired. */
async function afterClearing(...rounds: MessageInput[]) {
  const chat = harness({ window: 200_000, config: { contextPruning } });
  await chat.session.append([{ role: "user", content: "Mend fromUser." }, ...rounds, ...exchanges(10, 1)]);
  chat.clock.advance(5 * MINUTE);
  await chat.say("Next.");
  return { ...chat, request: chat.sent.at(-1) as LlmRequest };
}

function write(args: Record<string, unknown>): MessageInput[] {
  const call = toolCall("write", args);
  return [toolCallAnswer(call), { role: "toolResult", toolCallId: call.id, content: "Done." }];
}

test("a cleared result leaves the paths and names that nothing before it shows", async () => {
  const { request } = await afterClearing(
    ...read(
      "In src/café/cart.ts:12, this.addItem(fromUser) and/or MAX_ITEMS. See https://example.com/a/b, C:\\app\\x.cs.",
    ),
    ...read("addItem calls load_cart"),
    ...read("addItem again"),
  );
  expect(resultsIn(request)).toEqual([
    `${CLEARED} Names: src/café/cart.ts addItem MAX_ITEMS https://example.com/a/b C:\\app\\x.cs`,
    `${CLEARED} Names: load_cart`,
    CLEARED,
  ]);
});

test("each cleared argument leaves its own names, and a restart shows the same", async () => {
  const long = (text: string) => `${filler(400)} ${text}`;
  const left = (names: string) => `${long("").slice(0, 60)}… [Old argument cleared]${names}`;
  const { request, storage } = await afterClearing(
    ...write({ path: "a.ts", edits: [long("a.ts oldName"), long("")], new_text: long("oldName newName") }),
  );
  const expected = { path: "a.ts", edits: [left(" Names: oldName"), left("")], new_text: left(" Names: newName") };
  expect(request.messages.flatMap(toolCallsOf)[0].arguments).toEqual(expected);
  const { messages } = await harness({ window: 200_000, storage }).session.context();
  expect(messages.flatMap(toolCallsOf)[0].arguments).toEqual(expected);
});

test("no credential is left behind, and names cannot spell a mark", async () => {
  const { request } = await afterClearing(
    ...read(`password: correctHorse ghp_${"aB".repeat(18)} https://ann:openSesame@example.com/x keptName`),
    ...read("replacedBy then thisSummary"),
  );
  expect(resultsIn(request)).toEqual([
    `${CLEARED} Names: https://example.com/x keptName`,
    `${CLEARED} Names: replacedBy this (quoted)Summary`,
  ]);
});

test("a long listing leaves only its start", async () => {
  const paths = Array.from({ length: 2000 }, (_, n) => `src/parts/part-${n}.ts`);
  const [left] = resultsIn((await afterClearing(...read(paths.join("\n")))).request);
  expect(left).toContain(paths.slice(0, 50).join(" "));
  expect(left.length).toBeLessThan(2100);
});

async function summarisedTwice(compaction: ConfigInput["compaction"]) {
  const models = { "test/model": { prices: { cacheRead: 0.5 } } };
  const chat = harness({ window: 200_000, config: { contextPruning, models, compaction } });
  await chat.session.append([{ role: "user", content: "Go." }, ...read("earlyName")]);
  await chat.session.append(write({ password: "correctHorse", note: "shortName" }));
  while (chat.eventsNamed("after_compaction").length < 2 && chat.sent.length < 400) {
    await chat.session.append([...round("read", filler(30)), ...round("read", filler(30))]);
    await chat.say("On.");
    await chat.sessions.settle();
  }
  expect(chat.eventsNamed("after_compaction")).toMatchObject([{ trigger: "economy" }, { trigger: "economy" }]);
  return textIn(await chat.session.context());
}

test("names outlast early summaries, unless identifiers are not to be kept", async () => {
  expect(await summarisedTwice({})).toMatch(/Names seen earlier: shortName earlyName(\n|\\n)/);
  expect(await summarisedTwice({ identifierPolicy: "off" })).not.toContain("earlyName");
});
