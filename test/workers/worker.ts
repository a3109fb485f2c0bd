import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import pg from "pg";
import { createSessionManager, fileStorage, type Llm, type Session, textOf } from "threadkeep";
import { postgresStorage } from "threadkeep/postgres";
import { textAnswer, toolCall, toolCallAnswer } from "threadkeep/testing";

// Runs turns on shared keys, two at a time, and tells its parent as each begins and is acknowledged.
const [name, place, keys, rounds] = process.argv.slice(2);
const pool = place.startsWith("postgres:") ? new pg.Pool({ connectionString: place, max: 2 }) : undefined;
const sessions = createSessionManager({
  storage: pool ? postgresStorage(pool) : fileStorage({ dir: place }),
  model: { id: "test/model", contextWindow: 4000 },
  llm: async () => textAnswer("A summary."),
  tokenCounter: (text) => Math.ceil(text.length / 4),
  config: { compaction: { mode: "default" }, session: { reset: { mode: "idle", idleMinutes: 600 } } },
});
const tell = (message: object) => new Promise((sent) => process.send?.(message, sent));
const count = (session: Session, field: string) => session.update((row) => ({ [field]: Number(row[field] ?? 0) + 1 }));

async function turn(key: string, id: string): Promise<void> {
  const llm: Llm = async ({ messages }) =>
    textOf(messages[messages.length - 1]).startsWith(`${id} result`)
      ? textAnswer(`${id} answer`)
      : toolCallAnswer(`${id} call`, toolCall("work", {}, `call_${id}`));
  await tell({ key, id, isDone: false });
  await sessions.turn({ key }, `${id} question ${"the ".repeat(800)}`, async (session) => {
    while ((await session.step(llm)).stopReason === "toolUse") {
      await Promise.all([count(session, "inTurns"), sleep(2)]);
      await session.append({
        role: "toolResult",
        toolCallId: `call_${id}`,
        content: `${id} result`,
      });
    }
  });
  await count(sessions.open({ key }), "outsideTurns");
  await tell({ key, id, isDone: true });
}

await tell({});
await once(process, "message");
await Promise.all(
  [0, 1].map(async (lane) => {
    for (let at = lane; at < Number(keys) * Number(rounds); at += 2) {
      await turn(`agent:main:chat${at % Number(keys)}`, `${name}_${at}`);
    }
  }),
);
await sessions.close();
await pool?.end();
process.disconnect();
