import fs from "node:fs";
import { join } from "node:path";
import { nodeFileSystem } from "threadkeep";
import { afterEach, expect, test, vi } from "vitest";
import { tempDir } from "../support/temp-dir.js";

const failure = (code: string) => Object.assign(new Error(code), { code });

afterEach(() => vi.restoreAllMocks());

test("listing a folder waits out a shortage of descriptors, and no other failure", async () => {
  const dir = tempDir();
  fs.writeFileSync(join(dir, "one"), "");
  const readdir = vi.spyOn(fs.promises, "readdir");
  readdir.mockRejectedValueOnce(failure("EMFILE")).mockRejectedValueOnce(failure("ENFILE"));
  expect(await nodeFileSystem().list(dir)).toEqual(["one"]);
  readdir.mockRejectedValueOnce(failure("EACCES"));
  await expect(nodeFileSystem().list(dir)).rejects.toMatchObject({ code: "EACCES" });
});
