import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { type Entry, fileStorage, type LlmRequest, type MessageInput } from "threadkeep";
import { textAnswer, toolCall, toolCallAnswer } from "threadkeep/testing";
import { expect, test } from "vitest";
import { filler, image } from "../support/harness.js";
import { tempDir } from "../support/temp-dir.js";
import { CLEARED, linesOf, MAIN, MINUTE, NO_IMAGE, NO_REFERENCE, pruning } from "./support.js";

const content = fc
  .record({ tokens: fc.nat(900), picture: fc.boolean(), note: fc.constantFrom("", "😀", "[media attached: a.png]") })
  .map(({ tokens, picture, note }) => [{ type: "text", text: note + filler(tokens) }, ...(picture ? [image(40)] : [])]);
const jump = fc.constantFrom(0, 10_000, 10_000, 6 * MINUTE, 600 * MINUTE, -20 * MINUTE);
const outside = fc.constantFrom("no", "no", "during the call", "during the tool");
const turn = fc.record({
  input: content,
  jump,
  restart: fc.boolean(),
  before: fc.option(content, { freq: 2 }),
  rounds: fc.array(fc.record({ result: content, jump, outside }), { maxLength: 3 }),
});

const SETTINGS = {
  softTrimRatio: 0.005,
  hardClearRatio: 0.02,
  minPrunableToolChars: 1500,
  softTrim: { maxChars: 1000, headChars: 301, tailChars: 300 },
};

test("between recorded edits each request extends the last byte for byte, and no stored message changes", async () => {
  const seen = new Set<string>();
  const property = fc.asyncProperty(fc.array(turn, { minLength: 6, maxLength: 10 }), async (turns) => {
    const dir = tempDir();
    let time = Date.UTC(2026, 0, 1);
    const start = () =>
      pruning(
        {},
        {
          window: 400_000,
          storage: fileStorage({ dir }),
          now: () => time,
          config: { session: { reset: { mode: "off" } }, contextPruning: { mode: "cache-ttl", ...SETTINGS } },
        },
        MAIN,
      );
    const transcript = () => {
      const name = readdirSync(dir).find((file) => /^[\w-]+\.jsonl$/.test(file));
      return readFileSync(join(dir, String(name)), "utf8");
    };
    let chat = start();
    let last = { lines: [] as string[], file: "" };
    let restarted = false;
    const given: unknown[] = [];
    const noted = (message: MessageInput) => {
      given.push(structuredClone(message.content));
      return message;
    };
    const interject = () => chat.session.append(noted({ role: "user", content: [{ type: "text", text: "Psst." }] }));

    function check(request: LlmRequest) {
      const [lines, file] = [linesOf(request), transcript()];
      expect(file.startsWith(last.file)).toBe(true);
      const isEdited = file.includes('"threadkeep.edit"', last.file.length);
      if (!isEdited) expect(lines.slice(0, last.lines.length)).toEqual(last.lines);
      for (const mark of [CLEARED, NO_IMAGE, NO_REFERENCE, "\\n...\\n"])
        if (restarted && !isEdited && lines.some((line) => line.includes(mark))) seen.add(mark);
      last = { lines, file };
      restarted = false;
    }

    for (const { input, jump, restart, before, rounds } of turns) {
      time += jump;
      if (restart) {
        await chat.sessions.close();
        chat = start();
        restarted = true;
      }
      if (before) await chat.session.append(noted({ role: "user", content: before }));
      await chat.sessions.turn(MAIN, noted({ role: "user", content: input }), async (session) => {
        for (const round of [...rounds, undefined]) {
          const call = toolCall("read");
          await session.step(async (request) => {
            check(request);
            if (round?.outside === "during the call") await interject();
            const answer = round ? toolCallAnswer(call) : textAnswer("Done.");
            noted(answer);
            return answer;
          }, {});
          if (!round) return;
          time += round.jump;
          if (round.outside === "during the tool") await interject();
          await session.append(noted({ role: "toolResult", toolCallId: call.id, content: round.result }));
        }
      });
    }
    const history: Entry[] = await chat.session.history({ limit: 1000 });
    const stored = history.flatMap((entry) => (entry.type === "message" ? [entry.message] : []));
    expect(stored).toMatchObject(given.map((content) => ({ content })));
    await chat.sessions.close();
  });
  await fc.assert(property, { seed: 8, numRuns: 15 });
  // Every kind of edit was replayed by a manager that had not made it.
  expect(seen.size).toBe(4);
}, 60_000);
