import { expect, it } from "vitest";
import { ONCE, onDisk, startWorker } from "./support.js";

async function runTogether(job: string, dir: string, count: number) {
  const workers = await Promise.all(Array.from({ length: count }, () => startWorker(job, dir)));
  for (const worker of workers) worker.go();
  expect(await Promise.all(workers.map(({ exited }) => exited))).toEqual(Array(count).fill(0));
}

it("lost-update: four processes each add 1 a hundred times", async () => {
  const site = onDisk();
  await runTogether("count", site.dir, 4);
  expect(await site.names()).toEqual(["sessions.json"]);
  expect(JSON.parse(site.read("sessions.json")).k.count).toBe(400);
});

it("a short script that never closes its storage leaves no spare lock files", async () => {
  const site = onDisk();
  await runTogether("forget", site.dir, 1);
  expect(await site.names()).toEqual([]);
});

it("contenders for a killed holder's lock then hold it one at a time", async () => {
  const site = onDisk();
  site.save("count", "0");
  const holder = await startWorker("hold", site.dir);
  await expect(site.open().lock("k", ONCE)).rejects.toMatchObject({ code: "SESSION_BUSY" });
  holder.child.kill("SIGKILL");
  await holder.exited;
  await runTogether("exclude", site.dir, 4);
  expect([site.read("count"), await site.names()]).toEqual(["200", ["count"]]);
});

it("kill -9 among updates and folds loses nothing acknowledged", async () => {
  const site = onDisk();
  for (const after of [3, 5, 14, 20, 31]) {
    const worker = await startWorker("churn", site.dir);
    const counts: number[] = [];
    worker.child.on("message", (count) => counts.push(Number(count)) === after && worker.child.kill("SIGKILL"));
    worker.go();
    await worker.exited;
    expect((await site.open().getRow("k"))?.count).toBeGreaterThanOrEqual(Math.max(...counts));
  }
});
