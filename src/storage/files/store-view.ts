import { type Folder, versionOf } from "./folder.js";
import { Journal } from "./journal.js";
import { JOURNAL, STORE } from "./names.js";
import { RowIndex } from "./row-index.js";
import { applyPatch, composePatches, mergePatch, type RowPatch } from "./row-patch.js";
import { parseStore, type Rows } from "./store-format.js";

/** `sessions.json` with the journal replayed over it. Keeping it current takes no lock and changes no file. */
export class StoreView {
  rows: Rows = new Map();
  /** Of `sessions.json`; `undefined` until it is loaded. */
  version: string | undefined;
  bytes = 0;
  journal: Journal | undefined;
  readonly #folder: Folder;
  #index: RowIndex | undefined;

  constructor(folder: Folder) {
    this.#folder = folder;
  }

  /** Costs two `stat` calls when nothing has changed. */
  refresh(): void {
    try {
      // `sessions.json` is checked last: had a fold come in between, the journal we read might belong to the new one.
      if (!this.#catchUp()) this.#load();
      while (this.isOutdated()) this.#load();
    } catch (error) {
      this.reset();
      throw error;
    }
  }

  /** Made for the first query. */
  get index(): RowIndex {
    this.#index ??= new RowIndex(this.rows);
    return this.#index;
  }

  isOutdated(): boolean {
    return versionOf(this.#folder.stat(STORE)) !== this.version;
  }

  apply(patch: RowPatch, how: typeof applyPatch = applyPatch): void {
    const row = how(this.rows.get(patch.key), patch);
    if (row === undefined) this.rows.delete(patch.key);
    else this.rows.set(patch.key, row);
    this.#index?.noteChange(patch.key);
  }

  dropJournal(): void {
    this.journal?.close();
    this.journal = undefined;
  }

  reset(): void {
    this.dropJournal();
    this.rows = new Map();
    this.#index = undefined;
    this.version = undefined;
  }

  /** Applies what others have appended. Gives false if that is not enough. */
  #catchUp(): boolean {
    if (this.version === undefined) return false;
    const stat = this.#folder.stat(JOURNAL);
    if (this.journal && (stat?.id !== this.journal.id || stat.bytes < this.journal.bytes)) return false;
    if (!stat || stat.bytes === this.journal?.bytes) return true;
    this.journal ??= Journal.open(this.#folder);
    const patches = this.journal?.readNew() ?? [];
    if (this.journal?.base !== this.version) return patches.length === 0;
    for (const patch of patches) this.apply(patch);
    return true;
  }

  #load(): void {
    this.reset();
    const stat = this.#folder.stat(STORE);
    const text = stat && this.#folder.readText(STORE);
    if (text !== undefined) this.rows = parseStore(text, this.#folder.path(STORE));
    this.version = versionOf(stat);
    this.bytes = stat?.bytes ?? 0;
    // Opening a missing file costs an exception.
    this.journal = this.#folder.stat(JOURNAL) && Journal.open(this.#folder);
    if (this.journal) this.#replay(this.journal);
  }

  #replay(journal: Journal): void {
    const patches = journal.readNew();
    if (journal.base === this.version) {
      for (const patch of patches) this.apply(patch);
    } else if (journal.replaced === undefined || journal.replaced === this.version) {
      // The file was edited or copied, or a fold was cut short.
      const net = new Map<string, RowPatch>();
      for (const patch of patches) {
        const earlier = net.get(patch.key);
        net.set(patch.key, earlier ? composePatches(earlier, patch) : patch);
      }
      for (const patch of net.values()) this.apply(patch, mergePatch);
    }
  }
}
