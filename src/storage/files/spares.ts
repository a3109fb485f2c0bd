import { atExit } from "../../shared/platform/host.js";
import { unref } from "../../shared/timers.js";
import { causedBy, tryTo } from "./failures.js";
import type { Folder } from "./folder.js";
import { newTempName } from "./names.js";
import { SignedFile } from "./signed-file.js";

const PERIOD_MS = 1000;
/** The locks of one turn. With no more than these in a period, spares would cost more than they save. */
const USES_BEFORE_SPARES = 4;
const MAX_SPARES = 256;

/**
 * Signed files under temporary names, kept for a second while locks are in heavy use. Linking to one costs a fraction
 * of making a file. Each serves one lock at a time.
 */
export class Spares {
  readonly #folder: Folder;
  readonly #names = new Map<SignedFile, string>();
  #idle: SignedFile[] = [];
  #uses = 0;
  #period: NodeJS.Timeout | undefined;
  #cancelAtExit: (() => void) | undefined;

  constructor(folder: Folder) {
    this.#folder = folder;
  }

  /** Puts a signed file at `name`: a spare if that works out, or else a new one. `undefined` if the name is taken. */
  place(name: string, staleMs: number): SignedFile | undefined {
    this.#period ??= unref(setTimeout(() => this.discard(), PERIOD_MS));
    let spare: SignedFile | undefined;
    try {
      if (this.#uses >= USES_BEFORE_SPARES) spare = this.#idle.pop() ?? this.#create();
      const source = spare && this.#names.get(spare);
      if (spare && source) {
        spare.renew(source, staleMs);
        this.#folder.fs.link(this.#folder.path(source), this.#folder.path(name));
        return spare;
      }
    } catch (error) {
      if (spare) this.#idle.push(spare);
      if (causedBy(error, "EEXIST")) return undefined;
      // Some file systems have no hard links, so we do without for the rest of the period.
      this.#uses = -Infinity;
    }
    const signed = SignedFile.create(this.#folder, name);
    if (signed) this.#uses++;
    return signed;
  }

  /** Takes back a file that no lock is linked to any more. Gives false if it is not a spare. */
  reuse(signed: SignedFile): boolean {
    if (!this.#names.has(signed)) return false;
    this.#idle.push(signed);
    return true;
  }

  /** A lock that is linked to a spare stays held, and closes the file when it is released. */
  discard(): void {
    for (const signed of this.#idle) tryTo(() => signed.close());
    for (const name of this.#names.values()) tryTo(() => this.#folder.remove(name));
    this.#names.clear();
    this.#idle = [];
    this.#uses = 0;
    clearTimeout(this.#period);
    this.#period = undefined;
    this.#cancelAtExit?.();
    this.#cancelAtExit = undefined;
  }

  #create(): SignedFile | undefined {
    if (this.#names.size >= MAX_SPARES) return undefined;
    // A short script may end within the period, and never close its storage.
    this.#cancelAtExit ??= atExit(() => this.discard());
    const name = newTempName();
    const signed = SignedFile.create(this.#folder, name);
    if (signed) this.#names.set(signed, name);
    return signed;
  }
}
