import { TAGS_VERSION } from "../../store/tags.js";
import type { Database } from "./database.js";
import { tagArray } from "./tagging.js";

/** Small enough that a turn which needs one of the batch's entries hardly notices. */
const BATCH = 250;

/** A line of a query's answer. `body` is null if what was indexed is gone. */
interface Answer {
  kind: "found" | "untagged" | "behind";
  id: string;
  revision: string;
  head: string | null;
  body: string | null;
}

export interface Item {
  /** A key's hash, or a log's name. */
  id: string;
  /** A row's key, or an untagged log's first line. */
  head: string;
  /** A row's JSON, a log's info, or a count. */
  body: string;
}

export interface IndexKind {
  name: "rows" | "logs";
  /** The jobs of the backfill that a query has to wait for. */
  jobs: string[];
  describe(item: Item): { tags: string[]; updatedAt?: number };
}

const itemOf = ({ id, head, body }: Answer): Item => ({ id, head: head ?? "", body: body ?? "" });

/** Answers from one index, and tags on the way whatever the index does not know yet. */
export class IndexReader {
  #catchingUp: Promise<void> | undefined;

  constructor(
    private readonly database: Database,
    private readonly agent: string,
    private readonly kind: IndexKind,
  ) {}

  /**
   * What the index has for the query, and the untagged items that have `tags`, to which the rest of the query is still
   * to be applied. Both are of one moment, so together they miss nothing, whoever else is writing.
   */
  async find(tags: readonly string[], rest: unknown[]): Promise<{ indexed: Item[]; others: Item[] }> {
    const values = [this.agent, TAGS_VERSION, BATCH, tagArray(this.agent, tags), ...rest];
    const text = `SELECT * FROM threadkeep_find_${this.kind.name}(${values.map((_, index) => `$${index + 1}`).join(", ")})`;
    for (;;) {
      // Callers that wait here hold nothing, and do not repeat each other's batches.
      while (this.#catchingUp) await this.#catchingUp;
      const answers = await this.database.read<Answer>(text, values);
      const untagged = answers.filter(({ kind }) => kind === "untagged");
      if (answers.at(-1)?.kind === "behind") {
        this.#catchingUp ??= this.#catchUp(untagged).finally(() => {
          this.#catchingUp = undefined;
        });
        continue;
      }
      await this.#tag(untagged);
      const others = untagged.filter(({ body }) => body !== null).map(itemOf);
      return {
        indexed: answers.filter(({ kind }) => kind === "found").map(itemOf),
        others: others.filter((item) => {
          const has = this.kind.describe(item).tags;
          return tags.every((tag) => has.includes(tag));
        }),
      };
    }
  }

  async #catchUp(untagged: Answer[]): Promise<void> {
    await this.#tag(untagged);
    for (const job of this.kind.jobs)
      await this.database.change((query) => query("SELECT 1 FROM threadkeep_enter($1, $2)", [job, BATCH]));
  }

  async #tag(untagged: Answer[]): Promise<void> {
    if (untagged.length === 0) return;
    const items = untagged.map((answer) => {
      const { id, revision, body } = answer;
      if (body === null) return { id, revision };
      const { tags, updatedAt = 0 } = this.kind.describe(itemOf(answer));
      return { id, revision, tags: tagArray(this.agent, tags), at: String(updatedAt) };
    });
    const text = `SELECT 1 FROM threadkeep_retag_${this.kind.name}($1, $2, $3::text::json)`;
    await this.database.change((query) => query(text, [this.agent, TAGS_VERSION, JSON.stringify(items)]));
  }
}
