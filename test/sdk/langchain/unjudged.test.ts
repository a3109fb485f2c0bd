import { Command, interrupt, MemorySaver } from "@langchain/langgraph";
import { createMiddleware, humanInTheLoopMiddleware, modelCallLimitMiddleware, piiMiddleware } from "langchain";
import { threadkeepMiddleware } from "threadkeep/langchain";
import { toolCall, toolCallAnswer } from "threadkeep/testing";
import { describe, expect, test, vi } from "vitest";
import { textIn } from "../../support/harness.js";
import { stage } from "./stage.js";

const MAIL = "Write to a@example.com";
const pii = (strategy: "block" | "redact") => piiMiddleware("email", { strategy, applyToToolResults: true });
const looksUp = () => toolCallAnswer(toolCall("lookup", { query: "q" }));
const failsAt = (call: number, hook = "beforeModel") => {
  const judge = vi.fn(() => (judge.mock.calls.length === call ? Promise.reject(new TypeError("fetch failed")) : null));
  return createMiddleware({ name: "Moderates", [hook]: () => judge() });
};

describe.each([false, true])("with a checkpointer: %s", (saves) => {
  const guarded = (middleware: object[], reply = [looksUp(), "Done.", "More."]) =>
    stage({ middleware, checkpointer: saves ? new MemorySaver() : undefined, reply, body: () => MAIL });

  describe.each([
    ["an outage", () => failsAt(2), {}],
    ["a limit that throws", () => modelCallLimitMiddleware({ runLimit: 1, exitBehavior: "error" }), {}],
    ["a limit that ends the run", () => modelCallLimitMiddleware({ runLimit: 1, exitBehavior: "end" }), {}],
  ])("results from before %s", (_what, stopper) => {
    test("are redacted by the next run, and their tool does not run again", async () => {
      const { say, sent, lookup, session } = await guarded([threadkeepMiddleware(), stopper(), pii("redact")]);
      await say("one").catch(() => {});
      await say("two: b@example.com").catch(() => {});
      await say("three", { context: { runLimit: 5 } });
      expect(textIn(sent.at(-1))).toContain("Write to [REDACTED_EMAIL]");
      expect(textIn(sent.at(-1))).toContain("two: [REDACTED_EMAIL]");
      expect(JSON.stringify([sent, await session.messages()])).not.toContain("example");
      expect(lookup).toHaveBeenCalledOnce();
    });
  });

  test("a block of results that were left behind retracts them, and the conversation goes on", async () => {
    const { say, goOn, sent, sessions } = await guarded([threadkeepMiddleware(), failsAt(2), pii("block")]);
    await expect(say("one")).rejects.toThrow("fetch failed");
    await expect(goOn()).rejects.toThrow(/PII/);
    expect(await sessions.list({ waiting: true })).toEqual([]);
    expect((await say("two")).text).toBe("Done.");
    expect(JSON.stringify(sent)).not.toContain("example");
  });

  test("results of a run that was cut off are judged by the next, and not streamed", async () => {
    const { agent, config, sessions, sent } = await guarded([threadkeepMiddleware(), pii("redact")]);
    const cut = (session) => agent.invoke({ messages: "one" }, { ...config(session), recursionLimit: 5 });
    await expect(sessions.turn("chat", "one", cut)).rejects.toThrow(/Recursion/);
    expect(textIn(await sessions.open("chat").context())).toContain(MAIL);
    let shown = "";
    await sessions.turn("chat", null, async (session) => {
      for await (const [chunk] of await agent.stream({ messages: [] }, { ...config(session), streamMode: "messages" }))
        shown += chunk.text;
    });
    expect(textIn(sent[1])).toMatch(/^one\s+Write to \[REDACTED_EMAIL]$/);
    expect(shown).not.toContain("example");
  });

  test("a message that an earlier beforeAgent hook failed on reaches the model only through that hook", async () => {
    const { say, goOn, sent } = await guarded([failsAt(1, "beforeAgent"), threadkeepMiddleware()], ["Fine."]);
    await expect(say("one")).rejects.toThrow("fetch failed");
    await expect(goOn({ messages: "other" })).rejects.toMatchObject({ code: "INVALID_ARGUMENT" });
    expect(sent).toEqual([]);
    expect((await goOn({ messages: "one" })).text).toBe("Fine.");
  });

  test("an outage that `end` is told of is no block", async () => {
    const { agent, config, sessions, goOn, sent } = await guarded([threadkeepMiddleware(), failsAt(1)], ["Fine."]);
    const turn = await sessions.begin("chat", "one");
    const error = await agent.invoke({ messages: "one" }, config(turn.session)).catch((thrown) => thrown);
    await turn.end({ failed: true, error });
    expect([(await goOn()).text, textIn(sent[0])]).toEqual(["Fine.", "one"]);
  });
});

test("results that a hook paused on are kept as later hooks rewrite them", async () => {
  const pauses = createMiddleware({
    name: "Pauses",
    beforeModel: ({ messages }) => void (messages.at(-1).type === "tool" && interrupt("May it?")),
  });
  const middleware = [threadkeepMiddleware(), pauses, pii("redact")];
  const { say, goOn, sent } = await stage({ middleware, checkpointer: new MemorySaver(), body: () => MAIL });
  await say("one");
  await goOn(new Command({ resume: true }));
  expect(textIn(sent[1])).toContain("Write to [REDACTED_EMAIL]");
});

test("a late approval does not take the message that overtook it past the hooks", async () => {
  const interruptOn = { lookup: true };
  const middleware = [threadkeepMiddleware({ interruptOn }), humanInTheLoopMiddleware({ interruptOn }), pii("redact")];
  const reply = [looksUp(), "Done."];
  const { say, goOn, sessions, sent, lookup } = await stage({ middleware, checkpointer: new MemorySaver(), reply });
  await say("one");
  await sessions.receive("chat", MAIL);
  await expect(goOn(new Command({ resume: { decisions: [{ type: "approve" }] } }))).rejects.toThrow("still wait");
  expect((await goOn()).text).toBe("Done.");
  expect(textIn(sent[1])).toContain("Write to [REDACTED_EMAIL]");
  expect(lookup).not.toHaveBeenCalled();
});

describe.each(["approve", "reject"])("talk that is overheard before a decision to %s", (type) => {
  const decided = async (...guards: object[]) => {
    const interruptOn = { lookup: true };
    const middleware = [threadkeepMiddleware({ interruptOn }), humanInTheLoopMiddleware({ interruptOn }), ...guards];
    const staged = await stage({ middleware, checkpointer: new MemorySaver(), reply: [looksUp(), "Done.", "More."] });
    await staged.say("one");
    await staged.sessions.receive("chat", MAIL, { answer: false, messageId: "m" });
    expect((await staged.goOn(new Command({ resume: { decisions: [{ type }] } }))).text).toBe("Done.");
    return staged;
  };

  test("waits for a run whose hooks see it", async () => {
    const { say, sent, sessions, session } = await decided(pii("redact"));
    expect(await sessions.list({ waiting: true })).toEqual([]);
    await say("two");
    expect(JSON.stringify(sent)).not.toContain("example");
    expect(textIn(sent[2])).toContain("Write to [REDACTED_EMAIL]");
    await session.retract("m");
    expect(textIn(await session.context())).not.toContain("Write to");
  });

  test("goes to the model at once if no hook comes before that", async () => {
    expect(textIn((await decided()).sent[1])).toContain(MAIL);
  });
});
