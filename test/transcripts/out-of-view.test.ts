import { existsSync, readdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { fileStorage, type LlmRequest, type MessageInput, memoryStorage, type Storage } from "threadkeep";
import { toolCallAnswer } from "threadkeep/testing";
import { afterEach, expect, test, vi } from "vitest";
import { Slimmer } from "../../src/context/slim.js";
import { TranscriptLog } from "../../src/conversation/transcript-log.js";
import { cheapCount, exchanges, type HarnessOptions, harness, textIn } from "../support/harness.js";
import { tempDir } from "../support/temp-dir.js";

type Chat = ReturnType<typeof harness>;

afterEach(() => void vi.restoreAllMocks());

const dataOf = (index: number, length = 300_000): string => `${"A".repeat(length)}${1000 + index}`;
const photo = (index: number, length?: number): MessageInput => ({
  role: "user",
  content: [
    { type: "text", text: `Photo ${index}.` },
    { type: "image", mimeType: "image/png", data: dataOf(index, length) },
  ],
});
const round = (index: number, content: MessageInput["content"]): MessageInput[] =>
  [
    toolCallAnswer({ type: "toolCall", id: `call${index}`, name: "read", arguments: {} }),
    { role: "toolResult", toolCallId: `call${index}`, content },
  ] as MessageInput[];
const longText = (index: number, lines: number): string =>
  Array.from({ length: lines }, (_, line) => `row ${index}.${line} of the file`).join("\n");

const open = (storage: Storage, options: HarnessOptions = {}): Chat =>
  harness({ window: 100_000, storage, ...options });
const onFiles = (dir: string, options?: HarnessOptions): Chat => open(fileStorage({ dir }), options);

/** Twelve screenshots, all out of view. */
async function album(options?: HarnessOptions) {
  const dir = tempDir();
  const chat = onFiles(dir, options);
  for (let index = 0; index < 12; index++) {
    await chat.sessions.turn("chat", `Look ${index}.`, async (session) => {
      await session.append(round(index, photo(index).content));
      await session.step(chat.provider);
    });
  }
  for (let index = 0; index < 5; index++) await chat.say("Thanks.");
  const file = join(dir, `${(await chat.session.status()).sessionId}.jsonl`);
  return { dir, chat, file, point: `${file}.resume` };
}

/** Counts the characters that are read from now on. */
function meter(storage: Storage): { chars: number } {
  const read = { chars: 0 };
  for (const method of ["readLog", "readLogBackward"] as const) {
    const real = storage[method].bind(storage);
    vi.spyOn(storage, method).mockImplementation(async function* (name: string, before?: number) {
      for await (const batch of real(name, before)) {
        for (const { text } of batch) read.chars += text.length;
        yield batch;
      }
    });
  }
  return read;
}

async function resume(dir: string) {
  const chat = onFiles(dir);
  const read = meter(chat.storage);
  const { messages } = await chat.session.context();
  return { chat, messages, chars: read.chars };
}

const action = fc.constantFrom(
  ...(["photo", "shot", "shot", "result", "result", "say", "say", "say", "wait", "restart", "swap"] as const),
  ...(["compact", "retract", "branch", "fork"] as const),
);

async function requestsOf(actions: string[], mode: "cache-ttl" | "economy", truncateAfterCompaction: boolean) {
  const storage = memoryStorage();
  const requests: unknown[] = [];
  const note = (answer: string) => (request: LlmRequest) => {
    // A recalled passage names its message, and ids are random.
    requests.push(JSON.stringify([request.system, request.messages]).replace(/\(id \w{8}\)/g, "(id)"));
    return answer;
  };
  let time = 1_700_000_000_000;
  const start = (): Chat =>
    open(storage, {
      window: 60_000,
      now: () => time,
      reply: note("OK."),
      summarise: note("Goal: A good summary."),
      compaction: { truncateAfterCompaction },
      config: { contextPruning: { mode } },
    });
  let [chat, other] = [start(), start()];
  for (const [index, name] of actions.entries()) {
    const last = async (): Promise<string | undefined> => (await chat.session.messages({ limit: 4 }))[0]?.id;
    // A search waits for the index, so that what a turn recalls does not depend on work in the background.
    await chat.session.search("row");
    if (name === "photo") await chat.say(photo(index));
    else if (name === "say") await chat.say(`Text ${index}.`);
    else if (name === "wait") time += 600_000;
    else if (name === "restart") chat = start();
    else if (name === "swap") [chat, other] = [other, chat];
    else if (name === "compact") await chat.session.compact({ keepRecent: index % 2 === 0 });
    else if (name === "shot" || name === "result") {
      await chat.sessions.turn("chat", `Read ${index}.`, async (session) => {
        const content = name === "shot" ? photo(index, 600_000).content : longText(index, index % 2 ? 3000 : 20_000);
        await session.append(round(index, content));
        await session.step(chat.provider);
      });
    } else {
      const id = await last();
      if (id && name === "retract") await chat.session.retract(id);
      if (id && name === "branch") await chat.session.branch(id);
      if (id && name === "fork") requests.push((await (await chat.session.fork(`f${index}`)).context()).messages);
    }
  }
  await start().say("Last.");
  return requests;
}

test("requests and summaries are what they would be with every entry held whole and read afresh", async () => {
  const actions = fc.array(action, { minLength: 20, maxLength: 30 });
  await fc.assert(
    fc.asyncProperty(actions, fc.constantFrom("cache-ttl", "economy"), fc.boolean(), async (...given) => {
      const slim = await requestsOf(...given);
      vi.spyOn(Slimmer.prototype, "visit").mockImplementation((entry) => entry);
      vi.spyOn(TranscriptLog.prototype, "readAdded").mockResolvedValue(false);
      const whole = await requestsOf(...given);
      vi.restoreAllMocks();
      expect(slim.map((request, at) => JSON.stringify(request) === JSON.stringify(whole[at]))).toEqual(
        whole.map(() => true),
      );
    }),
    { seed: 14, numRuns: 10, endOnFailure: true },
  );
}, 120_000);

test("a resume and a turn read nothing that is out of view", async () => {
  const { dir, chat } = await album();
  const resumed = await resume(dir);
  expect(resumed.messages).toEqual((await chat.session.context()).messages);
  expect(resumed.chars).toBeLessThan(150_000);
  await resumed.chat.say("More.");
  const read = meter(chat.storage);
  await chat.say("Again.");
  expect(textIn(...chat.sent.slice(-1))).toMatch(/More.*Again/s);
  expect(read.chars).toBeLessThan(150_000);
});

test("an ordinary conversation gets no resume point, however long it is", async () => {
  const dir = tempDir();
  const chat = onFiles(dir);
  await chat.session.append(exchanges(300, 1000));
  await chat.say("Hello.");
  expect(readdirSync(dir).filter((name) => name.endsWith(".resume"))).toEqual([]);
});

test.each<[string, (text: string) => string]>([
  ["changed", (text) => text.replace("Look 3.", "Look X.")],
  ["cut short", (text) => text.slice(0, text.length / 2)],
  ["empty", () => ""],
])("a resume point that is %s is passed over, and the next turn replaces it", async (_, damage) => {
  const { dir, chat, point } = await album();
  writeFileSync(point, damage(readFileSync(point, "utf8")));
  const resumed = await resume(dir);
  expect(resumed.messages).toEqual((await chat.session.context()).messages);
  await resumed.chat.say("More.");
  expect((await resume(dir)).chars).toBeLessThan(150_000);
});

test("an edit that keeps the length is seen past a resume point, also after another worker's turn", async () => {
  const { dir, chat, file } = await album();
  writeFileSync(`${file}.new`, readFileSync(file, "utf8").replace("Look 3.", "Look X."));
  renameSync(`${file}.new`, file);
  const resumed = await resume(dir);
  expect(textIn(resumed)).toContain("Look X.");
  await resumed.chat.say("More.");
  expect(textIn(await chat.session.context())).toContain("Look X.");
});

test("workers that take turns make a resume point too, with an edit that was made between their turns", async () => {
  const dir = tempDir();
  const workers = [onFiles(dir), onFiles(dir)];
  await workers[0].say("Look 0.");
  await workers[0].session.append(exchanges(20, 1000));
  const file = join(dir, `${(await workers[0].session.status()).sessionId}.jsonl`);
  await workers[1].say("Hello.");
  writeFileSync(file, readFileSync(file, "utf8").replace("Look 0.", "Look X."));
  await workers[0].session.append(round(0, photo(0, 2_000_000).content));
  for (let index = 0; index < 10; index++) await workers[Math.floor(index / 6) % 2].say("Thanks.");
  const resumed = await resume(dir);
  expect(textIn(resumed).includes("Look X.")).toBe(true);
  expect(resumed.chars).toBeLessThan(400_000);
});

test("a fork and a successor get the originals, and the old resume point goes", async () => {
  const { dir, chat, point } = await album({ compaction: { truncateAfterCompaction: true } });
  const holds = (sessionId: string | undefined, index: number): boolean =>
    readdirSync(dir).some(
      (name) => name.endsWith(`${sessionId}.jsonl`) && readFileSync(join(dir, name), "utf8").includes(dataOf(index)),
    );
  const fork = await (await resume(dir)).chat.session.fork("other");
  expect(holds((await fork.status()).sessionId, 0)).toBe(true);
  await chat.session.append(exchanges(10, 3000));
  await chat.session.append(round(20, photo(20).content));
  for (let index = 0; index < 6; index++) await chat.say("Thanks.");
  expect(JSON.stringify(await chat.session.context())).not.toContain(dataOf(20));
  await chat.session.compact({ keepRecent: true });
  expect(holds((await chat.session.status()).sessionId, 20)).toBe(true);
  expect(existsSync(point)).toBe(false);
});

test("a hook is given the files that are out of view", async () => {
  const { chat } = await album();
  let given = "";
  chat.sessions.on("session_before_compact", ({ messages }) => {
    given = JSON.stringify(messages);
  });
  await chat.session.compact();
  expect(given.includes(dataOf(0))).toBe(true);
});

test.each(["reset", "delete"] as const)("%s removes the resume point", async (method) => {
  const { chat, point } = await album();
  expect(existsSync(point)).toBe(true);
  await chat.sessions[method]("chat");
  expect(existsSync(point)).toBe(false);
});

test("after another worker's turn only the end of the transcript is read", async () => {
  const dir = tempDir();
  const [first, second] = [onFiles(dir, { window: 500_000 }), onFiles(dir, { window: 500_000 })];
  await first.session.append(exchanges(100, 1000));
  await second.say("Second.");
  const read = meter(first.storage);
  await first.say("First.");
  expect(textIn(...first.sent)).toMatch(/<q0>.*Second.*First/s);
  expect(read.chars).toBeLessThan(70_000);
});

test.each([
  ["longer, far back", "<q0>", "<edited>"],
  ["shorter, far back", "<q0> the the", "<edited>"],
  ["as long, far back", "<q0> the", "<edited>"],
  ["as long, near the end", "<a99> th", "<edited>"],
])("an edit beside another worker's turn is noticed: %s", async (_, from, to) => {
  const dir = tempDir();
  const [first, second] = [onFiles(dir, { window: 500_000 }), onFiles(dir, { window: 500_000 })];
  await first.session.append(exchanges(100, 1000));
  await second.say("Second.");
  const file = join(dir, `${(await second.session.status()).sessionId}.jsonl`);
  writeFileSync(file, readFileSync(file, "utf8").replace(from, to));
  expect(textIn(await first.session.context()).includes(to)).toBe(true);
});

const TURNS = ["turn", "turn"];

test.each([
  [["edit", ...TURNS]],
  [["turn", "edit", "turn"]],
  [[...TURNS, "edit"]],
  [["turn", "edit within a turn", "turn"]],
  [["turn", "edit", "restart", "turn"]],
  [["edit", "append"]],
  [["turn", "append", "edit"]],
])("an edit far back that keeps the length is seen after another worker's %j", async (steps) => {
  const dir = tempDir();
  const worker = () => onFiles(dir, { window: 500_000 });
  const first = worker();
  let second = worker();
  await first.say("The password is hunter2.");
  await first.session.append(exchanges(100, 1000));
  await first.say("Thanks.");
  const file = join(dir, `${(await second.session.status()).sessionId}.jsonl`);
  const edit = () => {
    writeFileSync(`${file}.new`, readFileSync(file, "utf8").replaceAll("hunter2", "xxxxxxx"));
    renameSync(`${file}.new`, file);
  };
  for (const step of steps) {
    if (step === "edit") edit();
    else if (step === "restart") second = worker();
    else if (step === "turn") await second.say("Second.");
    else if (step === "append") await second.session.append({ role: "user", content: "Second." });
    else
      await second.sessions.turn("chat", "Second.", (session) => {
        edit();
        return session.step(second.provider);
      });
  }
  await first.say("First.");
  expect(textIn(...first.sent.slice(-1)).match(/password is \w+/g)).toEqual(["password is xxxxxxx"]);

  const reads = [meter(first.storage), meter(second.storage)];
  const third = worker();
  for (const each of [second, third]) await each.say("Again.");
  for (const read of reads) read.chars = 0;
  for (const each of [first, third, second]) await each.say("Again.");
  expect(Math.max(...reads.map(({ chars }) => chars))).toBeLessThan(70_000);
});

test("two conversations that are larger than the cache are not read again", async () => {
  const { sessions, storage } = open(memoryStorage());
  for (const key of ["a", "b"]) await sessions.open(key).append(exchanges(10, 150_000));
  const read = meter(storage);
  for (const key of ["a", "b", "a", "b"]) await sessions.open(key).append({ role: "user", content: "Hello." });
  expect(read.chars).toBe(0);
});

test("a result that could never fit is not counted whole", async () => {
  const tokenCounter = vi.fn(cheapCount);
  const chat = open(memoryStorage(), { tokenCounter });
  await chat.sessions.turn("chat", "Read.", async (session) => {
    await session.append(round(0, longText(0, 200_000)));
    await session.step(chat.provider);
  });
  expect(textIn(...chat.sent)).toContain("row 0.199999 of");
  expect(Math.max(...tokenCounter.mock.calls.map(([text]) => text.length))).toBeLessThan(400_000);
});
