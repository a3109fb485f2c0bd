import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { setImmediate } from "node:timers/promises";
import { fileStorage } from "../../src/storage/files/file-storage.js";

const [job, dir] = process.argv.slice(2);
const storage = fileStorage({ dir });
const wait = { acquireTimeoutMs: 60_000, staleMs: 600_000 };
const increment = () =>
  storage.updateRow("k", (row) => ({ sessionId: "s", updatedAt: 1, count: Number(row?.count ?? 0) + 1 }));

if (job === "hold") await storage.lock("k", wait);
process.send?.("ready");
await once(process, "message");

for (let round = 0; job === "count" && round < 100; round++) {
  await increment();
  if (round % 25 === 0) await storage.close();
}
for (let round = 0; job === "exclude" && round < 50; round++) {
  const lock = await storage.lock("k", wait);
  const count = Number(readFileSync(`${dir}/count`, "utf8"));
  await setImmediate();
  writeFileSync(`${dir}/count`, String(count + 1));
  await lock.release();
}
while (job === "churn") {
  const row = await increment();
  await new Promise((sent) => process.send?.(row?.count, sent));
  if (Number(row?.count) % 5 === 0) await storage.close();
}
if (job === "forget") for (let round = 0; round < 20; round++) await (await storage.lock("k", wait)).release();
else await storage.close();
process.disconnect();
