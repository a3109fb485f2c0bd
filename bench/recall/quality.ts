import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { createSessionManager, memoryStorage, textOf } from "threadkeep";
import { textAnswer } from "threadkeep/testing";
import { get_encoding } from "tiktoken";
import { printHeading, printRow } from "../markdown.js";
import { root } from "../stage.js";

interface Turn {
  role: "user" | "assistant";
  speaker: string;
  time: number;
  text: string;
}

interface Conversation {
  turns: Turn[];
  /** `evidence` holds indexes of turns. */
  questions: Array<{ text: string; evidence: number[] }>;
}

interface Outcome {
  questions: Array<{ evidence: number; inTopTen: number; reached: boolean; tokens: number }>;
  /** The tokens recalled for each of the user's own turns. */
  ordinary: number[];
}

const DATA = join(root, "../shared/data/locomo-half.json");
/** The ranking's constants were chosen on this many conversations, from the first. */
const TUNED_ON = 3;
const ROUTE = { channel: "telegram", peer: "1" };
const STYLES: Record<string, (turn: Turn) => string> = {
  "`Name: text`": ({ speaker, text }) => `${speaker}: ${text}`,
  "Text alone": ({ text }) => text,
};

const encoding = get_encoding("o200k_base");
const sum = (values: number[]): number => values.reduce((a, b) => a + b, 0);
const mean = (values: number[]): number => sum(values) / values.length;
const percent = (share: number): string => `${(share * 100).toFixed(1)}%`;

/** Plays a conversation as a direct chat with default settings, and then asks each question as its next message. */
async function play({ turns, questions }: Conversation, written: (turn: Turn) => string): Promise<Outcome> {
  let now = 0;
  const model = { id: "openai/gpt-4o", contextWindow: 8192 };
  const sessions = createSessionManager({ storage: memoryStorage(), model, llm: "offline", now: () => now });
  const session = sessions.open(ROUTE);
  const say = async (text: string, answer: string): Promise<{ sent: string; tokens: number }> => {
    let sent: string[] = [];
    await sessions.turn(ROUTE, text, (turn) =>
      turn.step(async ({ messages }) => {
        sent = messages.map(textOf);
        return textAnswer(answer);
      }),
    );
    const block = sent.at(-2) ?? "";
    return { sent: sent.join("\n"), tokens: block.startsWith("[Recalled") ? encoding.encode(block).length : 0 };
  };

  const outcome: Outcome = { questions: [], ordinary: [] };
  for (const [index, turn] of turns.entries()) {
    now = turn.time;
    const [previous, next] = [turns[index - 1], turns[index + 1]];
    const follows = (first: Turn | undefined, second: Turn | undefined): second is Turn =>
      first?.role === "user" && second?.role === "assistant" && second.time - first.time < 3_600_000;
    if (turn.role === "user")
      outcome.ordinary.push((await say(written(turn), follows(turn, next) ? written(next) : "OK.")).tokens);
    // In a chat the assistant speaks only when it is spoken to.
    else if (!follows(previous, turn)) await say("Hi.", written(turn));
  }

  const end = (await session.messages({ limit: 1 })).at(-1)?.id ?? null;
  for (const { text, evidence } of questions) {
    const sought = evidence.map((index) => written(turns[index] as Turn).trim());
    const top = (await session.search(text, { limit: 10, excerptLength: 2000 })).map(({ excerpt }) => excerpt.trim());
    const { sent, tokens } = await say(text, "OK.");
    await session.branch(end);
    outcome.questions.push({
      evidence: sought.length,
      inTopTen: sought.filter((one) => top.includes(one)).length,
      reached: sought.some((one) => sent.includes(one)),
      tokens,
    });
  }
  await sessions.close();
  return outcome;
}

function printOutcomes(style: string, name: string, outcomes: Outcome[]): void {
  const questions = outcomes.flatMap((outcome) => outcome.questions);
  printRow([
    style,
    name,
    questions.length,
    percent(mean(questions.map(({ inTopTen, evidence }) => inTopTen / evidence))),
    percent(sum(questions.map(({ inTopTen }) => inTopTen)) / sum(questions.map(({ evidence }) => evidence))),
    percent(mean(questions.map(({ reached }) => Number(reached)))),
    Math.round(mean(questions.map(({ tokens }) => tokens))),
    Math.round(mean(outcomes.flatMap(({ ordinary }) => ordinary))),
  ]);
}

export async function printRecallQuality(): Promise<void> {
  if (!existsSync(DATA)) return console.log(`Recall's quality is skipped, since there is no ${DATA}.`);
  const conversations: Conversation[] = JSON.parse(readFileSync(DATA, "utf8"));
  printHeading([
    "Turns",
    "Conversations",
    "Questions",
    "Evidence in the top ten, mean of questions",
    "Pooled",
    "Some reaches the model",
    "Tokens for a question",
    "For an ordinary turn",
  ]);
  for (const [style, written] of Object.entries(STYLES)) {
    const outcomes: Outcome[] = [];
    for (const conversation of conversations) outcomes.push(await play(conversation, written));
    printOutcomes(style, "Tuned on", outcomes.slice(0, TUNED_ON));
    for (const [index, outcome] of outcomes.entries())
      if (index >= TUNED_ON) printOutcomes(style, `Held out, no. ${index + 1}`, [outcome]);
    printOutcomes(style, "Held out, all", outcomes.slice(TUNED_ON));
  }
}
