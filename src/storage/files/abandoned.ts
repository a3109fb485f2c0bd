import { sleep } from "../../shared/timers.js";
import { type Folder, TEMP_LIFETIME_MS, versionOf } from "./folder.js";
import { isTempName } from "./names.js";
import { isPid } from "./pid.js";
import { isRunning } from "./processes.js";

/** A writer in another container has a pid that means nothing here, so it gets this long to show that it is alive. */
const GRACE_MS = 2000;

/** Removes what writers that were killed had half written, without waiting for it to grow old, and makes that durable. */
export async function removeAbandoned(folder: Folder): Promise<void> {
  if (!folder.fs.stat(folder.dir)) return;
  const suspects = (await folder.fs.list(folder.dir)).filter(isTempName).flatMap((name) => {
    const stat = folder.stat(name);
    const pid = Number(name.split(".")[2]);
    const age = Date.now() - (stat?.modifiedAt ?? 0);
    const isLive = age <= TEMP_LIFETIME_MS && isPid(pid) && isRunning(pid, undefined);
    return stat && !isLive ? { name, age, version: versionOf(stat) } : [];
  });
  if (suspects.some(({ age }) => age < GRACE_MS)) await sleep(GRACE_MS);
  for (const { name, version } of suspects) if (versionOf(folder.stat(name)) === version) folder.remove(name);
  await folder.syncNames();
}
