import { settlesKey } from "../routing/stored-key.js";
import type { Address } from "../routing/target.js";
import type { FairShare } from "../shared/fair-share.js";
import { looking } from "../shared/relay.js";
import type { SessionEntry } from "../store/session-entry.js";

export interface FoundKey {
  key: string;
  /** Set if it goes by this row in memory, and has to be confirmed once the key's lock has brought the stored one. */
  guessedFrom?: SessionEntry;
}

interface LookUp {
  given: string | undefined;
  mayGuess: boolean;
  found: Promise<FoundKey>;
}

/** Finds the key whose row and lock an address goes by. */
export class KeyFinder {
  /** Callers for one address share a look-up, so they come out of it in the order in which they went in. */
  private readonly lookUps = new Map<string, LookUp>();

  constructor(
    private readonly findInStorage: (address: Address) => Promise<string>,
    private readonly rowInMemory: (key: string) => SessionEntry | undefined,
    private readonly fairShare: FairShare,
  ) {}

  find(address: Address, mayGuess: boolean): Promise<FoundKey> {
    const { key, given } = address;
    const earlier = this.lookUps.get(key);
    // It may be another request's, and so no reason for workerd to keep this one alive.
    if (earlier) looking(earlier.found).catch(() => {});
    if (earlier && earlier.given === given && (mayGuess || !earlier.mayGuess)) return earlier.found;
    // Two spellings of one key can each have a row, so they cannot share a look-up. One waits for the other.
    const find = async (): Promise<FoundKey> => {
      await (earlier ? earlier.found.catch(() => {}) : this.fairShare.enter("new"));
      try {
        const row = mayGuess ? this.rowInMemory(key) : undefined;
        return row && settlesKey(address, row) ? { key, guessedFrom: row } : { key: await this.findInStorage(address) };
      } finally {
        if (this.lookUps.get(key)?.found === found) this.lookUps.delete(key);
      }
    };
    const found: Promise<FoundKey> = find();
    this.lookUps.set(key, { given, mayGuess, found });
    return found;
  }

  /** The key that a guess should have given. `row` is what the guessed key has now. */
  async confirm(address: Address, row: SessionEntry | undefined): Promise<string> {
    return settlesKey(address, row) ? address.key : this.findInStorage(address);
  }
}
