import { textOf } from "threadkeep";
import { scriptedLlm, toolCall, toolCallAnswer } from "threadkeep/testing";
import { describe, expect, it } from "vitest";
import { channel, fail, shown, stores, talk, unwanted, waiting } from "./stores.js";
import { say } from "./support.js";

describe.each(stores())("on %s", (_name, pair) => {
  it("knows all of a session's message ids after resets, and keeps the row small", async () => {
    const { here, there } = await pair({ commands: {} });
    await talk(here, ...Array.from({ length: 50 }, (_, at) => at));
    await here.turn("c", "/new", unwanted, { messageId: "new" });
    await talk(here, "next");
    await here.reset("c");
    for (const messageId of ["q0", "q49", "new", "qnext"]) {
      expect((await there.turn("c", "again", unwanted, { messageId })).kind).toBe("duplicate");
      expect((await there.receive("c", "again", { messageId })).kind).toBe("duplicate");
    }
    expect(JSON.stringify((await there.open("c").status()).row)).not.toContain("q49");
  });

  it.each(["received", "given to a turn"])("answers a question that came before a /new that is %s", async (how) => {
    const { here, there } = await pair({ commands: {} });
    const { sent, send } = channel();
    await talk(here, 1);
    await here.receive("c", "open", { messageId: "2" });
    if (how === "received") await here.receive("c", "/new");
    else await here.turn("c", "/new", unwanted, { send });
    expect(await waiting(there)).toHaveLength(1);
    await there.turn("c", null, say("answer"), { send });
    expect(sent).toEqual(["Started a new session.", "answer"]);
    expect(await shown(here.open("c"))).toEqual(["open", "answer"]);
    expect((await here.receive("c", "open", { messageId: "2" })).kind).toBe("duplicate");
    expect(await waiting(there)).toEqual([]);
  });

  it("brings a question's tool results along, and gives up one that fails in the new session too", async () => {
    const { here } = await pair({ commands: {} });
    const call = toolCall("pay");
    await here.receive("c", "pay");
    const payAndFail = here.turn("c", null, async (session) => {
      await session.append([toolCallAnswer(call), { role: "toolResult", toolCallId: call.id, content: "Paid." }]);
      await fail();
    });
    await expect(payAndFail).rejects.toThrow("503");
    await here.turn("c", "/new", unwanted);
    const llm = scriptedLlm([fail]);
    await expect(here.turn("c", null, (session) => session.step(llm))).rejects.toThrow("503");
    expect(llm.requests[0].messages.map(textOf)).toEqual(["pay", "", "Paid."]);
    await here.turn("c", "/new", unwanted);
    expect(await waiting(here)).toEqual([]);
  });

  it.each(["/new", "/new hello", "/status"])("answers one person before another's %s", async (command) => {
    const { here } = await pair({ config: { session: { dmScope: "main" } } });
    const { key } = await here.receive({ channel: "telegram", peer: "ann" }, "from ann");
    await here.receive({ channel: "telegram", peer: "bob" }, command);
    const sent: unknown[] = [];
    for (const text of ["first", "second"])
      await here.turn({ key }, null, say(text), { send: ({ route }) => sent.push(route?.to) });
    expect(sent).toEqual([expect.stringContaining("ann"), expect.stringContaining("bob")]);
  });
});
