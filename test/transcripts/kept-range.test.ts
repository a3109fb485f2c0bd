import { fileStorage } from "threadkeep";
import { expect, it, vi } from "vitest";
import { manager } from "../turns/support.js";
import { compaction, folder, header, said } from "./support.js";

it.each([
  [3, 1],
  [6, 2],
])("holds at most 4 MB on trust: a kept range of %i MB is whole after %i readings", async (megabytes, readings) => {
  const padding = "x".repeat(1024 * 1024);
  const kept = Array.from({ length: megabytes }, (_, at) => said(`m${at}`, at ? `m${at - 1}` : null, { padding }));
  const storage = fileStorage({ dir: folder([header(3), ...kept, compaction("c", `m${megabytes - 1}`, "m0")]).dir });
  const read = vi.spyOn(storage, "readLogBackward");

  expect((await manager({ storage }).open("c").context()).messages).toHaveLength(1 + megabytes);
  expect(read).toHaveBeenCalledTimes(readings);
});
