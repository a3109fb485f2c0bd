import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createSessionManager } from "../../src/index.js";

// Times cleanup on a real folder: half of the rows are chats, half are hooks over the default cap.
for (const count of [5000, 50_000]) {
  const dir = mkdtempSync(join(tmpdir(), "threadkeep-"));
  const rows = Array.from({ length: count }, (_, n) => {
    writeFileSync(join(dir, `s${n}.jsonl`), `{"type":"session","version":3,"id":"s${n}"}\n`);
    return [n % 2 ? `hook:${n}` : `agent:main:chat:${n}`, { sessionId: `s${n}`, updatedAt: Date.now() - n }];
  });
  writeFileSync(join(dir, "sessions.json"), JSON.stringify(Object.fromEntries(rows)));
  const sessions = createSessionManager({ dir, model: { id: "test/model", contextWindow: 8000 }, llm: "offline" });
  for (const [name, dryRun] of [
    ["dry run", true],
    ["cleanup", false],
    ["nothing due", false],
  ] as const) {
    const start = performance.now();
    const cpuBefore = process.cpuUsage();
    const { removed } = await sessions.cleanup({ dryRun });
    const { user, system } = process.cpuUsage(cpuBefore);
    const times = `${Math.round(performance.now() - start)} ms, ${Math.round((user + system) / 1000)} ms of CPU`;
    console.log(`${count} rows, ${name}: ${removed.length} removed, ${times}`);
  }
  await sessions.close();
  rmSync(dir, { recursive: true });
}
