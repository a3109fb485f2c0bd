import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { monitorEventLoopDelay } from "node:perf_hooks";
import { createSessionManager } from "../../src/index.js";
import { corpus } from "./facts.js";

// Times searches over histories on disk: npx tsx test/recall/measure.ts
const facts = corpus(1);
for (const megabytes of [1, 10]) {
  const dir = mkdtempSync(join(tmpdir(), "recall-"));
  const sessions = createSessionManager({
    dir,
    model: { id: "test/model", contextWindow: 1_000_000 },
    llm: async () => ({ role: "assistant", content: [{ type: "text", text: "Notes." }], stopReason: "stop" }),
    tokenCounter: (text) => Math.ceil(text.length / 4),
    config: { compaction: { mode: "default", truncateAfterCompaction: true } },
  });
  const session = sessions.open("chat");
  for (let part = 0, next = 0; part < 20; part++) {
    const messages = [];
    for (let bytes = 0; bytes < megabytes * 50_000; ) {
      const content = Array.from({ length: 8 }, () => facts[next++ % facts.length].text).join(" ");
      bytes += Buffer.byteLength(content);
      messages.push({ role: "user" as const, content });
    }
    await session.append(messages);
    await session.compact();
  }
  const delay = monitorEventLoopDelay({ resolution: 1 });
  delay.enable();
  const times = [];
  for (const { query } of facts.slice(0, 22)) {
    await session.append({ role: "user", content: "One more message." });
    const start = performance.now();
    await session.search(query);
    times.push(Math.round(performance.now() - start));
  }
  const [first, ...later] = times;
  const median = later.sort((a, b) => a - b)[10];
  console.info(
    `${megabytes} MB: first ${first} ms, later ${median} ms, longest stall ${Math.round(delay.max / 1e6)} ms`,
  );
  await sessions.close();
  rmSync(dir, { recursive: true });
}
