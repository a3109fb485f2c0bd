import { randomUUID } from "node:crypto";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import type { ModelMessage, SessionManager } from "threadkeep";
import { textAnswer, toolCall, toolCallAnswer } from "threadkeep/testing";

export const model = { id: "openai/gpt-4o", contextWindow: 200_000 };
const PRIVATE = { mode: 0o600 };
const TIMESTAMP = new Date().toISOString();

const installed = (file: string): string => readFileSync(createRequire(import.meta.url).resolve(file), "utf8");

/** Hands out one stretch of a text after another, so that no cache is flattered until the text has run out. */
function supply(text: string): (length: number) => string {
  let at = 0;
  return (length) => {
    if (at + length > text.length) at = 0;
    at += length;
    return text.slice(at - length, at);
  };
}

/** Real text that every checkout has: the TypeScript compiler, and the comments of its DOM types. */
export const code = supply(installed("typescript"));
export const prose = supply((installed("typescript/lib/lib.dom.d.ts").match(/(?<=^ *\* )[A-Z].*/gm) ?? []).join(" "));

/** Finished turns of four messages, which take about 5 kB or 1,200 tokens each. */
export function turns(count: number): ModelMessage[] {
  return Array.from({ length: count }, (_, turn): ModelMessage[] => {
    const call = toolCall("read", { path: `src/part-${turn}.ts` });
    const content = [{ type: "text" as const, text: code(4000) }];
    return [
      { role: "user", content: `Ticket TK-${turn}: ${prose(200)}` },
      toolCallAnswer(call),
      { role: "toolResult", toolCallId: call.id, toolName: "read", content, isError: false },
      textAnswer(prose(400)),
    ];
  }).flat();
}

/** Writes a transcript that was compacted every 100 turns. Gives its session's id and its entries' ids. */
export function writeTranscript(dir: string, messages: readonly ModelMessage[]): { sessionId: string; ids: string[] } {
  const sessionId = randomUUID();
  const ids: string[] = [];
  const lines = [JSON.stringify({ type: "session", version: 3, id: sessionId, timestamp: TIMESTAMP, cwd: "/" })];
  const add = (fields: object): void => {
    const id = randomUUID();
    lines.push(JSON.stringify({ id, parentId: ids.at(-1) ?? null, timestamp: TIMESTAMP, ...fields }));
    ids.push(id);
  };
  for (const [at, message] of messages.entries()) {
    if (at > 0 && at % 400 === 0)
      add({ type: "compaction", summary: prose(4000), firstKeptEntryId: ids.at(-40), tokensBefore: 130_000 });
    add({ type: "message", message });
  }
  writeFileSync(join(dir, `${sessionId}.jsonl`), `${lines.join("\n")}\n`, PRIVATE);
  return { sessionId, ids };
}

export function writeStore(dir: string, sessions: Array<[key: string, sessionId: string]>, age = 0): void {
  const rows = sessions.map(([key, sessionId]) => [key, { sessionId, updatedAt: Date.now() - age }]);
  writeFileSync(join(dir, "sessions.json"), JSON.stringify(Object.fromEntries(rows), null, 2), PRIVATE);
}

/** A store of short sessions, with the keys `<prefix>0`, `<prefix>1` and so on. */
export function writeSessions(dir: string, prefix: string, count: number, age = 0): void {
  mkdirSync(dir, { recursive: true, mode: 0o700 });
  const exchange: ModelMessage[] = [{ role: "user", content: "Hello" }, textAnswer("Hello.")];
  const sessionAt = (at: number): [string, string] => [prefix + at, writeTranscript(dir, exchange).sessionId];
  writeStore(
    dir,
    Array.from({ length: count }, (_, at) => sessionAt(at)),
    age,
  );
}

/** A message, a tool call, a result of 4 kB and an answer, with an instant model. */
export function takeTurn(sessions: SessionManager, target: string): Promise<unknown> {
  return sessions.turn(target, prose(200), async (session) => {
    const call = toolCall("read", { path: "src/index.ts" });
    await session.step(async () => toolCallAnswer(call));
    await session.append({ role: "toolResult", toolCallId: call.id, content: code(4000) });
    await session.step(async () => textAnswer(prose(400)));
  });
}
