import { unref } from "../../shared/timers.js";
import { tryTo } from "./failures.js";
import type { FileStat } from "./file-system.js";
import type { Folder } from "./folder.js";
import { parseObject } from "./parse-object.js";
import { isPid } from "./pid.js";
import { isRunning, isWorkerRunning, thisProcess } from "./processes.js";
import { instance, SignedFile } from "./signed-file.js";
import type { Spares } from "./spares.js";

export const MAX_LOCK_BYTES = 1024;
export const HEARTBEAT_MS = 4000;
const MISSED_HEARTBEATS_MS = 5 * HEARTBEAT_MS;
/** A lock file is empty for microseconds after it is made; one that stays so lost its maker. */
const UNSIGNED_MS = 1000;
const TAKEOVER_STALE_MS = 10_000;
const RELEASE_RETRY_MS = 1000;

const heldTokens = new Set<string>();

function isAbandoned(text: string, stat: FileStat, staleMs: number): boolean {
  const age = Date.now() - stat.modifiedAt;
  const owner = parseObject(text);
  if (!owner || !isPid(owner.pid)) return Math.abs(age) > UNSIGNED_MS;
  if (age > staleMs) return true;
  const self = thisProcess();
  if (owner.host !== self.host) return false;
  if (owner.boot && self.boot && owner.boot !== self.boot) return true;
  const isSilent = Date.now() - stat.changedAt > MISSED_HEARTBEATS_MS;
  // Either our container before a restart or a neighbour under the same host name; only the neighbour has a heartbeat.
  if (owner.pidNamespace !== self.pidNamespace) return isSilent;
  if (!isRunning(owner.pid, owner.starttime)) return true;
  // One of this thread's is abandoned only if it could not be removed on release.
  if (typeof owner.token === "string" && owner.token.startsWith(instance())) return !heldTokens.has(owner.token);
  if (!owner.worker) return false;
  // A synchronous tool stops the heartbeat too, so silence counts only where the system cannot vouch for the thread.
  return !(isWorkerRunning(owner.pid, owner.worker) ?? !isSilent);
}

/** A file that exists while its owner holds it. */
export class LockFile {
  readonly #folder: Folder;
  readonly #name: string;
  readonly #staleMs: number;
  readonly #spares: Spares | undefined;
  #signed: SignedFile | undefined;

  private constructor(folder: Folder, name: string, staleMs: number, spares: Spares | undefined) {
    this.#spares = spares;
    this.#folder = folder;
    this.#name = name;
    this.#staleMs = staleMs;
  }

  /** One attempt, which takes over an abandoned lock. */
  static take(folder: Folder, name: string, staleMs: number, spares?: Spares): LockFile | undefined {
    const lock = new LockFile(folder, name, staleMs, spares);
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
    const startedAt = Date.now();
    this.#signed = this.#spares
      ? this.#spares.place(this.#name, this.#staleMs)
      : SignedFile.create(this.#folder, this.#name);
    if (!this.#signed) return false;
    heldTokens.add(this.#signed.token);
    let isOurs = false;
    try {
      // If we stalled on the way, the file may have been taken for abandoned.
      isOurs = Date.now() - startedAt <= UNSIGNED_MS / 2 || this.renew();
      return isOurs;
    } finally {
      if (!isOurs) this.release();
    }
  }

  /** Gives false if the lock is no longer ours. */
  renew(): boolean {
    if (!this.#signed?.isAt(this.#name)) return false;
    this.#signed.renew(this.#name, this.#staleMs);
    return true;
  }

  heartbeat(): void {
    tryTo(() => this.#signed?.isAt(this.#name) && this.#signed.heartbeat(this.#name));
  }

  /** Never fails: a file left behind counts as abandoned in this process, and is cleared for the others shortly. */
  release(isSurelyOurs = false): void {
    const signed = this.#signed;
    if (!signed) return;
    this.#signed = undefined;
    heldTokens.delete(signed.token);
    try {
      if (isSurelyOurs || signed.isAt(this.#name)) this.#folder.remove(this.#name);
      if (this.#spares?.reuse(signed)) return;
    } catch {
      unref(setTimeout(() => tryTo(() => LockFile.clear(this.#folder, this.#name, Infinity)), RELEASE_RETRY_MS));
    }
    tryTo(() => signed.close());
  }
}
