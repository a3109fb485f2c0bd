import { type LlmRequest, type MessageInput, textOf } from "threadkeep";
import { describe, expect, it, vi } from "vitest";
import {
  cheapCount,
  exchanges,
  filler,
  type HarnessOptions,
  harness,
  image,
  textIn,
  toolRound,
} from "../support/harness.js";

const FACT = "My parrot Quillon turned eleven at the lighthouse.";
const QUESTION = "How old is my parrot Quillon?";
const DAY = 24 * 3_600_000;

const blocksIn = ({ messages }: Pick<LlmRequest, "messages">) =>
  messages.map(textOf).filter((text) => text.startsWith("[Recalled"));

/** A conversation in which a fact has been summarised away. */
async function forgotten(options: HarnessOptions = {}, fact: MessageInput = { role: "user", content: FACT }) {
  const chat = harness(options);
  await chat.session.append([fact, { role: "assistant", content: "Noted." }, ...exchanges(8, 200)]);
  const [{ id }] = await chat.session.messages({ limit: 100 });
  await chat.session.compact();
  expect(textIn(await chat.session.context())).not.toContain("lighthouse");
  return { ...chat, id, last: () => chat.sent.at(-1) as LlmRequest };
}

describe("automatic recall", () => {
  it("puts what has left the view just before the question, and shows it to nobody else", async () => {
    const { say, last, session } = await forgotten();
    await say(QUESTION);
    const [block, question] = last().messages.slice(-2).map(textOf);
    expect(block).toContain(FACT);
    expect(question).toBe(QUESTION);
    expect(JSON.stringify(await session.messages({ limit: 100 }))).not.toContain("[Recalled");
    expect(await session.search("lighthouse")).toHaveLength(1);
  });

  it("is resumed without counting anything, so that the encoder is not loaded", async () => {
    const { say, session, storage } = await forgotten();
    for (const text of ["Thanks!", QUESTION]) await say(text);
    const tokenCounter = vi.fn(cheapCount);
    const resumed = await harness({ storage, tokenCounter }).session.context();
    expect(blocksIn(resumed)).toHaveLength(1);
    expect(resumed.tokens).toBe((await session.context()).tokens);
    expect(tokenCounter).not.toHaveBeenCalled();
  });

  it("stores nothing for small talk, for a system event, or when it is off", async () => {
    const on = await forgotten();
    await on.say("Thanks!");
    await on.say({ role: "user", content: QUESTION, provenance: { kind: "internal_system" } });
    const off = await forgotten({ config: { recall: { auto: false } } });
    await off.say(QUESTION);
    expect(on.sent).toHaveLength(2);
    for (const { session } of [on, off])
      expect(JSON.stringify(await session.history({ limit: 100 }))).not.toContain("threadkeep.recall");
  });

  it("gives the same request when another manager tries the turn again", async () => {
    const first = await forgotten();
    let failed: LlmRequest | undefined;
    const down = async (request: LlmRequest) => {
      failed = request;
      throw new Error("The provider is down.");
    };
    await expect(first.sessions.turn("chat", QUESTION, (session) => session.step(down))).rejects.toThrow("down");
    const second = harness({ storage: first.storage });
    await second.sessions.turn("chat", null, (session) => session.step(second.provider));
    expect(blocksIn(second.sent[0])).toHaveLength(1);
    expect(second.sent[0].messages).toEqual(failed?.messages);
  });

  it("looks up received messages in a turn without input", async () => {
    const { sessions, provider, last } = await forgotten();
    await sessions.receive("chat", QUESTION);
    await sessions.receive("chat", "Be brief.");
    await sessions.turn("chat", null, (session) => session.step(provider));
    expect(textOf(last().messages.at(-3) as never)).toContain(FACT);
  });

  it("takes a block out after a short turn, and keeps it, unrepeated, in front of a long one", async () => {
    const short = await forgotten();
    await short.say(QUESTION);
    await short.say("Thanks!");
    expect(blocksIn(short.last())).toEqual([]);

    const long = await forgotten();
    await long.sessions.turn("chat", QUESTION, async (session) => {
      await session.prepare();
      await session.append(toolRound(filler(1000)));
      await session.step(long.provider);
    });
    const { messages } = long.last();
    await long.say(QUESTION);
    expect(long.last().messages.slice(0, messages.length)).toEqual(messages);
    expect(textIn(long.last()).split(FACT)).toHaveLength(2);
    long.clock.advance(DAY / 12);
    await long.say("Thanks!");
    expect(blocksIn(long.last())).toEqual([]);
  });

  it("drops a block at once when its source is retracted", async () => {
    const { say, session, id } = await forgotten();
    await say(QUESTION);
    expect(textIn(await session.context())).toContain("lighthouse");
    await session.retract(id);
    expect(textIn(await session.context())).not.toContain("lighthouse");
  });

  it("keeps blocks from the summariser and from forks", async () => {
    const { say, session, sessions, summariser } = await forgotten();
    await say(QUESTION);
    await session.fork("copy");
    expect(JSON.stringify(await sessions.open("copy").history({ limit: 100 }))).not.toContain("[Recalled");
    await session.append(exchanges(8, 200, "later"));
    await session.compact();
    expect(textIn(summariser.requests.at(-1) as LlmRequest)).toContain(QUESTION);
    expect(textIn(summariser.requests.at(-1) as LlmRequest)).not.toContain("lighthouse");
  });

  it("recalls through a daily reset, and carries no block past the next", async () => {
    const { sessions, provider, sent, clock } = harness({
      config: { session: { reset: { mode: "daily", atHour: 4, timeZone: "UTC" } } },
    });
    const route = { channel: "telegram", peer: "1" } as const;
    const say = (text: string) => sessions.turn(route, text, (session) => session.step(provider));
    await say(FACT);
    clock.advance(2 * DAY - (clock.now() % DAY) + (3 * 60 + 59) * 60_000);
    await say(QUESTION);
    expect(blocksIn(sent[1]).join()).toContain(FACT);
    clock.advance(DAY);
    await say("Thanks!");
    expect(textIn(sent[2])).not.toContain("lighthouse");
  });

  it("answers a question about a day with that day's talk, though they share no word", async () => {
    const { say, sent, clock } = harness({ config: { session: { reset: { mode: "daily" } } } });
    await say("I am planning a trip to Rome.");
    clock.advance(DAY);
    await say("Good soup yesterday, nice bread.");
    await say("What did we talk about yesterday?");
    expect(sent.map((request) => blocksIn(request).join())).toEqual(["", "", expect.stringContaining("Rome")]);
  });

  it("counts a block in the size, and gives it up before anything else", async () => {
    const { sessions, provider, last, events } = await forgotten({
      compaction: { enabled: true, thresholdRatio: 1, reserveTokens: 1000, reserveTokensFloor: 0 },
    });
    await sessions.turn("chat", QUESTION, async (session) => {
      const before = (await session.context()).tokens;
      await session.prepare();
      const { tokens, messages } = await session.context();
      expect(tokens - before).toBeGreaterThanOrEqual(cheapCount(blocksIn({ messages })[0]));
      await session.append(toolRound("done"));
      const free = 7000 - (await session.context()).tokens;
      await session.append({ role: "user", content: filler(free + 5) });
      events.length = 0;
      await session.step(provider);
      expect(blocksIn(last())).toEqual([]);
      expect(events).toEqual([]);
    });
  });

  it.each([
    ["overflows", "prompt is too long: 8100 tokens > 8000 maximum"],
    ["is refused", "Invalid prompt: your prompt was flagged as potentially violating our usage policy."],
  ])("goes without the block, and changes nothing else, when the request %s", async (_, message) => {
    const { sessions, provider, last, summariser } = await forgotten();
    const calls = summariser.requests.length;
    const seen: LlmRequest[] = [];
    const picky = async (request: LlmRequest) => {
      seen.push(request);
      if (blocksIn(request).length > 0) throw Object.assign(new Error(message), { status: 400 });
      return provider(request);
    };
    await sessions.turn("chat", QUESTION, (session) => session.step(picky));
    expect(seen).toHaveLength(2);
    expect(last().messages).toEqual(seen[0].messages.toSpliced(-2, 1));
    expect(summariser.requests).toHaveLength(calls);
  });

  it("brings a picture back for one turn, without storing it again", async () => {
    const picture = image(4000);
    const { say, last, session } = await forgotten(
      { window: 40_000, compaction: { keepRecentTokens: 500 }, config: { recall: { maxTokens: 4000 } } },
      { role: "user", content: [{ type: "text", text: FACT }, picture] } as MessageInput,
    );
    await say(QUESTION);
    expect(last().messages.at(-2)?.content).toContainEqual(picture);
    expect(JSON.stringify(await session.history({ limit: 100 })).split(picture.data)).toHaveLength(2);
    expect(JSON.stringify(await session.context())).not.toContain(picture.data);
  });

  it("answers the turn when the look-up fails", async () => {
    const first = await forgotten();
    const warnings: string[] = [];
    const { say, sent, sessions } = harness({
      storage: first.storage,
      logger: { warn: (text: string) => void warnings.push(text) },
    });
    await sessions.turn("chat", QUESTION, async (session) => {
      const { readLog, readLogBackward } = first.storage;
      first.storage.readLog = first.storage.readLogBackward = () => {
        throw new Error("The disk is away.");
      };
      expect(blocksIn(await session.prepare())).toEqual([]);
      Object.assign(first.storage, { readLog, readLogBackward });
    });
    expect(warnings.join()).toContain("The disk is away.");
    await say(QUESTION);
    expect(blocksIn(sent[0]).join()).toContain(FACT);
  });
});
