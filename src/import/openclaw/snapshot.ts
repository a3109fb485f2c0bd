import { existsSync, statSync } from "node:fs";
import { chmod, constants, copyFile, mkdtemp, rm } from "node:fs/promises";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Transform } from "node:stream";
import zlib from "node:zlib";
import { messageOf, ThreadkeepError } from "../../shared/error.js";
import type { JsonObject } from "../../shared/json.js";

type Parameter = string | number;

interface Statement {
  all(...parameters: Parameter[]): JsonObject[];
}

interface Database {
  exec(sql: string): void;
  prepare(sql: string): Statement;
  close(): void;
}

export type Query = <Row = JsonObject>(sql: string, ...parameters: Parameter[]) => Row[];

/** The part of `node:zlib` that came after `node:sqlite`, and that Node 20's types lack. */
export const zstd = zlib as unknown as {
  zstdDecompressSync(bytes: Uint8Array, options: { maxOutputLength: number }): Buffer;
  createZstdDecompress(): Transform;
};

const PARTS = ["", "-wal", "-journal"];
const COPY_ATTEMPTS = 3;

/**
 * Queries a private copy of a database. Opening the original, even to read, makes or changes its `-shm` file, and
 * opening it as immutable would miss what is still in its write-ahead log.
 */
export async function withSnapshot<T>(path: string, work: (query: Query) => Promise<T>): Promise<T> {
  if (!("zstdDecompressSync" in zlib)) {
    throw new ThreadkeepError(
      "INVALID_ARGUMENT",
      `Reading OpenClaw's database needs Node 22.15 or later, for node:sqlite and zstd. This is Node ${process.versions.node}. ` +
        "Only the import needs it: what it writes opens on Node 20.",
    );
  }
  const { DatabaseSync } = createRequire(import.meta.url)("node:sqlite") as {
    DatabaseSync: new (path: string) => Database;
  };
  const reading = <R>(read: () => R): R => {
    try {
      return read();
    } catch (cause) {
      throw new ThreadkeepError("STORE_CORRUPT", `Cannot read ${path}. ${messageOf(cause)}`, { cause });
    }
  };
  const dir = await mkdtemp(join(tmpdir(), "threadkeep-import-"));
  const removeCopy = (): Promise<void> => rm(dir, { recursive: true, force: true });
  let opened: Database | undefined;
  try {
    const copy = join(dir, "copy.sqlite");
    await copyAtRest(path, copy);
    const database = reading(() => new DatabaseSync(copy));
    opened = database;
    reading(() => database.exec("PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = OFF"));
    // It holds OpenClaw's credentials too, so a kill must not leave it behind. Windows cannot remove an open file.
    if (process.platform !== "win32") await removeCopy();
    const statements = new Map<string, Statement>();
    return await work(<Row>(sql: string, ...parameters: Parameter[]) =>
      reading(() => {
        const statement = statements.get(sql) ?? database.prepare(sql);
        statements.set(sql, statement);
        return statement.all(...parameters) as Row[];
      }),
    );
  } finally {
    opened?.close();
    await removeCopy();
  }
}

/** A copy is whole only if nothing wrote to the original meanwhile. */
async function copyAtRest(path: string, copy: string): Promise<void> {
  const stateOf = (part: string): string => {
    const stats = statSync(path + part, { bigint: true, throwIfNoEntry: false });
    return `${stats?.size}:${stats?.mtimeNs}`;
  };
  for (let attempt = 0; attempt < COPY_ATTEMPTS; attempt++) {
    const before = PARTS.map(stateOf).join();
    try {
      for (const part of PARTS) {
        await rm(copy + part, { force: true });
        if (!existsSync(path + part)) continue;
        await copyFile(path + part, copy + part, constants.COPYFILE_FICLONE);
        await chmod(copy + part, 0o600);
      }
    } catch (cause) {
      throw new ThreadkeepError("STORAGE_FAILED", `Cannot copy ${path} to read it. ${messageOf(cause)}`, { cause });
    }
    if (PARTS.map(stateOf).join() === before) return;
  }
  throw new ThreadkeepError("SESSION_BUSY", `${path} keeps changing. Stop OpenClaw, and run the import again.`);
}
