import { expect } from "vitest";
import { cli } from "../../cli/support.js";
import { filler } from "../../support/harness.js";
import { clientRoutes } from "../routes/clients.js";
import { Refusal } from "../servers/api.js";
import type { Scenario, Stage } from "../stage.js";

const FACT = "the code word is heron";
const kindsIn = ({ last }: Stage) => last().parts.map(({ kind }) => kind);

/** Talks until the server has compacted, and once more. */
async function outgrow(stage: Stage): Promise<void> {
  for (const label of [FACT, "b", "c", "d"]) expect(await stage.say(filler(13_000, label))).toBe("Noted.");
  expect(stage.last().answer.compaction, "the server's compaction").toBeDefined();
  await stage.say("Go on.");
}

export const serverSide: Scenario[] = [
  {
    name: "usage summed over searches is not the prompt's size",
    apis: ["anthropic", "responses"],
    setting: { webSearch: true, model: { contextWindow: 64_000 } },
    streams: true,
    async play({ server, say, session, reductions }) {
      await say(filler(20_000));
      server.script.push({ searches: 4, text: "Found it." });
      expect(await say("Search the web.")).toBe("Found it.");
      expect((await session().context()).tokens).toBeLessThan(35_000);
      server.heldItems.clear();
      await say("Thanks.");
      expect([...reductions, ...server.refusals]).toEqual([]);
      expect(server.calls.length).toBe(3);
    },
  },
  {
    name: "a paused answer resumes",
    apis: ["anthropic"],
    setting: { webSearch: true },
    streams: true,
    async play({ server, say, last }) {
      server.script.push({ text: "Searching.", pauses: true }, { text: "Done." });
      expect(await say("Research this.")).toContain("Done.");
      expect(last().resumes).toBe("srvtoolu_1");
      expect(await say("Thanks.")).toBe("Noted.");
      expect(
        last()
          .parts.filter(({ kind }) => kind === "server")
          .map(({ text }) => text),
      ).toEqual(["call", "result"]);
    },
  },
  {
    name: "an abandoned server call is dropped",
    apis: ["anthropic"],
    setting: { webSearch: true },
    async play(stage) {
      stage.server.script.push({ text: "Searching.", pauses: true });
      stage.server.screen = ({ resumes }) => {
        if (resumes) throw new Refusal("Overloaded", { status: 503 });
      };
      await stage.attempt("Research this.");
      expect(await stage.say("Never mind.")).toBe("Noted.");
      expect(kindsIn(stage)).not.toContain("server");
    },
  },
  {
    name: "the provider's compaction is replayed, and is no cut prompt",
    apis: ["anthropic", "responses"],
    setting: { compactAt: 50_000 },
    streams: true,
    async play(stage) {
      await outgrow(stage);
      await stage.restart();
      stage.server.heldItems.clear();
      await stage.say("And on.");
      expect(kindsIn(stage)).toContain("compaction");
      expect(stage.server.calls.filter(({ answer }) => answer.compaction).length).toBe(1);
      expect(stage.server.calls.length).toBe(6);
      expect([...stage.reductions, ...stage.server.refusals]).toEqual([]);
    },
  },
  {
    name: "the provider's compaction shrinks no other conversation",
    apis: ["anthropic", "responses"],
    setting: { compactAt: 50_000 },
    async play(stage) {
      await outgrow(stage);
      expect(await stage.say(filler(120_000), "other")).toBe("Noted.");
      expect(stage.reductions).toEqual([]);
    },
  },
  {
    name: "inspect shows the provider's compaction",
    apis: ["anthropic", "responses"],
    setting: { compactAt: 50_000, onDisk: true },
    async play(stage) {
      await outgrow(stage);
      const { transcript } = await stage.session().status();
      const { stdout, stderr } = await cli(["inspect", String(transcript)]);
      expect(stderr).toBe("");
      expect(stdout).toMatch(/(provider|server).{0,40}compact|compact.{0,40}(provider|server)/i);
    },
  },
  {
    name: "after a switch of provider the originals are summarised",
    apis: ["anthropic", "responses"],
    setting: { compactAt: 50_000 },
    async play(stage) {
      await outgrow(stage);
      await stage.restart(
        { model: { contextWindow: 40_000 } },
        clientRoutes.find(({ api }) => api === "deepseek"),
      );
      expect(await stage.say("What was the word?")).toBe("Noted.");
      expect(
        stage.summaries().some(({ sent }) => sent.includes(FACT)),
        "the summariser read the originals",
      ).toBe(true);
      expect(stage.last().sent.includes(FACT), "the fact is in view").toBe(true);
    },
  },
  {
    name: "the provider's context editing is no cut prompt",
    apis: ["anthropic"],
    setting: { clearAt: 30_000 },
    streams: true,
    async play(stage) {
      stage.lookup = () => filler(4000);
      stage.server.script.push(...Array(12).fill({ calls: ["lookup"] }));
      expect(await stage.say("Read them all.")).toBe("Noted.");
      expect(stage.last().answer.cleared).toBeGreaterThan(30_000);
      expect(await stage.say(filler(120_000), "other")).toBe("Noted.");
      expect(stage.reductions).toEqual([]);
      // A summary may be prepared for so large a chat, but no request is sent twice.
      expect(stage.server.calls.length - stage.summaries().length).toBe(14);
    },
  },
];
