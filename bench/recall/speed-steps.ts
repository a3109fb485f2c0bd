// One step of the benchmark in a process of its own: speed-steps.js <step> <folder> [question]. It prints its figures as JSON.
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { createSessionManager, type MessageInput, type SessionManager, textOf } from "threadkeep";
import { median, timed } from "../statistics.js";
import { VariedText } from "./varied-text.js";

const [step, folder = "", seed = "0"] = process.argv.slice(2);
const CHAT = { channel: "telegram", peer: "7" };
const DAYS = 100;
const DAY_CHARS = 500_000;
const START = Date.parse("2026-01-01T12:00:00Z");
const QUESTIONS = 100;
let day = DAYS;

interface Database {
  exec(sql: string): void;
  prepare(sql: string): { run(value: string): void; all(value: string): unknown[] };
}

function openFts(): Database {
  const { DatabaseSync } = createRequire(import.meta.url)("node:sqlite");
  return new DatabaseSync(join(folder, "fts.db"));
}

function managerWith(auto: boolean): SessionManager {
  return createSessionManager({
    dir: join(folder, "sessions"),
    model: { id: "test/model", contextWindow: 1_000_000 },
    llm: "offline",
    now: () => START + day * 86_400_000,
    config: { recall: { auto } },
  });
}

/** A chat of 100 days, each of which ends in an archive, and the same messages in FTS5. */
async function fill(): Promise<object> {
  const [sessions, text, fts] = [managerWith(false), new VariedText(1), openFts()];
  fts.exec("CREATE VIRTUAL TABLE messages USING fts5(text, tokenize = 'porter unicode61'); BEGIN");
  const insert = fts.prepare("INSERT INTO messages VALUES (?)");
  for (day = 0; day <= DAYS; day++) {
    const messages: MessageInput[] = [];
    for (let chars = 0; day < DAYS && (chars < DAY_CHARS || messages.length % 2 === 1); ) {
      const content = text.message();
      chars += content.length;
      insert.run(content);
      messages.push(messages.length % 2 === 0 ? { role: "assistant", content } : { role: "user", content });
    }
    messages.push({ role: "assistant", content: "Until tomorrow." });
    await sessions.turn(CHAT, "Good morning.", async (session) => void (await session.append(messages)));
  }
  fts.exec("COMMIT; INSERT INTO messages(messages) VALUES ('optimize')");
  await sessions.close();
  return {};
}

/** Each question is asked once, of each in turn. FTS5 gets its words joined by OR, and gives an excerpt too. */
async function search(): Promise<object> {
  const [sessions, text] = [managerWith(true), new VariedText(2)];
  const session = sessions.open(CHAT);
  const select = openFts().prepare(
    "SELECT rowid, snippet(messages, 0, '', '', '…', 40) FROM messages WHERE messages MATCH ? ORDER BY rank LIMIT 10",
  );
  const first = await timed(() => session.search(text.question()));
  const [ours, theirs, rare]: [number[], number[], number[]] = [[], [], []];
  for (let asked = 0; asked < QUESTIONS; asked++) {
    const question = text.question();
    const words = question.match(/\w+/g) ?? [];
    const anyOf = (some: string[]): string => some.map((word) => `"${word}"`).join(" OR ") || "none";
    ours.push(await timed(() => session.search(question)));
    theirs.push(await timed(() => select.all(anyOf(words))));
    rare.push(await timed(() => select.all(anyOf(words.filter((word) => word.length > 4)))));
  }
  await sessions.close();
  return { first, ours: median(ours), theirs: median(theirs), rare: median(rare) };
}

function questionNumber(number: number): string {
  const text = new VariedText(3);
  return Array.from({ length: number + 1 }, () => text.question()).at(-1) ?? "";
}

/** It puts today's files back afterwards, so that both settings meet the same conversation. */
async function firstTurn(auto: boolean): Promise<object> {
  const dir = join(folder, "sessions");
  const today = readdirSync(dir).filter((name) => name.endsWith(".jsonl") || name.startsWith("sessions.json"));
  const before = today.map((name) => [name, readFileSync(join(dir, name))] as const);
  const sessions = managerWith(auto);
  let chars = 0;
  const ms = await timed(() =>
    sessions.turn(CHAT, questionNumber(Number(seed)), async (session) => {
      await session.step(async ({ messages }) => {
        chars = messages.map(textOf).join("").length;
        return { role: "assistant", content: [{ type: "text", text: "I see." }], stopReason: "stop" };
      });
    }),
  );
  await sessions.close();
  for (const [name, bytes] of before) writeFileSync(join(dir, name), bytes);
  return { ms, chars };
}

console.log(JSON.stringify(await (step === "fill" ? fill() : step === "search" ? search() : firstTurn(step === "on"))));
