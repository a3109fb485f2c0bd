import { fileStorage, memoryFileSystem } from "threadkeep";
import { expect, test, vi } from "vitest";

const failure = (code: string) => Object.assign(new Error(code), { code });
const row = { sessionId: "s", updatedAt: 1 };

test("a rename that is refused for a while goes through", async () => {
  const fs = memoryFileSystem();
  const { rename } = fs;
  let calls = 0;
  fs.rename = (from, to) => {
    if (++calls % 3) throw failure("EPERM");
    rename(from, to);
  };
  const storage = fileStorage({ dir: "/s", fs });
  await storage.writeLog("a.jsonl", ["{}"]);
  await storage.renameLog("a.jsonl", "b.jsonl");
  await storage.updateRow("k", () => row);
  await storage.close();
  expect((await fs.list("/s")).sort()).toEqual(["b.jsonl", "sessions.json"]);
});

test("a rename that is tried again replaces no log that has appeared meanwhile", async () => {
  const fs = memoryFileSystem();
  const storage = fileStorage({ dir: "/s", fs });
  await storage.appendLog("a.jsonl", ["{}"]);
  vi.spyOn(fs, "rename").mockImplementationOnce(() => {
    fs.close(fs.open("/s/b.jsonl", "create"));
    throw failure("EPERM");
  });
  await expect(storage.renameLog("a.jsonl", "b.jsonl")).rejects.toThrow("exists");
});

test("writes go on where a folder cannot be flushed, but not where its flush fails", async () => {
  const fs = memoryFileSystem();
  const syncDir = vi.spyOn(fs, "syncDir").mockRejectedValue(failure("EINVAL"));
  const storage = fileStorage({ dir: "/s", fs });
  expect(await storage.updateRow("k", () => row, { durable: true })).toEqual(row);
  await storage.writeLog("a.jsonl", ["{}"]);
  await storage.close();
  syncDir.mockRejectedValue(failure("EIO"));
  await expect(storage.writeLog("a.jsonl", ["{}"])).rejects.toMatchObject({ code: "STORAGE_FAILED" });
});
