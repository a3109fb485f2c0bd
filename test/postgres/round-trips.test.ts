import { createSessionManager, type SessionManager, type Target, type TurnOptions } from "threadkeep";
import { type PostgresPool, postgresStorage } from "threadkeep/postgres";
import { textAnswer } from "threadkeep/testing";
import { expect, it, onTestFinished, vi } from "vitest";
import { emptyDatabases, sql } from "../support/postgres.js";

const emptyDatabase = emptyDatabases();
const ROUTE = { channel: "telegram", group: "-100", peer: "Ann" };

type Client = Awaited<ReturnType<PostgresPool["connect"]>>;

interface Worker {
  sessions: SessionManager;
  /** Each statement that it has sent, with the text of its answer. */
  trips: Array<{ text: string; answer: string }>;
  /** Runs once, around the next statement that contains `part`. */
  intercept(part: string, around: (send: () => Promise<unknown>) => Promise<unknown>): void;
  /** Gives the request that the turn's one step sent. */
  turn(target: Target, input: string, options?: TurnOptions): Promise<string>;
}

function workerOn(pool: PostgresPool): Worker {
  // Heartbeats and the look-out for a stop go by the clock, and are no part of a turn's count.
  vi.useFakeTimers({ toFake: ["setInterval", "clearInterval"] });
  onTestFinished(() => void vi.useRealTimers());
  const trips: Worker["trips"] = [];
  let next: Parameters<Worker["intercept"]> | undefined;
  const storage = postgresStorage({
    async connect() {
      // PGlite has one connection, which the other worker needs while a statement is held back.
      let client: Client | undefined;
      const send = async (text: string, values?: unknown[]): ReturnType<Client["query"]> => {
        client ??= await pool.connect();
        const result = await client.query(text, values);
        const answer = JSON.stringify([result].flat().map(({ rows }) => rows));
        if (!text.includes("SKIP LOCKED")) trips.push({ text, answer });
        return result;
      };
      return {
        release: (end) => client?.release(end),
        query(text, values) {
          if (!next || !text.includes(next[0])) return send(text, values);
          const [, around] = next;
          next = undefined;
          return around(() => send(text, values)) as ReturnType<typeof send>;
        },
      };
    },
  });
  const model = { id: "test/model", contextWindow: 100_000 };
  const sessions = createSessionManager({ storage, model, llm: "offline", tokenCounter: (text) => text.length / 4 });
  onTestFinished(() => sessions.close());
  return {
    sessions,
    trips,
    intercept(...given) {
      next = given;
    },
    async turn(target, input, options) {
      let sent = "";
      const llm = async ({ messages }: { messages: unknown }) => {
        sent = JSON.stringify(messages);
        return textAnswer(`re ${input}`);
      };
      await sessions.turn(target, input, (session) => session.step(llm), options);
      return sent;
    },
  };
}

/** Two workers that both know the conversation. The first had the last turn. */
async function twoWorkers(target: Target): Promise<[Worker, Worker, PostgresPool]> {
  const pool = await emptyDatabase();
  const [ours, other] = [workerOn(pool), workerOn(pool)];
  for (const worker of [ours, other, ours, other]) await worker.turn(target, "ancient");
  await ours.turn(target, "recent");
  await ours.turn(target, "recent");
  ours.trips.length = 0;
  return [ours, other, pool];
}

const count = (text: string, part: string): number => text.split(part).length - 1;

it.each<Target>(["chat", { chat: "c", owner: "ann" }, ROUTE, { ...ROUTE, topic: 5 }, { channel: "slack", peer: "U1" }])(
  "takes six round trips for a turn on %j, also after another worker's turn",
  async (target) => {
    const [ours, other] = await twoWorkers(target);
    await ours.turn(target, "warm", { messageId: "1" });
    expect(ours.trips.splice(0).map(({ text }) => text)).toHaveLength(6);

    await other.turn(target, "elsewhere");
    expect(await ours.turn(target, "back")).toMatch(/ancient.*warm.*elsewhere.*re elsewhere.*back/);
    expect(ours.trips.map(({ text }) => text)).toHaveLength(6);
    expect(JSON.stringify(ours.trips)).not.toMatch(/ancient|recent/);
  },
);

it("catches up with more new lines than come with the lock", async () => {
  const [ours, other] = await twoWorkers("chat");
  for (const letter of "abcd") await other.turn("chat", `${letter} `.repeat(15_000));
  const sent = await ours.turn("chat", "back");
  expect(["re a ", "re b", "re c", "re d", "re recent"].map((part) => count(sent, part))).toEqual([1, 1, 1, 1, 2]);
});

it.each(["threadkeep_take", "threadkeep_swap_row_and_append", "threadkeep_swap_row("])(
  "writes everything once when the answer to %s is lost",
  async (part) => {
    const [ours, other] = await twoWorkers("chat");
    const lose = vi.fn(async (send: () => Promise<unknown>) => {
      await send();
      throw new Error("Connection terminated unexpectedly");
    });
    ours.intercept(part, lose);
    await ours.turn("chat", "once");
    expect([lose.mock.calls.length, await other.sessions.list({ waiting: true })]).toEqual([1, []]);
    expect(count(await other.turn("chat", "next"), "once")).toBe(2);
  },
);

it.each(["threadkeep_swap_row_and_append", "threadkeep_swap_row("])(
  "keeps a change to the row that comes just before %s",
  async (part) => {
    const [ours, other] = await twoWorkers("chat");
    ours.intercept(part, async (send) => {
      await other.sessions.receive("chat", "meanwhile");
      return send();
    });
    expect(count(await ours.turn("chat", "once"), "meanwhile")).toBe(part.endsWith("(") ? 0 : 1);
    const sent = await other.turn("chat", "next");
    expect([count(sent, "once"), count(sent, "meanwhile")]).toEqual([2, 1]);
  },
);

it("writes neither the mark nor the message under a lock that was taken away", async () => {
  const [ours, , pool] = await twoWorkers("chat");
  const state = () => sql(pool, "SELECT entry, (SELECT count(*) FROM threadkeep_lines) FROM threadkeep_rows");
  const before = await state();
  let after: unknown;
  ours.intercept("threadkeep_take", async (send) => {
    const granted = await send();
    ours.intercept("threadkeep_swap_row_and_append", (write) =>
      write().finally(() => ours.intercept("threadkeep_take", takeAgain)),
    );
    return granted;
  });
  const takeAgain = async (send: () => Promise<unknown>): Promise<unknown> => {
    after = await state();
    return send();
  };
  await sql(
    pool,
    `CREATE SEQUENCE takes;
     CREATE FUNCTION lose() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RETURN NULL; END $$;
     CREATE TRIGGER lose BEFORE INSERT ON threadkeep_locks FOR EACH ROW WHEN (nextval('takes') = 1) EXECUTE FUNCTION lose()`,
  );
  expect(count(await ours.turn("chat", "once"), "once")).toBe(1);
  expect(after).toEqual(before);
});

it("follows a conversation that another worker has reset or deleted", async () => {
  const [ours, other] = await twoWorkers("chat");
  await other.sessions.reset("chat");
  await other.turn("chat", "second");
  expect(await ours.turn("chat", "back")).not.toContain("ancient");
  await other.sessions.delete("chat");
  expect(await ours.turn("chat", "again")).not.toContain("second");
});

it("does not write to a key that has become someone else's since it was last seen", async () => {
  const [ours, other, pool] = await twoWorkers(ROUTE);
  await sql(pool, `UPDATE threadkeep_rows SET entry = (entry::jsonb || '{"lastAccountId": "work"}')::text`);
  await sql(pool, `UPDATE threadkeep_rows SET entry = replace(entry, '"default"', '"work"')`);
  expect(await ours.turn(ROUTE, "mine")).not.toContain("ancient");
  expect(await other.sessions.list()).toHaveLength(2);
});
