import { fork } from "node:child_process";
import { once } from "node:events";
import { fileURLToPath } from "node:url";
import { createSessionManager, fileStorage, type Message, type Storage, textOf } from "threadkeep";
import { postgresStorage } from "threadkeep/postgres";
import { expect, it, onTestFinished } from "vitest";
import { hasServer, poolOn, realServer, sayIfSkipped } from "../support/postgres.js";
import { tempDir } from "../support/temp-dir.js";

const KEYS = 20;
const ROUNDS = 2;
const PARTS = ["question", "call", "result", "answer"];
const server = realServer();
sayIfSkipped("four workers on PostgreSQL");

interface Turn {
  key: string;
  id: string;
  isDone: boolean;
}

/** Four processes that start together. The first is killed once it has finished a quarter of its turns. */
async function runWorkers(place: string, midway: () => Promise<unknown> = async () => {}): Promise<Turn[]> {
  const script = fileURLToPath(new URL("./worker.ts", import.meta.url));
  const workers = ["victim", "b", "c", "d"].map((name) =>
    fork(script, [name, place, `${KEYS}`, `${ROUNDS}`], { execArgv: ["--import", "tsx"] }),
  );
  onTestFinished(() => {
    for (const worker of workers) worker.kill("SIGKILL");
  });
  const exits = workers.map(async (worker) => (await once(worker, "close")).find((cause) => cause !== null));
  await Promise.all(workers.map((worker, at) => Promise.race([once(worker, "message"), exits[at]])));

  const turns = new Map<string, Turn>();
  let interruption: Promise<unknown> | undefined;
  for (const worker of workers) {
    let done = 0;
    worker.on("message", (turn: Turn) => {
      turns.set(turn.id, turn);
      if (turn.isDone) done += 1;
      if (worker === workers[0] && done === KEYS / 2) worker.kill("SIGKILL");
      if (done === KEYS) interruption ??= midway();
    });
    worker.send("go");
  }
  const causes = await Promise.all(exits);
  await interruption;
  expect(causes).toEqual(["SIGKILL", 0, 0, 0]);
  return [...turns.values()];
}

async function expectNothingLost(storage: Storage, turns: Turn[]): Promise<void> {
  const sessions = createSessionManager({ storage, model: { id: "test/model", contextWindow: 4000 }, llm: "offline" });
  const rows = await sessions.list();
  expect(rows).toHaveLength(KEYS);
  expect(turns.filter(({ isDone }) => isDone).length).toBeGreaterThanOrEqual(3 * KEYS * ROUNDS + KEYS / 2);
  for (const { key, inTurns, outsideTurns } of rows) {
    const entries = await sessions.open({ key }).history({ limit: 1000 });
    expect(entries.map(({ parentId }) => parentId)).toEqual([null, ...entries.slice(0, -1).map(({ id }) => id)]);
    expect(entries.map(({ type }) => type)).toContain("compaction");

    const begun = turns.filter((turn) => turn.key === key);
    const said = entries.flatMap((entry) =>
      entry.type === "message" ? [textOf(entry.message as Message).split(" ", 2)] : [],
    );
    const order = [...new Set(said.map(([id]) => id))];
    // Only a turn that the kill cut short may lack its end.
    const expected = order.flatMap((id) => {
      const isCutShort = begun.some((turn) => turn.id === id && !turn.isDone);
      const length = isCutShort ? said.filter(([other]) => other === id).length : PARTS.length;
      return PARTS.slice(0, length).map((part) => [id, part]);
    });
    const acknowledged = begun.filter(({ isDone }) => isDone).map(({ id }) => id);
    expect(said).toEqual(expected);
    expect(order).toEqual(expect.arrayContaining(acknowledged));
    for (const counter of [inTurns, outsideTurns]) {
      expect(counter).toBeGreaterThanOrEqual(acknowledged.length);
      expect(counter).toBeLessThanOrEqual(begun.length);
    }
  }
  await sessions.close();
}

it("four workers on the same files keep every turn and row update, though one is killed", async () => {
  const dir = tempDir();
  await expectNothingLost(fileStorage({ dir }), await runWorkers(dir));
});

it.runIf(hasServer)("four workers on PostgreSQL do the same, though the server crashes too", async () => {
  const url = await server.database();
  const turns = await runWorkers(url, () => server.stop("immediate").then(server.start));
  await expectNothingLost(postgresStorage(poolOn(url)), turns);
});
