import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { type Llm, type LlmRequest, textOf, toolCallsOf } from "threadkeep";
import { type Script, type StrictApi, scriptedLlm, strictProvider, toolCall, toolCallAnswer } from "threadkeep/testing";
import { describe, expect, onTestFinished, test } from "vitest";
import { filler, textIn } from "../../support/harness.js";
import { tempDir } from "../../support/temp-dir.js";
import { countBytes, type Driver, managerFor, WINDOW } from "./driver.js";
import { type Protocol, wireServer } from "./wire-server.js";

const FACT = /the code word of day \d+ is \w+/g;
const factOf = (day: number) => `the code word of day ${day} is ${"xyz"[day % 3].repeat(2 + (day % 5))}`;

/** Keeps each fact that it is shown, and nothing else. */
const faithful = (request: LlmRequest) => [...new Set(textIn(request).match(FACT))].join("; ") || "Nothing to note.";

/** A model that looks up `count` things, one at a time, and then reports. */
function looksUp(count: number): Script {
  let next = 1;
  return () => (next > count ? "All done." : toolCallAnswer(toolCall("lookup", { query: `item ${next++}` })));
}

interface Scene {
  reply?: Script;
  summarise?: Script;
  result?: (query: string) => string;
  declaredWindow?: number;
}

/** What every adapter has to get through, with its real SDK. `module` is the URL of a `Driver`. */
export async function describeScenarios(name: string, module: URL, protocol: Protocol, api?: StrictApi): Promise<void> {
  const driver: Driver = (await import(module.href)).default;

  describe.each([false, true])(`${name}, streaming: %s`, (stream) => {
    async function stage({ reply = () => "Noted.", summarise = faithful, result = String, declaredWindow }: Scene) {
      const [model, summariser] = [scriptedLlm(reply), scriptedLlm(summarise)];
      const provider = strictProvider({
        contextWindow: WINDOW,
        countTokens: countBytes,
        api,
        reply: ((request) => (request.model === "summary" ? summariser : model)(request)) satisfies Llm,
      });
      const { baseURL, bodies } = await wireServer(protocol, provider);
      const dir = tempDir();
      const sessions = managerFor(driver, baseURL, dir, declaredWindow);
      const runs: string[] = [];
      const lookup = async (query: string) => {
        runs.push(query);
        return result(query);
      };
      const say = driver.agent({ baseURL, sessions, stream, lookup });
      onTestFinished(async () => {
        await sessions.close();
        expect(provider.stats.invalid).toBe(0);
        expect(bodies.filter(({ model }) => model !== "summary").every((body) => Boolean(body.stream) === stream)).toBe(
          true,
        );
      });
      const stored = async (role: string) =>
        (await sessions.open("chat").history({ limit: 1000 })).flatMap((entry) =>
          entry.type === "message" && entry.message.role === role ? entry.message : [],
        );
      return {
        say,
        runs,
        stored,
        provider,
        baseURL,
        dir,
        sent: model.requests,
        status: () => sessions.open("chat").status(),
      };
    }

    const items = (count: number) => Array.from({ length: count }, (_, index) => `item ${index + 1}`);

    test("30 turns with a fact each keep them all", async () => {
      const { say, sent, status, stored } = await stage({});
      for (let day = 0; day < 30; day++) expect(await say(`Note that ${factOf(day)}. ${filler(500)}`)).toBe("Noted.");
      expect(new Set(textIn(sent[29]).match(FACT))).toEqual(
        new Set(Array.from({ length: 30 }, (_, day) => factOf(day))),
      );
      expect((await status()).compactionCount).toBeGreaterThan(1);
      expect([(await stored("user")).length, (await stored("assistant")).length]).toEqual([30, 30]);
    });

    test.each([
      ["throws", () => new Error("The summariser is broken.")],
      ["returns nothing", () => ""],
    ])("a summariser that %s loses neither a turn nor an identifier", async (_, summarise) => {
      const { say, sent, status } = await stage({ summarise });
      for (let day = 0; day < 20; day++)
        expect(await say(`Track order ORD-${4100 + day}. ${filler(700)}`)).toBe("Noted.");
      expect(new Set(textIn(sent[19]).match(/ORD-\d+/g)).size).toBe(20);
      expect((await status()).provisional).toBe(true);
    });

    test("twelve large results in one turn", async () => {
      const { say, sent, runs, stored, provider } = await stage({
        reply: looksUp(12),
        result: (query) => `${query} ${filler(2500)}`,
      });
      expect(await say("Look up all twelve.")).toBe("All done.");
      expect(runs).toEqual(items(12));
      expect(textIn(sent[12])).toContain("Look up all twelve.");
      expect(await stored("toolResult")).toHaveLength(12);
      expect(provider.stats.refusedForSize).toBe(0);
    });

    test("one result larger than the window is shortened for the model and stored whole", async () => {
      const huge = `${filler(WINDOW * 3)}THE END`;
      const { say, sent, runs, stored, provider } = await stage({ reply: looksUp(1), result: () => huge });
      expect(await say("Look it up.")).toBe("All done.");
      expect(runs).toEqual(items(1));
      expect(textIn(sent[1])).toContain("THE END");
      expect((await stored("toolResult")).map((message) => textOf(message as never))).toEqual([huge]);
      expect(provider.stats.refusedForSize).toBe(0);
    });

    test("an overflow that the server reports is retried without running a tool again", async () => {
      const { say, runs, stored, provider } = await stage({
        reply: looksUp(6),
        result: () => filler(2500),
        declaredWindow: 100_000,
      });
      expect(await say("Look up six.")).toBe("All done.");
      expect(provider.stats.refusedForSize).toBeGreaterThan(0);
      expect(runs).toEqual(items(6));
      expect([(await stored("user")).length, (await stored("assistant")).length]).toEqual([1, 7]);
    });

    test("a process killed in its third tool call is resumed, and no tool runs twice", async () => {
      // This model knows only what the request shows, so it would repeat any call that was not saved.
      const reply = ({ messages }: LlmRequest) => {
        const made = messages.flatMap(toolCallsOf).length;
        return made === 5 ? "All done." : toolCallAnswer(toolCall("lookup", { query: `item ${made + 1}` }));
      };
      const { say, sent, runs, baseURL, dir } = await stage({ reply });
      const runsFile = join(tempDir(), "runs");
      const args = [
        "--import",
        "tsx",
        "test/sdk/support/doomed-agent.ts",
        module.href,
        baseURL,
        dir,
        String(stream),
        runsFile,
        "Look up five.",
      ];
      expect(await once(spawn(process.execPath, args, { stdio: "inherit" }), "exit")).toEqual([null, "SIGKILL"]);

      expect(await say("Go on.")).toBe("All done.");
      expect([...readFileSync(runsFile, "utf8").trim().split("\n"), ...runs]).toEqual(items(5));
      expect(textIn(sent[3])).toMatch(
        /Look up five[\s\S]*result of item 1[\s\S]*result of item 2[\s\S]*interrupted[\s\S]*Go on/,
      );
    });
  });
}
