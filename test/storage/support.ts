import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { type FileSystem, fileStorage, type LogLine, memoryFileSystem, nodeFileSystem, type Storage } from "threadkeep";
import { onTestFinished } from "vitest";
import { tempDir } from "../support/temp-dir.js";

export const WAIT = { acquireTimeoutMs: 60_000, staleMs: 600_000 };
export const ONCE = { ...WAIT, acquireTimeoutMs: 0 };

/** A folder, storages on it, and what a person with an editor could do to it. */
export function site(fs: FileSystem, dir: string) {
  const remove = (name: string) => fs.remove(join(dir, name));
  function add(name: string, text: string | Uint8Array) {
    fs.makeDir(dir);
    const file = fs.open(join(dir, name), "append");
    fs.write(file, Buffer.from(text));
    fs.close(file);
  }
  return {
    fs,
    dir,
    add,
    remove,
    names: async () => (await fs.list(dir)).sort(),
    open(through: FileSystem = fs) {
      const storage = fileStorage({ dir, fs: through });
      onTestFinished(() => storage.close().catch(() => {}));
      return storage;
    },
    save(name: string, text: string | Uint8Array) {
      add("draft", text);
      fs.rename(join(dir, "draft"), join(dir, name));
    },
    read(name: string) {
      const file = fs.open(join(dir, name), "read");
      const bytes = Buffer.alloc(fs.statOpen(file).bytes);
      fs.read(file, bytes, 0);
      fs.close(file);
      return bytes.toString();
    },
  };
}

export const onDisk = () => site(nodeFileSystem(), join(tempDir(), "sessions"));
export const inMemory = () => site(memoryFileSystem(), "/sessions");
export const SITES = [
  ["on disk", onDisk],
  ["in memory", inMemory],
] as const;

export const row = (sessionId: string, fields = {}) => ({ sessionId, updatedAt: 1, ...fields });
export const set = (storage: Storage, key: string, fields: object) =>
  storage.updateRow(key, (old) => ({ ...(old ?? row(key)), ...fields }));

export async function linesOf(batches: AsyncIterable<LogLine[]>) {
  const lines: LogLine[] = [];
  for await (const batch of batches) lines.push(...batch);
  return lines;
}
export const textsOf = async (batches: AsyncIterable<LogLine[]>) => (await linesOf(batches)).map(({ text }) => text);

/** Runs a job of `worker.ts` in a process of its own, and resolves once it is ready to be told to go. */
export async function startWorker(job: string, dir: string) {
  const script = fileURLToPath(new URL("./worker.ts", import.meta.url));
  const child = spawn(process.execPath, ["--import", "tsx", script, job, dir], {
    stdio: ["ignore", "inherit", "inherit", "ipc"],
  });
  onTestFinished(() => void child.kill("SIGKILL"));
  const exited = once(child, "exit").then(([code]) => code);
  await Promise.race([once(child, "message"), exited.then((code) => Promise.reject(new Error(`Exit ${code}`)))]);
  return { child, exited, go: () => child.send("go") };
}
