// Resumes the chat "c", pages through all its history, compacts it into a successor, and prints what it saw.
import { createSessionManager, textOf } from "threadkeep";

async function timed<T>(work: () => Promise<T>): Promise<[T, number]> {
  const startedAt = performance.now();
  return [await work(), Math.round(performance.now() - startedAt)];
}

async function main() {
  const sessions = createSessionManager({
    dir: process.argv[2],
    model: { id: "test/model", contextWindow: 100_000 },
    llm: "offline",
    tokenCounter: (text) => Math.ceil(text.length / 4),
    config: { compaction: { truncateAfterCompaction: true } },
  });
  const session = sessions.open("c");
  const [{ messages }, resumeMs] = await timed(() => session.context());
  const [entries, historyMs] = await timed(async () => {
    let count = 0;
    for (let page = await session.history({ limit: 1000 }); page.length > 0; ) {
      count += page.length;
      page = await session.history({ limit: 1000, before: page[0].id });
    }
    return count;
  });
  const [, successorMs] = await timed(() => session.compact());
  const [first] = await session.history({ limit: 1000 });
  await sessions.close();
  const figures = { resumeMs, historyMs, successorMs, peakRssMb: Math.round(process.resourceUsage().maxRSS / 1024) };
  console.log(JSON.stringify({ tail: messages.slice(1).map(textOf), entries, successorStart: first.id, figures }));
}
void main();
