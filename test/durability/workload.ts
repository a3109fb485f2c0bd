import { createSessionManager, type FileSystem, fileStorage, type Llm, type Storage, textOf } from "threadkeep";
import { textAnswer } from "threadkeep/testing";

export const OPERATIONS = [
  "turn",
  "append",
  "pin",
  "update",
  "compact",
  "successor",
  "/new",
  "reset",
  "delete",
  "cleanup",
  "fold",
] as const;
export type Operation = (typeof OPERATIONS)[number];

/** Sent before an operation starts, and again with `done` once it has been acknowledged. */
export interface Report {
  chat: string;
  operation: Operation;
  label: string;
  done: boolean;
}

export const labelsIn = (text: string): string[] => text.match(/@\w+@/g) ?? [];

/** Its summaries list every label, so a context shows all that its session was ever told. */
const summariser: Llm = async ({ messages }) =>
  textAnswer(`Seen: ${[...new Set(labelsIn(messages.map(textOf).join()))].join(" ")}`);

/** Two managers on one storage, of which the second compacts into successors. */
export function openStorage(storage: Storage) {
  const [sessions, rotating] = [false, true].map((truncateAfterCompaction) =>
    createSessionManager({
      commands: {},
      storage,
      model: { id: "test/model", contextWindow: 8000 },
      llm: summariser,
      tokenCounter: (text) => Math.ceil(text.length / 4),
      config: {
        compaction: { mode: "default", keepRecentTokens: 100, truncateAfterCompaction },
        session: { writeLock: { acquireTimeoutMs: 20_000 }, maintenance: { maxEntries: 1 } },
      },
    }),
  );
  return { storage, sessions, rotating, close: () => rotating.close().finally(() => sessions.close()) };
}
export const openFolder = (dir: string, fs?: FileSystem) => openStorage(fileStorage({ dir, fs }));
export type OpenFolder = ReturnType<typeof openFolder>;

export async function perform(folder: OpenFolder, step: Omit<Report, "done">, report: (report: Report) => void) {
  const { sessions, rotating, storage } = folder;
  const { chat, operation, label } = step;
  const content = `@${label}@ ${"the ".repeat(300)}`;
  const reply: Llm = async () => textAnswer(`@${label}_answer@`);
  const actions: Record<Operation, () => Promise<unknown>> = {
    turn: () => sessions.turn(chat, content, (session) => session.step(reply)),
    append: () => sessions.open(chat).append({ role: "user", content }),
    pin: () => sessions.open(chat).pin(`@${label}@`),
    update: () => sessions.open(`${chat}-row`).update({ [label]: true }),
    compact: () => sessions.open(chat).compact(),
    successor: () => rotating.open(chat).compact(),
    "/new": () => sessions.turn(chat, "/new", () => {}),
    reset: () => sessions.reset(chat),
    delete: () => sessions.delete(chat),
    async cleanup() {
      for (const hook of ["a", "b"])
        await sessions.open({ hook: label + hook }).append({ role: "user", content: hook });
      await sessions.cleanup();
    },
    fold: () => storage.close(),
  };
  report({ ...step, done: false });
  await actions[operation]();
  report({ ...step, done: true });
}
