import { chunkGroups, groupMessages, type ModelMessage } from "threadkeep";
import { toolCall, toolCallAnswer } from "threadkeep/testing";
import { expect, test } from "vitest";
import { cheapCount, filler, harness, labelsIn } from "../support/harness.js";

/** Rounds of one answer with two calls, and their results. Every label ends in the number of its round. */
const rounds = (count: number, tokens: number): ModelMessage[] =>
  Array.from({ length: count }, (_, round): ModelMessage[] => {
    const calls = [toolCall("read"), toolCall("read")];
    return [
      toolCallAnswer(filler(tokens, `call_${round}`), ...calls),
      ...calls.map(({ id, name }, index) => ({
        role: "toolResult" as const,
        toolCallId: id,
        toolName: name,
        isError: false,
        content: [{ type: "text" as const, text: filler(tokens, `result${index}_${round}`) }],
      })),
    ];
  }).flat();

test.each([400, 500, 650, 900, 1000])("chunks of %i tokens keep each call with its results", (most) => {
  const chunks = chunkGroups(groupMessages(rounds(6, 100), cheapCount), most, cheapCount);
  expect(chunks.length).toBeGreaterThan(1);
  for (const chunk of chunks) {
    const labels = chunk.flat().map(({ label }) => label);
    expect(labels.join(";")).toMatch(/^(assistant;tool result;tool result;?)+$/);
  }
});

test.each([300, 400, 500])("the summariser reads a call and its results of %i tokens in one request", async (size) => {
  const { session, summariser } = harness();
  await session.append([{ role: "user", content: "Read them all." }, ...rounds(12, size)]);
  await session.compact();
  const read = summariser.requests.map((request) => labelsIn(request)).filter((labels) => labels.length > 0);
  expect(read.length).toBeGreaterThan(1);
  expect(read.flat()).toHaveLength(36);
  for (const labels of read) expect(labels.join(" ")).toMatch(/^(call_(\d+) result0_\2 result1_\2 ?)+$/);
});
