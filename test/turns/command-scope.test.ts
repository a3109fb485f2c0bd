import type { SessionManagerOptions, Target } from "threadkeep";
import { describe, expect, test, vi } from "vitest";
import { textIn } from "../support/harness.js";
import { lifecycle } from "../support/lifecycle.js";

const direct = { channel: "telegram", account: "Pantry_Bot", peer: "7" };
const group = { ...direct, group: "g" };
const SETTINGS: SessionManagerOptions["commands"][] = [undefined, {}, { allow: () => true }, false];

describe.each(["turn", "receive"])("given to %s", (way) => {
  async function resets(target: Target, text: string, commands: SessionManagerOptions["commands"]) {
    const { sessions, send, provider, contextOf } = lifecycle({}, { commands });
    await send(target, "Before.");
    if (way === "receive") await sessions.receive(target, text);
    await sessions.turn(target, way === "turn" ? text : null, (turn) => turn.step(provider));
    const context = await contextOf(target);
    if (context.includes("Before.")) expect(context).toContain(text);
    return !context.includes("Before.");
  }

  test.each<[Target, boolean[]]>([
    [direct, [true, true, true, false]],
    [{ ...direct, thread: "t" }, [true, true, true, false]],
    [{ main: true }, [true, true, true, false]],
    [group, [false, false, true, false]],
    [{ ...group, topic: 5 }, [false, false, true, false]],
    [{ ...direct, channelId: "c" }, [false, false, true, false]],
    [{ ...direct, room: "r" }, [false, false, true, false]],
    [{ key: "agent:main:slack:group:g" }, [false, false, true, false]],
    ["web", [false, true, true, false]],
    [{ owner: "ann", chat: "web" }, [false, true, true, false]],
    [{ hook: "h" }, [false, true, true, false]],
    [{ subagent: "helper", parent: direct }, [false, true, true, false]],
    [{ ...direct, heartbeat: true }, [false, true, true, false]],
  ])("/new in %j is obeyed by default, with {}, with allow, with false: %j", async (target, expected) => {
    const outcomes = SETTINGS.map((commands) => resets(target, "/new route returns 404, why?", commands));
    expect(await Promise.all(outcomes)).toEqual(expected);
  });

  test.each<[Target, string, boolean]>([
    [direct, "/new@pantry_bot", true],
    [group, "/NEW@Pantry_bot Hello", true],
    [group, "/new@other_bot", false],
    [direct, "/new@pantry_bot2", false],
    [direct, "/new@", false],
    [{ channel: "telegram", peer: "7" }, "/new@pantry_bot", false],
  ])("in %j, %s is a command: %s", async (target, text, expected) => {
    expect(await resets(target, text, { allow: () => true })).toBe(expected);
  });
});

test.each<[string, Target, SessionManagerOptions["commands"], string[]]>([
  ["is plain text in a web chat", "web", undefined, ["OK."]],
  ["is plain text in a group", group, undefined, ["OK."]],
  ["is refused", group, { allow: vi.fn().mockReturnValueOnce(false).mockReturnValue(true) }, ["OK.", "not allowed"]],
])("a /new that %s keeps no correction from the running turn", async (_, target, commands, replies) => {
  const { sessions, provider, sent, contextOf } = lifecycle({}, { commands });
  const texts: string[] = [];
  const options = { send: ({ text }: { text: string }) => void texts.push(text) };
  const turn = await sessions.begin(target, "Book Monday.", options);
  await sessions.receive(target, "/new");
  await sessions.receive(target, "No, Tuesday.");
  await turn.session.step(provider);
  await turn.end();
  expect(textIn(sent[0])).toContain("No, Tuesday.");
  await sessions.turn(target, null, (session) => session.step(provider), options);
  expect(texts).toEqual(replies.map((reply) => expect.stringContaining(reply)));
  expect(await contextOf(target)).toContain("Book Monday.");
});
