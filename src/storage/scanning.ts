import { logTags, rowTags } from "../store/tags.js";
import { byText, newestFirst } from "./rules.js";
import type { LogInfo, Storage } from "./storage.js";
import { textsOf } from "./texts-of.js";

type Queries = Pick<Storage, "findRows" | "countRows" | "findLogs">;

interface Plain extends Omit<Storage, keyof Queries | "forAgent"> {
  forAgent?(agentId: string): Plain;
}

const hasQueries = (storage: Plain): storage is Storage => "findRows" in storage;

/** Gives a storage that has no indexes its queries, each of which looks at everything. It adds them to `plain` itself. */
export function withScanningQueries(plain: Plain): Storage {
  const having = async (tags: readonly string[] = []): ReturnType<Storage["listRows"]> =>
    (await plain.listRows()).filter(([key, row]) => tags.every((tag) => rowTags(key, row).includes(tag)));
  const storage: Storage = Object.assign(plain as Omit<Plain, "forAgent">, {
    countRows: async ({ tags }) => (await having(tags)).length,

    async findRows({ tags, limit, after }) {
      return (await having(tags))
        .filter(([key, { updatedAt }]) => !after || newestFirst(after, { key, updatedAt }) < 0)
        .sort(([a, one], [b, other]) =>
          newestFirst({ key: a, updatedAt: one.updatedAt }, { key: b, updatedAt: other.updatedAt }),
        )
        .slice(0, limit);
    },

    async findLogs({ tag, prefix = "", limit = Infinity, after = "" }) {
      const named = (await plain.listLogs()).filter(({ name }) => name.startsWith(prefix) && name > after);
      const found: LogInfo[] = [];
      for (const log of named.sort((a, b) => byText(a.name, b.name))) {
        if (found.length >= limit) break;
        if (tag === undefined || (await tagsOf(log.name)).includes(tag)) found.push(log);
      }
      return found;
    },
  } satisfies Queries);
  async function tagsOf(name: string): Promise<string[]> {
    for await (const line of textsOf(storage, name)) return logTags(line);
    return [];
  }
  const { forAgent } = plain;
  const withQueries = (own: Plain): Storage => (hasQueries(own) ? own : withScanningQueries(own));
  const ofAgent = forAgent && ((agentId: string): Storage => withQueries(forAgent.call(plain, agentId)));
  if (ofAgent) storage.forAgent = ofAgent;
  return storage;
}
