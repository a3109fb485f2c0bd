import { createRequire } from "node:module";
import pg from "pg";
import {
  createSessionManager,
  fileStorage,
  type SessionManager,
  type Storage,
  type Target,
  type UserMessage,
} from "threadkeep";
import { postgresStorage } from "threadkeep/postgres";
import { type SqliteDatabase, sqliteStorage } from "threadkeep/sqlite";
import { textAnswer } from "threadkeep/testing";
import { median } from "../statistics.js";
import { MODEL } from "../workload.js";

/** Where a store is: a folder, a database's address or a file. */
export interface Place {
  storage: "files" | "postgres" | "sqlite";
  at: string;
}

export const openSqlite = (file: string): SqliteDatabase & { close(): void } =>
  new (createRequire(import.meta.url)("node:sqlite").DatabaseSync)(file);

/** Connects once. The function that it gives makes a storage that remembers nothing. */
function connect({ storage, at }: Place): () => Storage {
  if (storage === "files") return () => fileStorage({ dir: at });
  if (storage === "postgres") {
    const pool = new pg.Pool({ connectionString: at, allowExitOnIdle: true });
    // A server that is stopped ends the connections that are idle.
    pool.on("error", () => {});
    return () => postgresStorage(pool);
  }
  const db = openSqlite(at);
  return () => sqliteStorage(db);
}

export type NewManager = () => SessionManager;

export function managersOn(place: Place): NewManager {
  const newStorage = connect(place);
  return () => createSessionManager({ storage: newStorage(), model: MODEL, llm: "offline" });
}

export const say = (sessions: SessionManager, target: Target, content: UserMessage["content"]): Promise<unknown> =>
  sessions.turn(target, { role: "user", content }, (session) => session.step(async () => textAnswer("Noted.")));

/** Takes one sample of each of its timings. */
export type Sampler = (round: number) => Promise<Record<string, number>>;

/** Each sampler's medians. They take turns, so that noise reaches all alike, and the first round only warms up. */
export async function mediansOf(samplers: Sampler[], samples: number): Promise<Record<string, number>[]> {
  const taken = samplers.map((sampler) => ({ sampler, rounds: [] as Record<string, number>[] }));
  for (let round = 0; round <= samples; round++) {
    for (const { sampler, rounds } of round % 2 ? taken : taken.toReversed()) rounds.push(await sampler(round));
  }
  return taken.map(({ rounds: [first = {}, ...rounds] }) =>
    Object.fromEntries(
      Object.keys(first).map((name) => [name, median(rounds.map((round) => round[name] ?? Number.NaN))]),
    ),
  );
}
