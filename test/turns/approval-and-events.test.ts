import { scriptedLlm, toolCall, toolCallAnswer } from "threadkeep/testing";
import { expect, test } from "vitest";
import { harness, textIn, toolRound } from "../support/harness.js";

async function asked() {
  const kit = harness();
  const call = { ...toolCall("pay"), awaitingApproval: true };
  await kit.sessions.turn("chat", "Pay.", (session) => session.step(scriptedLlm([toolCallAnswer(call)])));
  const approve = () =>
    kit.sessions.turn("chat", null, async (session) => {
      for (const { id, awaitingApproval } of (await session.status()).pendingCalls)
        if (awaitingApproval) await session.append({ role: "toolResult", toolCallId: id, content: "Paid." });
      await session.step(kit.provider);
    });
  return { ...kit, approve };
}

test.each(["speaks", "calls a tool", "fails", "fails after its answer"])(
  "an approval outlasts a system turn that %s",
  async (how) => {
    const { sessions, session, provider, approve, sent } = await asked();
    for (const source of ["heartbeat", "exec"] as const) {
      const turn = sessions.turn(
        "chat",
        "Anything new?",
        async (own) => {
          expect((await own.status()).pendingCalls).toEqual([]);
          if (how === "calls a tool") await own.append(toolRound("Rain."));
          if (how !== "fails") await own.step(provider);
          if (how.startsWith("fails")) throw new Error("503");
        },
        { source },
      );
      await (how.startsWith("fails") ? expect(turn).rejects.toThrow("503") : turn);
    }
    expect(await sessions.list({ waiting: true })).toEqual([]);
    await approve();
    expect(textIn(...sent.slice(-1))).toContain("Paid.");
    expect(textIn(...sent.slice(-1))).not.toContain("did not run");
    expect((await session.status()).pendingCalls).toEqual([]);
  },
);

test.each(["writes", "lets the model go on"])("no system turn brings it back once the user %s", async (how) => {
  const { sessions, session, provider, say } = await asked();
  const beat = () => sessions.turn("chat", "Anything new?", (own) => own.step(provider), { source: "heartbeat" });
  await beat();
  expect((await session.status()).pendingCalls).toHaveLength(1);
  await (how === "writes" ? say("No.") : sessions.turn("chat", null, (own) => own.step(provider)));
  await beat();
  expect((await session.status()).pendingCalls).toEqual([]);
});
