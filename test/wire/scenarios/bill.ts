import { type MessageInput, ThreadkeepError } from "threadkeep";
import { expect } from "vitest";
import { filler } from "../../support/harness.js";
import { promptOf, sumOf } from "../servers/api.js";
import { ALL, type Scenario } from "../stage.js";

export const bill: Scenario[] = [
  {
    name: "every call has its key, its purpose and an event, and no made-up cost",
    apis: ALL,
    streams: true,
    async play({ server, sessions, session, say, summarise, summaries, summaryRequests }) {
      const keys: string[] = [];
      sessions().on("usage", ({ key }) => keys.push(key));
      server.script.push({ calls: ["lookup"] });
      for (const label of ["a", "b"]) await say(filler(1500, label));
      await summarise();
      const { key } = await session().status();
      expect(keys).toEqual(server.calls.map(() => key));
      expect(summaryRequests.map((request) => request.key)).toEqual(summaries().map(() => key));
      const rows = await session().usage();
      expect(sumOf(rows.filter(({ purpose }) => purpose === "summary"))).toEqual(
        sumOf(summaries().flatMap(({ answer }) => answer.passes)),
      );
      expect(rows.filter(({ cost }) => cost !== undefined)).toEqual([]);
    },
  },
  {
    name: "a discarded answer is counted",
    apis: ["anthropic", "bedrock"],
    setting: { model: { contextWindow: 32_000 } },
    async play({ server, say }) {
      for (const label of ["a", "b", "c"]) await say(filler(6000, label));
      server.script.push({ text: "As I was", fillsWindow: true });
      expect(await say("Go on.")).toBe("Noted.");
    },
  },
  {
    name: "the summariser reads little more of a huge result than the model saw",
    apis: ALL,
    setting: { model: { contextWindow: 32_000 } },
    async play(stage) {
      stage.lookup = () => `${filler(75_000)} zanzibar ${filler(75_000)}`;
      stage.server.script.push({ calls: ["lookup"] });
      await stage.say("Read the log.");
      await stage.say(filler(500));
      await stage.summarise();
      expect(promptOf(sumOf(stage.summaries().flatMap(({ answer }) => answer.passes)))).toBeLessThan(2 * 32_000);
      expect(JSON.stringify(await stage.session().search("zanzibar"))).toContain("zanzibar");
    },
  },
  {
    name: "an OpenAI message given to append is converted or refused",
    apis: ALL,
    async play({ session, say, last }) {
      const call = { id: "call_1", type: "function", function: { name: "lookup", arguments: '{"query":"Turku"}' } };
      const foreign = [
        { role: "user", content: "Weather?" },
        { role: "assistant", content: "Let me see.", tool_calls: [call] },
      ] as MessageInput[];
      const error = await session()
        .append(foreign)
        .then(
          () => undefined,
          (thrown: unknown) => thrown,
        );
      await say("Hello?");
      if (error) expect(error).toBeInstanceOf(ThreadkeepError);
      expect(["Let me see.", "Turku"].map((text) => last().sent.includes(text))).toEqual([!error, !error]);
    },
  },
];
