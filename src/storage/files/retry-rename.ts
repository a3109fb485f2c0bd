import { isObject } from "../../shared/json.js";
import { sleep } from "../../shared/timers.js";
import { causedBy } from "./failures.js";

const PAUSES_MS = [10, 20, 40, 80, 160, 320, 640, 1280];

const isRefusal = (error: unknown): boolean =>
  ["EPERM", "EBUSY"].some((code) => causedBy(error, code) || (isObject(error) && error.code === code));

/** Windows refuses a rename while another program, such as a virus scanner, has either file open. */
export async function retryRename(rename: () => void | Promise<void>): Promise<void> {
  for (const pause of PAUSES_MS) {
    try {
      return await rename();
    } catch (error) {
      if (!isRefusal(error)) throw error;
    }
    await sleep(pause);
  }
  return rename();
}
