import type { SessionManager, SessionManagerOptions, Target } from "threadkeep";

/** A conversation of a fixture: how its host named it, the message ids that it has answered, and words to search for. */
export interface Subject {
  target: Target;
  messageIds: string[];
  query: string;
}

/** What a fixture's `read-back.json` holds. */
export interface Recorded {
  now: number;
  settings: Pick<SessionManagerOptions, "model" | "config">;
  subjects: Record<string, Subject>;
  read: Awaited<ReturnType<typeof readBack>>;
}

/** All that a manager shows of what is stored. Token estimates and search scores are left out, as they may improve. */
export async function readBack(sessions: SessionManager, subjects: Record<string, Subject>) {
  async function conversation({ target, query }: Subject) {
    const session = sessions.open(target);
    const { key, sessionId, pins, compactionCount } = await session.status();
    return {
      key,
      sessionId,
      pins,
      compactionCount,
      context: (await session.context()).messages,
      history: await session.history(),
      checkpoints: await session.checkpoints(),
      hits: (await session.search(query)).map(({ score: _score, ...hit }) => hit),
    };
  }
  const conversations = Object.entries(subjects).map(async ([name, each]) => [name, await conversation(each)] as const);
  return {
    conversations: Object.fromEntries(await Promise.all(conversations)),
    rows: (await sessions.list()).sort((a, b) => (a.key < b.key ? -1 : 1)),
    cronRuns: await sessions.cronRuns("digest"),
  };
}
