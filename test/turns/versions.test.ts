import { type Session, textOf } from "threadkeep";
import { scriptedLlm } from "threadkeep/testing";
import { describe, expect, it } from "vitest";
import { exchanges, textIn, toolRound } from "../support/harness.js";
import { busy, channel, fail, idOf, pause, shown, stores, talk, unwanted, waiting } from "./stores.js";
import { coded, say, texts } from "./support.js";

const all = stores();
const PASTS = ["in view", "behind compactions", "behind successors", "behind a restore"];
/** Repeats every marked word that it is shown, so that a summary tells what it was made from. */
const echo = () => scriptedLlm((request) => `Goal: ${textIn(request).match(/\b[qa](\d|SECRET)\b/g)}`);
const settings = (past: string) => ({
  llm: echo(),
  config: { compaction: { truncateAfterCompaction: past === "behind successors" } },
});

describe.each(all)("on %s", (_, pair) => {
  /** Four exchanges, of which the second is `second`. */
  async function conversation(past: string, second = "2") {
    const kit = await pair(settings(past));
    const session = kit.here.open("c");
    for (const names of [[1, second], [3]]) {
      await talk(kit.here, ...names);
      if (past !== "in view") await session.compact();
    }
    if (past === "behind a restore") await session.restore((await session.checkpoints())[1].checkpointId);
    await talk(kit.here, 4);
    return { ...kit, session, other: kit.there.open("c") };
  }
  /** All that a model or a person can get from a conversation. */
  const everything = async (session: Session) =>
    JSON.stringify([await session.context(), await session.messages(), await session.search("qSECRET")]);

  describe.each(PASTS)("a message %s", (past) => {
    it("is shown, page by page", async () => {
      const { other } = await conversation(past);
      const pages: string[][] = [];
      for (let page = await other.messages({ limit: 3 }); page.length > 0; ) {
        pages.push(page.map(({ message }) => textOf(message)));
        page = await other.messages({ limit: 3, before: page[0].id });
      }
      expect(pages.map(String)).toEqual(["a3,q4,a4", "q2,a2,q3", "q1,a1"]);
    });

    it("is edited, and the old version can be gone on from", async () => {
      const { there, session, other } = await conversation(past);
      const [old, end] = [await idOf(session, "q2"), await idOf(session, "a4")];
      const { entryIds } = await there.turn("c", "edit", say("new"), { replace: "q2" });
      expect(await texts(session)).toEqual(["q1", "a1", "edit", "new"]);
      expect((await session.messages())[2].versions).toEqual([old, entryIds[0]]);
      expect((await there.turn("c", "q4", unwanted, { messageId: "q4" })).kind).toBe("duplicate");
      await session.branch(end);
      expect(String(await shown(other))).toBe("q1,a1,q2,a2,q3,a3,q4,a4");
      expect((await other.messages())[2].versions).toEqual([old, entryIds[0]]);
      await there.turn("c", null, say("newer"), { replace: entryIds[1] });
      expect(await shown(session)).toEqual(["q1", "a1", "edit", "newer"]);
    });

    it.each(["q1", "a1"])("is answered afresh, named by %s", async (text) => {
      const { there, session } = await conversation(past);
      const replace = await idOf(session, text);
      for (const answer of ["second", "third"]) await there.turn("c", null, say(answer), { replace });
      expect(await texts(session)).toEqual(["q1", "third"]);
      expect((await session.messages()).map(({ versions }) => versions.length)).toEqual([1, 3]);
      expect(await waiting(there)).toEqual([]);
    });

    it("is not edited a second time by a redelivery", async () => {
      const { there, session } = await conversation(past);
      const edit = { replace: "q2", messageId: "q2" };
      await there.turn("c", "edit", say("new"), edit);
      await talk(there, 5);
      if (past !== "in view") await session.compact();
      expect(await there.turn("c", "edit", unwanted, edit)).toMatchObject({ kind: "duplicate", text: "new" });
      expect(String(await shown(session))).toBe("q1,a1,edit,new,q5,a5");
    });

    it("is retracted, and no way back or onward brings it out again", async () => {
      const { there, session, other } = await conversation(past, "SECRET");
      const [id, answer, checkpoints] = [
        await idOf(other, "qSECRET"),
        await idOf(other, "a3"),
        await other.checkpoints(),
      ];
      expect(await everything(other)).toContain("qSECRET");
      await session.retract("qSECRET");
      expect(String(await shown(other))).toBe("q1,a1,aSECRET,q3,a3,q4,a4");
      expect(textIn(await other.context())).toContain("q1");
      await expect(other.recall(id)).rejects.toMatchObject({ name: "ThreadkeepError" });
      const moves: Array<() => Promise<unknown>> = [
        () => there.receive("c", "qSECRET", { messageId: "qSECRET" }),
        () => other.compact(),
        () => there.turn("c", "edit", say("new"), { replace: "q4" }),
        () => other.branch(answer, { summary: true }),
        ...checkpoints.map(
          ({ checkpointId }) =>
            () =>
              other.restore(checkpointId),
        ),
        () => there.turn("c", "edit", say("new"), { replace: "q1" }),
        () => other.branch(id),
      ];
      for (const [at, move] of moves.entries()) {
        await move();
        expect(await everything(session), `move ${at}`).not.toContain("qSECRET");
        expect(await everything(await session.fork(`fork${at}`)), `fork ${at}`).not.toContain("qSECRET");
      }
      for (const { checkpointId: checkpoint } of checkpoints)
        expect(await everything(await other.fork(checkpoint, { checkpoint }))).not.toContain("qSECRET");
    });
  });

  it("edits and retracts in a fork without touching its parent", async () => {
    const { there, session } = await conversation("in view", "SECRET");
    const child = await session.fork("child");
    await child.compact();
    await child.retract(await idOf(child, "qSECRET"));
    await there.turn("child", "edit", say("new"), { replace: await idOf(child, "q3") });
    expect(await everything(child)).not.toContain("qSECRET");
    expect(String(await shown(child))).toBe("q1,a1,aSECRET,edit,new");
    expect(String(await shown(session))).toBe("q1,a1,qSECRET,aSECRET,q3,a3,q4,a4");
  });

  it("refuses an unknown id or a tool's result, and changes nothing", async () => {
    const { here, storage } = await pair();
    await talk(here, 1);
    const session = here.open("c");
    const [, result] = await session.append(toolRound("output"));
    const state = async () => [await here.list(), await storage.listLogs()];
    const before = await state();
    for (const attempt of [
      () => here.turn("c", "edit", unwanted, { replace: "nobody", messageId: "m" }),
      () => here.turn("c", null, unwanted, { replace: result }),
      () => here.turn("c", "edit", unwanted, { replace: result }),
      () => here.turn("c", null, unwanted, { messageId: "m" }),
      () => here.turn("new", "edit", unwanted, { replace: "q1" }),
      () => here.open("new").retract("q1"),
      () => session.retract("nobody"),
      () => session.messages({ before: "nobody" }),
      () => session.branch("nobody"),
    ]) {
      await expect(attempt()).rejects.toMatchObject(coded("INVALID_ARGUMENT"));
      expect(await state()).toEqual(before);
    }
  });

  it("stores an edit once that is retried after a failure", async () => {
    const { here, there } = await pair();
    await talk(here, 1);
    await expect(here.turn("c", "edit", fail, { replace: "q1" })).rejects.toThrow("503");
    await there.turn("c", "edit", say("new"), { replace: "q1" });
    expect((await here.open("c").messages()).map(({ versions }) => versions.length)).toEqual([2, 1]);
  });

  it.each(["in view", "compacted"])("takes a waiting message (%s) along when an earlier one is edited", async (how) => {
    const { here, there } = await pair();
    await talk(here, 1);
    await here.receive("c", "unanswered");
    if (how === "compacted") await here.open("c").compact();
    await there.turn("c", "edit", say("new"), { replace: "q1" });
    expect(await shown(here.open("c"))).toContain("unanswered");
  });

  it.each(["entry id", "message id"])("retracts a message that an edit took along, by its %s", async (by) => {
    const { here, there } = await pair();
    await talk(here, 1);
    const { id = "" } = await here.receive("c", "qSECRET", { messageId: "m" });
    await there.turn("c", "edit", say("new"), { replace: "q1" });
    await here.open("c").retract(by === "entry id" ? id : "m");
    expect(await everything(there.open("c"))).not.toContain("qSECRET");
    await here.open("c").branch(id);
    expect(await everything(there.open("c"))).not.toContain("qSECRET");
  });

  it("neither answers nor sends what was retracted while it waited", async () => {
    const { here, there } = await pair();
    const [session, { sent, send }] = [here.open("c"), channel()];
    const { finish } = await busy(here, "c", "first", { send: fail });
    await there.receive("c", "qSECRET", { messageId: "queued" });
    await session.retract("queued");
    await finish().catch(() => {});
    await session.retract(await idOf(session, "done"));
    await there.receive("c", "qSECRET", { messageId: "stored" });
    await session.retract("stored");
    expect((await there.receive("c", "qSECRET", { messageId: "queued" })).kind).toBe("duplicate");
    expect([await waiting(there), (await there.turn("c", null, unwanted, { send })).kind, sent]).toEqual([
      [],
      "idle",
      [],
    ]);
    expect(await everything(there.open("c"))).not.toContain("qSECRET");
  });

  it.each(["here", "there"] as const)("drops a summary under way for a retraction made %s", async (where) => {
    const [summary, quote] = [pause(), echo()];
    const llm = scriptedLlm((request, at) => (at === 0 ? summary.wait().then(() => quote(request)) : quote(request)));
    const kit = await pair({ llm });
    await talk(kit.here, "SECRET", 2);
    const compacting = kit.here.open("c").compact();
    await summary.reached;
    await kit[where].open("c").retract("qSECRET");
    summary.open();
    await compacting;
    expect(await everything(kit.there.open("c"))).not.toContain("qSECRET");
  });

  it("retracts though the summariser is down, and takes a call's results with it", async () => {
    const quote = echo();
    let isDown = false;
    const { here, there } = await pair({ llm: (request) => (isDown ? fail() : quote(request)) });
    await talk(here, 1);
    const [call] = await here.open("c").append(toolRound("qSECRET", "qSECRET"));
    await talk(here, 2);
    await here.open("c").compact();
    isDown = true;
    await here.open("c").retract(call);
    expect(await everything(there.open("c"))).not.toContain("qSECRET");
    expect(await shown(there.open("c"))).toEqual(["q1", "a1", "q2", "a2"]);
  });

  it("shows nothing of a heartbeat that nobody was sent", async () => {
    const { here } = await pair();
    for (const text of ["NO_REPLY", "HEARTBEAT_OK", "Your build broke."]) {
      const { deliver } = await here.turn("c", "beat", say(text), { source: "heartbeat" });
      expect(await shown(here.open("c"))).toEqual(deliver ? expect.arrayContaining([text]) : []);
    }
  });

  it("reads only the end of a long transcript for the first page", async () => {
    const { here, there, hooks } = await pair();
    await there.open("c").append(exchanges(2500, 40));
    await there.open("c").compact();
    await talk(there, 1);
    hooks.linesRead = 0;
    expect(await here.open("c").messages({ limit: 20 })).toHaveLength(20);
    expect(hooks.linesRead).toBeGreaterThan(20);
    expect(hooks.linesRead).toBeLessThan(1500);
  });
});
