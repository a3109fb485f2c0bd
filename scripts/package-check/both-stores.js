import { mkdtempSync } from "node:fs";
import { memoryStorage } from "threadkeep";
import { converseOnce } from "./scenario.js";

/** For the runtimes that have a disk. */
export const inBothStores = () =>
  Promise.all([converseOnce({ storage: memoryStorage() }), converseOnce({ dir: mkdtempSync("sessions-") })]);
