import { findStoredKey } from "../../routing/stored-key.js";
import type { Address } from "../../routing/target.js";
import type { Storage } from "../../storage/storage.js";
import { jobKeyOf, parseSessionKey } from "../../store/parse-key.js";

/** The key whose lock guards a conversation. A job's latest run shares its transcript, so it goes by the job's key. */
export async function storedKeyOf(storage: Storage, address: Address): Promise<string> {
  const key = await findStoredKey(address, (candidate) => storage.getRow(candidate));
  const { run } = address.parsed;
  const jobKey = run === undefined ? undefined : jobKeyOf(parseSessionKey(key));
  return jobKey !== undefined && (await storage.getRow(jobKey))?.sessionId === run ? jobKey : key;
}
