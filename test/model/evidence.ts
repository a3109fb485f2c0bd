import { basename } from "node:path";
import type { Entry, Session, SessionManager, ShownMessage, Storage, Target } from "threadkeep";
import { COMMON_WORD, type Ledger, originalsIn, type Written } from "./ledger.js";
import { keyOf, TARGETS, type World } from "./world.js";

/** One stored transcript: live, archived or succeeded. A message in an inbox counts as one. */
export interface Transcript {
  name: string;
  key: string;
  parent: string | undefined;
  entries: Entry[];
  originals: Array<{ label: string; entryId: string }>;
}

export interface Evidence {
  ledger: Ledger;
  transcripts: Transcript[];
  /** Each conversation as a new manager finds it. */
  views: View[];
  /** The same from each manager that has been at work. */
  warm: View[][];
}

export type View = Awaited<ReturnType<typeof viewOf>>;

async function viewOf(sessions: SessionManager, target: Target, pageSize: number) {
  const session = sessions.open(target);
  const { key, row, pins, provisional } = await session.status();
  const { messages } = await session.context();
  const [shown, paged] = [await session.messages({ limit: 1000 }), await allPages(session, pageSize)];
  const hits = await session.search(COMMON_WORD, { limit: 1000 });
  const found = originalsIn(hits.map(({ excerpt }) => excerpt).join("\n")).sort();
  return { key, row, pins, provisional, messages, shown, paged, found, history: await session.history() };
}

/** A summary or a recalled block quotes messages, and an unpin its pin, which is not storing them again. */
const isQuotation = (entry: Entry): boolean =>
  entry.type === "compaction" ||
  entry.type === "branch_summary" ||
  (entry.type === "custom" && /unpin|recall/.test(entry.customType));

async function transcriptsIn(storage: Storage): Promise<Transcript[]> {
  const transcripts: Transcript[] = [];
  for (const { name } of await storage.listLogs()) {
    if (name.endsWith(".jsonl.mark")) continue;
    const lines: string[] = [];
    for await (const batch of storage.readLog(name)) lines.push(...batch.map(({ text }) => text));
    if (name.includes(".inbox.")) {
      const { id, target }: { id: string; target: Target } = JSON.parse(lines[0]);
      const originals = originalsIn(lines[0]).map((label) => ({ label, entryId: id }));
      transcripts.push({ name, key: keyOf(target), parent: undefined, entries: [], originals });
      continue;
    }
    const header: { parentSession?: string; threadkeep: { key: string } } = JSON.parse(lines[0]);
    const entries = lines.slice(1).map((line): Entry => JSON.parse(line));
    const originals = entries
      .filter((entry) => !isQuotation(entry))
      .flatMap((entry) =>
        [...new Set(originalsIn(JSON.stringify(entry)))].map((label) => ({ label, entryId: entry.id })),
      );
    const parent = header.parentSession && basename(header.parentSession);
    transcripts.push({ name, key: header.threadkeep.key, parent, entries, originals });
  }
  return transcripts;
}

export async function allPages(session: Session, limit: number): Promise<ShownMessage[]> {
  const all: ShownMessage[] = [];
  for (;;) {
    const page = await session.messages({ limit, before: all[0]?.id });
    all.unshift(...page);
    if (page.length < limit) return all;
  }
}

export const isInInbox = (row: View["row"], { label }: Written): boolean =>
  JSON.stringify(row?.inbox ?? []).includes(`"${label}"`);

/** Each yields what it finds wrong. */
export type Invariants = Record<string, (evidence: Evidence) => Iterable<string>>;

export async function gather(world: World): Promise<Evidence> {
  const fresh = world.newManager();
  const viewsOf = (sessions: SessionManager) =>
    Promise.all(Object.values(TARGETS).map((it) => viewOf(sessions, it, sessions === fresh ? 5 : 20)));
  const [views, ...warm] = await Promise.all([fresh, ...world.managers].map(viewsOf));
  await fresh.close();
  return { ledger: world.ledger, views, warm, transcripts: await transcriptsIn(world.connect()) };
}
