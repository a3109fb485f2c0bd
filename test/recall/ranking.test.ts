import { type MessageInput, textOf } from "threadkeep";
import { describe, expect, test } from "vitest";
import { cheapCount, exchanges, type HarnessOptions, harness, toolRound } from "../support/harness.js";
import { longAnswer, TOPICS } from "./long-answers.js";

const DAY = 24 * 3_600_000;
const user = (content: string, speaker?: string): MessageInput => ({ role: "user", content, speaker });
const assistant = (content: string): MessageInput => ({ role: "assistant", content });

/** Each list is a sitting, ten days after the one before. Of equals the newest wins, so what is sought goes first. */
async function history(sittings: MessageInput[][], options: HarnessOptions = {}) {
  const chat = harness({ window: 32_000, ...options });
  for (const messages of sittings) {
    await chat.session.append([user("Hm."), assistant("Hm."), ...messages]);
    chat.clock.advance(10 * DAY);
  }
  const all = async (query: string) => (await chat.session.search(query)).map(({ excerpt }) => excerpt);
  return { ...chat, all, best: async (query: string) => (await all(query))[0] };
}

/** Summarises the sittings away, and gives a way to see what is recalled for a message. */
async function recalling(sittings: MessageInput[][], options: HarnessOptions = {}) {
  const { session, say, sent } = await history([...sittings, exchanges(8, 200)], { window: 8000, ...options });
  await session.compact();
  const [end] = await session.messages({ limit: 1 });
  return async (text: string) => {
    await say(text);
    await session.branch(end.id);
    return (
      sent
        .at(-1)
        ?.messages.map(textOf)
        .find((shown) => shown.startsWith("[Recalled")) ?? ""
    );
  };
}

describe("what ranks a passage higher", () => {
  test.each([
    ["adoption", "We are adopting."],
    ["what did she buy", "She bought kayaks."],
    ["4021", "Failed with ERR4021."],
    ["a3f9c2b", "At a3f9c2b81d0e4f6a7b5c9d8e1f2a3b4c5d6e7f80 it broke."],
    ["квартира", "Ключи от квартиры у соседа."],
    ["비밀번호", "비밀번호는 서랍에 있어요."],
    ["🦜", "Look: 🦜!"],
    ["the who", "Saw The Who."],
  ])("another form of a word: %s", async (query, text) => {
    const { all } = await history([[user(text)], [user("Something else.")]]);
    expect(await all(query)).toEqual([text]);
  });

  test("an answer to a question that holds the words", async () => {
    const { all } = await history([
      [assistant("Which school does Ida attend?"), user("Fernhill."), assistant("Nice.")],
    ]);
    expect(await all("What is Ida's school?")).toEqual(["Which school does Ida attend?", "Fernhill."]);
    expect(await all("Ida's school")).toEqual(["Which school does Ida attend?"]);
  });

  test("a date alone, for a question but not for keywords", async () => {
    const { all } = await history([[user("Cooked soup.")]]);
    expect(await all("What happened 10 days ago?")).toContain("Cooked soup.");
    expect(await all("10 days ago")).toEqual([]);
  });

  test("the other words in its sitting, unless they are retracted", async () => {
    const { all, session } = await history([
      [user("The hotel was dear."), ...exchanges(2, 1), user("Lisbon!")],
      [user("The hotel was cheap.")],
    ]);
    const hotel = async () => (await all("Lisbon hotel")).find((text) => text.includes("hotel"));
    expect(await hotel()).toBe("The hotel was dear.");
    await session.retract((await session.search("Lisbon"))[0].id);
    expect(await hotel()).toBe("The hotel was cheap.");
  });

  test.each<[string, (name: string, text: string) => MessageInput]>([
    ["a field", (name, text) => user(text, name)],
    ["the text", (name, text) => (name === "Ida" ? user : assistant)(`${name}: ${text}`)],
  ])("a speaker who is named in %s", async (_, by) => {
    const { best } = await history([[by("Ida", "Painted a barn.")], [by("Tom", "Ida, painted boats.")]]);
    expect(await best("What has Ida painted?")).toContain("barn");
    expect(await best("What has Tom painted?")).toContain("boats");
  });

  test("a speaker who is only ever addressed by name", async () => {
    const greetings = [user("Hi Tom!"), user("Thanks, Tom."), user("Bye, Tom!")];
    const { best } = await history([greetings, [assistant("Painted a barn.")], [user("Painted a boat.")]]);
    expect(await best("What has Tom painted?")).toContain("barn");
  });

  test("a date, or a time before now", async () => {
    const { best, session } = await history(["soup", "rice", "fish"].map((dish) => [user(`Cooked ${dish}.`)]));
    const day = new Date((await session.search("soup"))[0].time);
    const written = (locale: string) => day.toLocaleDateString(locale, { dateStyle: "long", timeZone: "UTC" });
    for (const date of [written("en-US"), written("en-GB"), written("zh"), day.toISOString().slice(0, 10)])
      expect(await best(`What was cooked on ${date}?`)).toBe("Cooked soup.");
    expect(await best("What was cooked 20 days ago?")).toBe("Cooked rice.");
    expect(await best("What was cooked?")).toBe("Cooked fish.");
  });

  test("a time in it, if the question is when", async () => {
    const { best } = await history([[user("We moved house last week.")], [user("Moved house.")]]);
    expect(await best("When was the house move?")).toContain("last week");
  });

  test("among long answers, the user's own words for 'I', and the answer's for 'you'", async () => {
    const { best } = await history(TOPICS.map((topic) => [user(topic.request), assistant(longAnswer(topic))]));
    for (const { request, ofUser, detail, ofAnswer } of TOPICS) {
      expect(await best(ofUser)).toBe(request);
      expect(await best(ofAnswer)).toContain(detail.slice(-25));
    }
  });

  test("a line is found between megabytes of encoded data", async () => {
    const data = Buffer.from(Uint32Array.from({ length: 200_000 }, (_, n) => Math.imul(n, 2654435761)).buffer).toString(
      "base64",
    );
    const { best } = await history([toolRound(`${data}\nvalve_id=77\n${data}`)]);
    expect(await best("valveId")).toContain("valve_id=77");
  });
});

describe("what is recalled for a message", () => {
  const lockers = Array.from({ length: 60 }, (_, n) =>
    user(`Locker ${n} has the code ${1000 + n}, thanks. Código, 密码, รหัส, LOCK_ID.`),
  );

  test("all of the allowance for a question, less for a task or a remark, and none for small talk", async () => {
    const recalled = await recalling([lockers, exchanges(100, 1)], { config: { recall: { maxTokens: 1000 } } });
    const expectTokens = async (least: number, most: number, ...texts: string[]) => {
      for (const text of texts) {
        const tokens = cheapCount(await recalled(text));
        expect(tokens, text).toBeGreaterThanOrEqual(least);
        expect(tokens, text).toBeLessThanOrEqual(most);
      }
    };
    await expectTokens(
      800,
      1000,
      "Which locker code?",
      "what is the locker code",
      "Remind me of the code",
      "tell me the code I gave you",
    );
    await expectTokens(800, 1000, "¿Cuál es el código?", "密码是多少", "รหัสอะไร");
    await expectTokens(200, 400, "Rename LOCK_ID everywhere.", "The code of locker 7 broke. Have you seen that?");
    await expectTokens(30, 100, "Locker 7 broke.");
    await expectTokens(
      0,
      0,
      "Thanks!",
      "Hi, how are you today?",
      "谢谢",
      "👍",
      "What is the capital of Peru?",
      "What is the dialling code of Peru?",
    );
  });

  test("of a long answer, only the passage, with an id for the rest", async () => {
    const [topic] = TOPICS;
    const recalled = await recalling([[user(topic.request), assistant(longAnswer(topic))]]);
    const block = await recalled(topic.ofAnswer);
    expect(block).toContain(topic.detail);
    expect(block).toMatch(/^\[From assistant \(id \w+\)\] …/m);
    expect(block).not.toContain("1. **");
  });

  test("with days and speakers, in the order in which it was said, and each text once", async () => {
    const recalled = await recalling([[user("A plum.", "Ida"), user("A plum.", "Ida")], [assistant("A ripe plum.")]]);
    expect((await recalled("Which ripe plum?")).split("\n").slice(1)).toEqual([
      expect.stringMatching(/^\[Recalled \d{4}-\d\d-\d\d\]$/),
      "[From user Ida] A plum.",
      expect.stringMatching(/^\[Recalled \d{4}-\d\d-\d\d\]$/),
      "[From assistant] A ripe plum.",
      "[Recalled: end]",
    ]);
  });
});
