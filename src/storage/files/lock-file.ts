import { randomUUID } from "node:crypto";
import { tryTo, unless } from "./failures.js";
import type { FileStat } from "./file-system.js";
import type { Folder } from "./folder.js";
import { parseObject } from "./parse-object.js";
import { isPid, isRunning, thisProcess } from "./processes.js";

export const MAX_LOCK_BYTES = 1024;
export const HEARTBEAT_MS = 4000;
const MISSED_HEARTBEATS_MS = 5 * HEARTBEAT_MS;
/** A lock file is empty for microseconds after it is made; one that stays so lost its maker. */
const UNSIGNED_MS = 1000;
const TAKEOVER_STALE_MS = 10_000;
const RELEASE_RETRY_MS = 1000;

/** Tells this copy of the module from others in the process, such as a worker thread's. */
const INSTANCE = randomUUID();
const heldTokens = new Set<string>();
let tokenCount = 0;
let ownerFields: string | undefined;

/** One line of JSON. It is put together by hand because every row update needs one. */
function signature(token: string): string {
  ownerFields ??= JSON.stringify(thisProcess()).slice(1, -1);
  return `{${ownerFields},"token":"${token}"}\n`;
}

function isAbandoned(text: string, stat: FileStat, staleMs: number): boolean {
  const age = Date.now() - stat.modifiedAt;
  const owner = parseObject(text);
  if (!owner || !isPid(owner.pid)) return Math.abs(age) > UNSIGNED_MS;
  if (age > staleMs) return true;
  const self = thisProcess();
  if (owner.host !== self.host) return false;
  if (owner.boot && self.boot && owner.boot !== self.boot) return true;
  // Either our container before a restart or a neighbour under the same host name; only the neighbour has a heartbeat.
  if (owner.pidNamespace !== self.pidNamespace) return Date.now() - stat.changedAt > MISSED_HEARTBEATS_MS;
  if (!isRunning(owner.pid, owner.starttime)) return true;
  // One of ours that could not be removed on release.
  return typeof owner.token === "string" && owner.token.startsWith(INSTANCE) && !heldTokens.has(owner.token);
}

/** A file that exists while its owner holds it. Its modification time is that of the last renewal. */
export class LockFile {
  readonly #folder: Folder;
  readonly #name: string;
  readonly #token = `${INSTANCE}.${++tokenCount}`;
  readonly #text = signature(this.#token);
  #renewedAt = Date.now();

  private constructor(folder: Folder, name: string) {
    this.#folder = folder;
    this.#name = name;
  }

  /** One attempt, which takes over an abandoned lock. */
  static take(folder: Folder, name: string, staleMs: number): LockFile | undefined {
    const lock = new LockFile(folder, name);
    return lock.#create() || (LockFile.clear(folder, name, staleMs) && lock.#create()) ? lock : undefined;
  }

  /** Whether the lock exists and may be taken over. Asking changes nothing. */
  static isAbandoned(folder: Folder, name: string, staleMs: number): boolean {
    const text = folder.readText(name, MAX_LOCK_BYTES);
    const stat = folder.stat(name);
    if (text === undefined || !stat || !isAbandoned(text, stat, staleMs)) return false;
    // The owner may have let go, and another taken its place, while we were asking after it.
    return folder.readText(name, MAX_LOCK_BYTES) === text;
  }

  /** Removes the lock if it is abandoned. Gives whether the name is free. */
  static clear(folder: Folder, name: string, staleMs: number): boolean {
    if (!folder.stat(name)) return true;
    const abandoned = (): boolean => LockFile.isAbandoned(folder, name, staleMs);
    if (!abandoned()) return false;
    // Contenders judge again one at a time, or a slow one would remove the lock that a quick one has just made.
    const takeover = LockFile.take(folder, `${name}.takeover`, TAKEOVER_STALE_MS);
    try {
      if (!takeover || !abandoned()) return false;
      folder.remove(name);
      return true;
    } finally {
      takeover?.release();
    }
  }

  #create(): boolean {
    const folder = this.#folder;
    const startedAt = Date.now();
    const file = unless("EEXIST", () => folder.openToWrite(this.#name, "create"));
    if (file === undefined) return false;
    try {
      folder.using(file, () => folder.write(file, this.#text));
    } catch (error) {
      tryTo(() => folder.remove(this.#name));
      throw error;
    }
    // If we stalled while the file was empty, it may have been taken for abandoned.
    if (Date.now() - startedAt > UNSIGNED_MS / 2 && !this.#isOnDisk()) return false;
    heldTokens.add(this.#token);
    return true;
  }

  #isOnDisk(): boolean {
    return this.#folder.readText(this.#name, Buffer.byteLength(this.#text)) === this.#text;
  }

  #isHeld(): boolean {
    return heldTokens.has(this.#token) && this.#isOnDisk();
  }

  /** Gives false if the lock is no longer ours. */
  renew(): boolean {
    if (!this.#isHeld()) return false;
    const now = Date.now();
    if (now !== this.#renewedAt) this.#folder.fs.touch(this.#folder.path(this.#name), now);
    this.#renewedAt = now;
    return true;
  }

  /** Shows that the process lives, without extending the lease. */
  heartbeat(): void {
    tryTo(() => this.#isHeld() && this.#folder.fs.touch(this.#folder.path(this.#name), this.#renewedAt));
  }

  /** Never fails: a file left behind counts as abandoned in this process, and is cleared for the others shortly. */
  release(): void {
    try {
      if (this.#isHeld()) this.#folder.remove(this.#name);
    } catch {
      setTimeout(() => tryTo(() => LockFile.clear(this.#folder, this.#name, Infinity)), RELEASE_RETRY_MS).unref();
    }
    heldTokens.delete(this.#token);
  }
}
