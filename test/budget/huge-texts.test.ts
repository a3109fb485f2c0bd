import { countTokens } from "threadkeep";
import { toolCall, toolCallAnswer } from "threadkeep/testing";
import { expect, test, vi } from "vitest";
import { Sizer } from "../../src/budget/sizer.js";
import { quote } from "../../src/compaction/safeguard.js";

test("a long message that is counted ahead pauses often, and has the same count", async () => {
  const text = { type: "text", text: "วันนี้อากาศดี 🎉 and so on, 12345. ".repeat(4000) } as const;
  const answer = toolCallAnswer(toolCall("read", { path: "a.txt" }));
  const message = { ...answer, content: [text, ...answer.content, text] };
  const [sizer, pace] = [new Sizer(countTokens), vi.fn()];
  await sizer.countAhead(message, 1_000_000, pace);
  expect(pace.mock.calls.length).toBeGreaterThan(30);
  expect(sizer.message(message)).toBe(new Sizer(countTokens).message(message));
});

test("a quotation reads only the ends of a huge result, and shows no key that their edge divides", () => {
  const key = `-----BEGIN PRIVATE KEY-----\n${"SECRETSECRET\n".repeat(400)}-----END PRIVATE KEY-----`;
  // White space collapses, which brings the far side of the tail within the quotation's reach.
  for (let gap = 36_000; gap < 48_000; gap += 2000) {
    const text = `First. ${"word ".repeat(200_000)}${key}${" ".repeat(gap)}Last.`;
    const stored = { role: "toolResult", toolCallId: "1", toolName: "read", content: [{ type: "text", text }] };
    const count = vi.fn(countTokens);
    const quoted = quote([{ stored }], 400, count);
    expect(quoted).toContain("First.");
    expect(quoted).not.toContain("SECRET");
    expect(Math.max(...count.mock.calls.map(([counted]) => counted.length))).toBeLessThan(20_000);
  }
});
