import { cpSync, mkdtempSync, readFileSync } from "node:fs";
import type { ModelMessage, SessionEntry } from "threadkeep";
import { timed } from "../statistics.js";
import { charactersIn, question } from "../workload.js";
import type { Contender, HistoryEntry } from "./contender.js";
import { type Recording, sourceTurns } from "./recording.js";

/** What one contender measured in one round. */
export interface Round {
  times: number[];
  /** What a resume read, to check that all contenders read the same. */
  context?: { messages: number; characters: number; tokens?: number };
}

export interface JobInput {
  dir: string;
  /** How many rows the store has. */
  rows: number;
  /** The Threadkeep transcript to copy. */
  transcript: string;
  recording?: Recording;
}

/** Resolves to `undefined` if there is nothing to report, or the contender cannot do the job. */
type Job = (contender: Contender, input: JobInput) => Promise<Round | undefined>;

const rowKey = (index: number): string => `agent:main:telegram:direct:${index}`;

function rowOf(index: number): SessionEntry {
  const now = Date.now();
  const to = `telegram:${index}`;
  return {
    sessionId: crypto.randomUUID(),
    updatedAt: now,
    sessionStartedAt: now,
    lastInteractionAt: now,
    chatType: "direct",
    channel: "telegram",
    modelProvider: "anthropic",
    model: "claude-sonnet-4-5",
    totalTokens: 12_000,
    contextTokens: 200_000,
    origin: { provider: "telegram", chatType: "direct", from: to },
    deliveryContext: { channel: "telegram", to },
  };
}

/** A copy of the folder, so that every round starts from the same state. */
function copyOf(dir: string): string {
  const copy = mkdtempSync(`${dir}-`);
  cpSync(dir, copy, { recursive: true });
  return copy;
}

/** Times `count` calls one by one, after one more that opens whatever is opened lazily. */
async function timeEach(count: number, work: () => unknown): Promise<number[]> {
  await work();
  const times: number[] = [];
  while (times.length < count) times.push(await timed(work));
  return times;
}

/** Only Threadkeep adds passages to the history that all contenders are given. */
const isRecalled = ({ content: [first] }: ModelMessage): boolean =>
  typeof first === "object" && "text" in first && String(first.text).startsWith("[Recalled");

async function resume(contender: Contender, { dir }: JobInput): Promise<Round> {
  const start = performance.now();
  const { messages, tokens, close } = await contender.resume(dir);
  const characters = charactersIn(messages);
  const times = [performance.now() - start];
  await close();
  const recalled = messages.filter(isRecalled);
  const context = {
    messages: messages.length - recalled.length,
    characters: characters - charactersIn(recalled),
    tokens,
  };
  return { times, context };
}

const FIRST_RESUMES = 15;

let serial = 0;

export const jobs = {
  async copyHistory(contender, { dir, transcript }) {
    const lines = readFileSync(transcript, "utf8").trim().split("\n");
    const entries: HistoryEntry[] = lines.map((line) => JSON.parse(line));
    await contender.copyHistory?.(
      dir,
      entries.filter(({ type }) => type === "message" || type === "compaction"),
    );
    return undefined;
  },

  async writeRows(contender, { dir, rows }) {
    await contender.writeRows?.(
      dir,
      Array.from({ length: rows }, (_, index) => [rowKey(index), rowOf(index)]),
    );
    return undefined;
  },

  resume,

  async firstResumes(contender, input) {
    let total = 0;
    let context: Round["context"];
    for (let done = 0; done < FIRST_RESUMES; done++) {
      const round = await resume(contender, input);
      total += round.times[0] ?? 0;
      context = round.context;
    }
    return { times: [total], context };
  },

  async update(contender, { dir, rows }) {
    const store = await contender.openRows?.(dir);
    if (!store) return undefined;
    // The same 250 rows, spread over the store, and each touched before: a host updates the sessions that are active.
    const update = (): unknown =>
      store.update(rowKey((++serial % 250) * (rows / 250)), { totalTokens: serial, updatedAt: Date.now() });
    await timeEach(250, update);
    const times = await timeEach(1000, update);
    await store.close();
    return { times };
  },

  async turn(contender, { dir }) {
    const chat = await contender.openChat?.(copyOf(dir));
    if (!chat) return undefined;
    const times = await timeEach(10, () => chat.turn(question(++serial)));
    await chat.close();
    return { times };
  },

  async append(contender, { dir, recording }) {
    const messages = sourceTurns(recording).flat();
    const times: number[] = [];
    await contender.appending(copyOf(dir), async (append) => {
      for (const message of messages) times.push(await timed(() => append(message)));
    });
    return { times };
  },
} satisfies Record<string, Job>;

export type JobName = keyof typeof jobs;
