import type { Session, SessionManager, SessionManagerOptions, Storage, Target } from "threadkeep";
import { fileStorage, textOf } from "threadkeep";
import { postgresStorage } from "threadkeep/postgres";
import { scriptedLlm } from "threadkeep/testing";
import { onTestFinished } from "vitest";
import { emptyDatabases } from "../support/postgres.js";
import { tempDir } from "../support/temp-dir.js";
import { gate, manager, say } from "./support.js";

/** Runs before a storage's call, and may delay it or make it fail. */
export type Hook = (method: string) => unknown;
const HOOKED = /^(getRow|updateRow|listRows|listLogs|(stat|append|sync|write|rename|delete)Log)$/;

function hooked(storage: Storage, hooks: { before?: Hook; linesRead: number }): Storage {
  return new Proxy(storage, {
    get(target, name) {
      const member = Reflect.get(target, name);
      if (typeof member !== "function") return member;
      if (name === "forAgent") return (agent: string) => hooked(member.call(target, agent), hooks);
      if (String(name).startsWith("readLog")) {
        return async function* (...args: unknown[]) {
          for await (const batch of member.apply(target, args)) {
            hooks.linesRead += batch.length;
            yield batch;
          }
        };
      }
      if (!HOOKED.test(String(name))) return member.bind(target);
      return async (...args: unknown[]) => {
        await hooks.before?.(String(name));
        return member.apply(target, args);
      };
    },
  });
}

/** Two managers that share nothing but a store, as two processes would. `hooks` belong to the first. */
function pairOn(open: () => Storage, options: Partial<SessionManagerOptions>) {
  const hooks: { before?: Hook; linesRead: number } = { linesRead: 0 };
  const here = manager({ ...options, storage: hooked(open(), hooks) });
  const storage = open();
  const there = manager({ ...options, storage });
  onTestFinished(() => {
    hooks.before = undefined;
  });
  /** From now on the first can store nothing, as if its process had died. */
  const die = () => {
    hooks.before = () => Promise.reject(new Error("dead"));
  };
  return { here, there, storage, hooks, die };
}

export type Pair = (options?: Partial<SessionManagerOptions>) => Promise<ReturnType<typeof pairOn>>;

export const onFiles: Pair = async (options = {}) => {
  const dir = tempDir();
  return pairOn(() => fileStorage({ dir }), options);
};

/** For `describe.each`. */
export function stores(): Array<[string, Pair]> {
  const database = emptyDatabases();
  const onPostgres: Pair = async (options = {}) => {
    const pool = await database();
    return pairOn(() => postgresStorage(pool), options);
  };
  return [
    ["files", onFiles],
    ["PostgreSQL", onPostgres],
  ];
}

/** A place where work stops until the test opens it, or ends. */
export function pause() {
  const [arrival, exit] = [gate(), gate()];
  onTestFinished(exit.open);
  const wait = () => {
    arrival.open();
    return exit.opened;
  };
  return { wait, reached: arrival.opened, open: exit.open };
}

/** Starts a turn whose model call lasts until `finish`. */
export async function busy(sessions: SessionManager, target: Target, text = "first", options = {}) {
  const { wait, reached, open } = pause();
  const turn = sessions.turn(target, text, (s) => s.step(scriptedLlm([() => wait().then(() => "done")])), options);
  await Promise.race([reached, turn]);
  turn.catch(() => {});
  const finish = () => {
    open();
    return turn;
  };
  return { turn, finish };
}

/** One answered turn for each name: `q<name>`, which is also its message id, and `a<name>`. */
export async function talk(sessions: SessionManager, ...names: Array<string | number>) {
  for (const name of names) await sessions.turn("c", `q${name}`, say(`a${name}`), { messageId: `q${name}` });
}

export const shown = async (session: Session) => (await session.messages()).map(({ message }) => textOf(message));
export const waiting = async (sessions: SessionManager) =>
  (await sessions.list({ waiting: true })).map(({ key }) => key);
export const fail = () => Promise.reject(new Error("503"));
export const unwanted = () => Promise.reject(new Error("The model must not be called."));

export async function idOf(session: Session, text: string): Promise<string> {
  const found = (await session.messages()).find(({ message }) => textOf(message) === text);
  if (!found) throw new Error(`No message says ${text}.`);
  return found.id;
}

/** A `send` that remembers what it took. */
export function channel() {
  const sent: string[] = [];
  return { sent, send: ({ text }: { text: string }) => void sent.push(text) };
}
