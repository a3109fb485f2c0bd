// Runs under Node 24 and answers the tests' calls with the public API of the real OpenClaw.
import { randomUUID } from "node:crypto";
import { appendFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname } from "node:path";
import { pathToFileURL } from "node:url";

const { resolve } = createRequire(`${process.argv[2]}/`);
const load = (name) => import(pathToFileURL(resolve(`openclaw/plugin-sdk/${name}`)).href);
const { SessionManager, convertToLlm } = await load("agent-sessions");
const store = await load("session-store-runtime");
const routing = await load("routing");

function fileOf(storePath, sessionKey) {
  const row = store.getSessionEntry({ storePath, sessionKey });
  if (!row) throw new Error(`OpenClaw finds no row for ${sessionKey}`);
  return store.resolveSessionFilePath(row.sessionId, row, { sessionsDir: dirname(storePath) });
}

/** Calls methods of a SessionManager in order. An argument `{ idOf: n }` is the id that step n returned. */
function play(manager, steps) {
  const ids = [];
  for (const [method, ...args] of steps) {
    ids.push(manager[method](...args.map((arg) => (arg?.idOf === undefined ? arg : ids[arg.idOf]))));
  }
  return ids.map((id) => (typeof id === "string" ? id : null));
}

let lock;

const calls = {
  key(_storePath, { thread, ...route }) {
    const baseSessionKey = routing.buildAgentSessionKey({ agentId: "main", dmScope: "per-channel-peer", ...route });
    // Its store finds a Matrix thread only under the exact id.
    const normalizeThreadId = route.channel === "matrix" ? (id) => id : undefined;
    return routing.resolveThreadSessionKeys({ baseSessionKey, threadId: thread, normalizeThreadId }).sessionKey;
  },
  rows: (storePath) => store.loadSessionStore(storePath),
  row: (storePath, sessionKey) => store.getSessionEntry({ storePath, sessionKey }),
  patch: (storePath, sessionKey, patch) => store.patchSessionEntry({ storePath, sessionKey, update: () => patch }),
  route: (storePath, sessionKey, route) => store.updateLastRoute({ storePath, sessionKey, ...route }),
  async create(storePath, sessionKey, steps) {
    const manager = SessionManager.create(process.cwd(), dirname(storePath));
    manager.newSession({ id: randomUUID() });
    const ids = play(manager, steps);
    const entry = { sessionId: manager.getSessionId(), sessionFile: manager.getSessionFile(), updatedAt: Date.now() };
    await store.upsertSessionEntry({ storePath, sessionKey, entry });
    return ids;
  },
  play: (storePath, sessionKey, steps) => play(SessionManager.open(fileOf(storePath, sessionKey)), steps),
  /** A message that another writer appended during a run, which OpenClaw then moves to the side. */
  aside(storePath, sessionKey, message) {
    const manager = SessionManager.open(fileOf(storePath, sessionKey));
    const timestamp = new Date().toISOString();
    const entry = { type: "message", id: randomUUID(), parentId: manager.getLeafId(), timestamp, message };
    appendFileSync(manager.getSessionFile(), `${JSON.stringify(entry)}\n`);
    manager.mergePromptReleasedSessionEntries([entry], { persistLeaf: true });
  },
  context: (storePath, sessionKey) => calls.contextOfFile(storePath, fileOf(storePath, sessionKey)),
  contextOfFile: (_storePath, file) => convertToLlm(SessionManager.open(file).buildSessionContext().messages),
  async lock(storePath, sessionKey) {
    const { acquireSessionWriteLock } = await load("agent-harness-runtime");
    lock = await acquireSessionWriteLock({ sessionFile: fileOf(storePath, sessionKey) });
  },
  unlock: () => lock.release(),
};

process.on("message", async ({ name, args }) => {
  try {
    // Each call stands for an OpenClaw that has just started.
    store.clearSessionStoreCacheForTest();
    process.send({ result: await calls[name](...args) });
  } catch (error) {
    process.send({ error: error.stack });
  }
});
process.on("disconnect", () => process.exit());
process.send({});
