import { ThreadkeepError } from "../../shared/error.js";
import { type Folder, versionOf } from "./folder.js";
import type { HeldLock } from "./locks.js";
import { JOURNAL, STORE } from "./names.js";
import { formatStore } from "./store-format.js";
import type { StoreView } from "./store-view.js";

const ATTEMPTS = 5;

class EditedMeanwhile extends ThreadkeepError {
  constructor(path: string) {
    super("STORAGE_FAILED", `Another program keeps changing ${path}. Nothing is lost; stop it and try again.`);
  }
}

/** Writes the journal's changes into `sessions.json` and removes it. A crash at any point leaves the same rows. */
export async function fold(folder: Folder, view: StoreView, lock: HeldLock): Promise<void> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await foldOnce(folder, view, lock);
    } catch (error) {
      if (!(error instanceof EditedMeanwhile) || attempt === ATTEMPTS) throw error;
    }
  }
}

async function foldOnce(folder: Folder, view: StoreView, lock: HeldLock): Promise<void> {
  view.refresh();
  const { rows, version, journal } = view;
  if (!journal || version === undefined) return;
  const stat = await folder.replace(STORE, formatStore(rows), () => {
    lock.renew();
    // People take no lock, and a reader in this process may have noticed their edit before we did.
    if (view.rows !== rows || view.isOutdated()) throw new EditedMeanwhile(folder.path(STORE));
  });
  if (view.journal === journal) {
    journal.markFolded(version);
    view.version = versionOf(stat);
    view.bytes = stat.bytes;
  }
  // The journal may go only once the new file is sure to be there.
  await folder.syncNames();
  lock.renew();
  folder.remove(JOURNAL);
  view.dropJournal();
  await folder.syncNames();
}
