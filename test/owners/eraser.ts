// A process that plants a word all over a store, begins to erase it, and is killed at a chosen moment.
import { createRequire } from "node:module";
import pg from "pg";
import { createSessionManager, fileStorage, type SessionManager, type Storage, type Target } from "threadkeep";
import { sqliteStorage } from "threadkeep/sqlite";
import { scriptedLlm, toolCall, toolCallAnswer } from "threadkeep/testing";
import { type PostgresPool, postgresStorage } from "../../src/storage/postgres/index.js";

export interface Orders {
  /** A folder, a SQLite file that ends in `.db`, or the address of a PostgreSQL database. */
  place: string;
  workspace: string;
  word: string;
  /** `checkpoint` lies inside a deletion on SQLite: it is committed, and the WAL still holds what it deleted. */
  moment: "half the logs" | "the last row" | "checkpoint";
}

const { place, workspace, word, moment }: Orders = JSON.parse(process.argv[2]);
const owner = `ann-${word}`;
const die = () => process.kill(process.pid, "SIGKILL");
let isErasing = false;
/** While this is set, a write of a log stands still for good after its first step. */
let onStall: (() => void) | undefined;

async function stalling<T>(step: Promise<T>): Promise<T> {
  const result = await step;
  if (!onStall) return result;
  onStall();
  return new Promise(() => {});
}

function onPostgres(): Storage {
  const pool = new pg.Pool({ connectionString: place });
  const connect: PostgresPool["connect"] = async () => {
    const client = await pool.connect();
    return {
      query: (text, values) =>
        text.includes("threadkeep_write_part($") ? stalling(client.query(text, values)) : client.query(text, values),
      release: () => client.release(),
    };
  };
  return postgresStorage({ connect }, { leaseMs: 2000 });
}

function onSqlite(): Storage {
  const db = new (createRequire(import.meta.url)("node:sqlite").DatabaseSync)(place);
  const prepare = (text: string) => {
    const statement = db.prepare(text);
    if (!text.includes("wal_checkpoint")) return statement;
    return new Proxy(statement, {
      get: (_, method) => (isErasing && moment === "checkpoint" ? die() : statement[method].bind(statement)),
    });
  };
  return sqliteStorage({ prepare, exec: (text) => db.exec(text) });
}

async function plant(sessions: SessionManager): Promise<void> {
  const tell = (target: Target) => sessions.turn(target, word, (session) => session.step(scriptedLlm([word])));
  const chatOf = (name: string) => ({ owner, chat: `${name}-${word}` });
  const [talk, photos, deleted] = [chatOf("talk"), chatOf("photos"), chatOf("deleted")];
  await tell(talk);
  await sessions.open(talk).compact();
  await sessions.reset(talk);
  await tell(talk);
  await sessions.open(talk).update({ label: word });
  await sessions.open(talk).fork(`fork-${word}`);
  await tell({ subagent: `helper-${word}`, parent: talk });
  await tell(deleted);
  await sessions.delete(deleted);

  const image = { type: "image" as const, mimeType: "image/png", data: word.repeat(80_000) };
  for (let round = 0; round < 4; round++) {
    const call = toolCall("look");
    await sessions.turn(photos, word, async (session) => {
      await session.append([toolCallAnswer(call), { role: "toolResult", toolCallId: call.id, content: [image] }]);
      await session.step(scriptedLlm([word]));
    });
  }
  // The images leave the view, which is what earns the chat a resume point.
  for (let round = 0; round < 6; round++) await tell(photos);
  await sessions.settle();
  // Messages go to the inbox only while a turn is running.
  await new Promise<void>((running) => {
    const stopped = sessions.turn(talk, word, () => new Promise(() => running()));
    stopped.catch(() => {});
  });
  await sessions.receive(talk, word);
  await new Promise<void>((stalled) => {
    onStall = stalled;
    void sessions.receive(talk, { role: "user", content: [image, image] });
  });
  onStall = undefined;
}

async function main(): Promise<void> {
  const storage = /^postgres/.test(place)
    ? onPostgres()
    : place.endsWith(".db")
      ? onSqlite()
      : fileStorage({ dir: place });
  const left = { logs: Infinity, rows: Infinity };
  const sessions = createSessionManager({
    model: { id: "acme/small", contextWindow: 100_000 },
    llm: "offline",
    tokenCounter: (text) => Math.ceil(text.length / 4),
    workspace,
    memoryFlush: ({ append }) => append(word),
    storage: {
      ...storage,
      forAgent: undefined,
      writeLog: (...given) => stalling(storage.writeLog(...given)),
      async deleteLog(...given) {
        await storage.deleteLog(...given);
        if (--left.logs <= 0) die();
      },
      async updateRow(...given) {
        const row = await storage.updateRow(...given);
        if (!row && --left.rows <= 0) die();
        return row;
      },
    },
  });
  await sessions.open({ owner: "bob", chat: 1 }).append({ role: "user", content: "hello" });
  await plant(sessions);
  const names = (await storage.listLogs()).map(({ name }) => name);
  await new Promise((written) => process.stdout.write(JSON.stringify(names), written));
  const { keys, logs } = await sessions.erase({ owner }, { dryRun: true });
  if (moment === "half the logs") left.logs = logs / 2;
  if (moment === "the last row") left.rows = keys.length;
  isErasing = true;
  await sessions.erase({ owner });
  process.exit(1);
}

void main();
