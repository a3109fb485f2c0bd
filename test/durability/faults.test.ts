import { expect, it } from "vitest";
import { intercept } from "../storage/intercept.js";
import { trackFlushes } from "../storage/power-cut.js";
import { inMemory } from "../storage/support.js";
import { expectKept, type Ledger, note } from "./ledger.js";
import { type OpenFolder, type Operation, openFolder, perform } from "./workload.js";

const PLANS: Operation[][] = [
  ["turn", "update", "pin", "turn", "compact", "fold"],
  ["turn", "append", "successor", "/new"],
  ["turn", "fold", "reset", "turn", "delete"],
  ["append", "cleanup"],
];

async function work(folder: OpenFolder, plan: Operation[], ledger: Ledger, durableOnly = false) {
  for (const [index, operation] of plan.entries())
    await perform(folder, { chat: "chat", operation, label: `n${index}` }, (step) => note(ledger, step, durableOnly));
}

/** All is there, the folder takes another turn, and a newcomer sees the same. */
async function expectWorking(folder: OpenFolder, site: ReturnType<typeof inMemory>, ledger: Ledger, where: string) {
  await expectKept(folder, ledger, where);
  await perform(folder, { chat: "chat", operation: "turn", label: "after" }, (step) => note(ledger, step));
  await folder.close();
  const newcomer = openFolder(site.dir, site.fs);
  await expectKept(newcomer, ledger, `${where}, reopened`);
  // Other programs refuse a transcript with no header, and a lost store is rebuilt from headers.
  const { row, transcript = "" } = await newcomer.sessions.open("chat").status();
  expect(site.read(transcript.slice(site.dir.length)), where).toContain(
    `{"type":"session","version":3,"id":"${row?.sessionId}"`,
  );
}

const WRITES = ["write", "makeDir", "sync", "syncDir", "rename"];
const takesSpace = (name: string, args: unknown[]) => WRITES.includes(name) || (name === "open" && args[1] !== "read");

for (const plan of PLANS) {
  it.each([
    ["EIO", "strikes once"],
    ["ENOSPC", "lasts"],
  ])(`%s that %s, from each file operation in turn: ${plan.join(", ")}`, async (code, how) => {
    let failures = 0;
    for (let at = 1, reached = true; reached; at++) {
      const site = inMemory();
      let count = 0;
      let isMended = false;
      const fs = intercept(site.fs, (name, args, run) => {
        if (isMended || (code === "ENOSPC" && !takesSpace(name, args))) return run(...args);
        if (++count < at || (count > at && how !== "lasts")) return run(...args);
        if (name === "write" && count === at) run(args[0], (args[1] as Uint8Array).subarray(0, 20));
        throw Object.assign(new Error(code), { code });
      });
      const folder = openFolder(site.dir, fs);
      const ledger: Ledger = {};
      await work(folder, plan, ledger).catch((error) => {
        failures++;
        expect(error, `operation ${at}`).toMatchObject({ name: "ThreadkeepError", code: "STORAGE_FAILED" });
      });
      reached = count >= at;
      isMended = true;
      await expectWorking(folder, site, ledger, `operation ${at}`);
    }
    expect(failures).toBeGreaterThan(20);
  });

  it(`reads and writes that are all short: ${plan.join(", ")}`, async () => {
    const site = inMemory();
    const fs = intercept(site.fs, (name, args, run) => {
      if (name === "read" || name === "write") args[1] = (args[1] as Uint8Array).subarray(0, 7);
      return run(...args);
    });
    const folder = openFolder(site.dir, fs);
    const ledger: Ledger = {};
    await work(folder, plan, ledger);
    await expectWorking(folder, site, ledger, "short writes");
  });

  it(`a power cut at each file operation in turn: ${plan.join(", ")}`, async () => {
    const site = inMemory();
    const disk = trackFlushes(site);
    const ledger: Ledger = {};
    // Most operations leave the same disk behind as the one before.
    const cuts = new Set<string>();
    const cut = () => {
      for (const files of disk.survivors()) cuts.add(JSON.stringify([files, ledger]));
    };
    const fs = intercept(site.fs, (name, args, run) => {
      cut();
      disk.note(name, args);
      return run(...args);
    });
    const folder = openFolder(site.dir, fs);
    await work(folder, plan, ledger, true);
    cut();
    await folder.close();
    expect(cuts.size).toBeGreaterThan(5);
    for (const [index, state] of [...cuts].entries()) {
      const [files, acknowledged] = JSON.parse(state);
      const rebooted = inMemory();
      for (const [name, text] of files) rebooted.save(name, text);
      await expectWorking(openFolder(rebooted.dir, rebooted.fs), rebooted, acknowledged, `cut ${index}`);
    }
  });
}
