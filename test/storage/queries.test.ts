import fc from "fast-check";
import { fileStorage, memoryFileSystem, memoryStorage, withScanningQueries } from "threadkeep";
import { storageConformance } from "threadkeep/testing";
import { expect, test, vi } from "vitest";

const scanning = storageConformance(() => {
  const fs = memoryFileSystem();
  return { open: () => withScanningQueries(fileStorage({ dir: "/s", fs })) };
});
test.each(scanning.filter(({ name }) => /found|tag|pages|queries/.test(name)))("by scanning, $name", ({ run }) =>
  run(),
);

test("the index of rows answers as a scan does, whatever changes between queries", async () => {
  const owner = fc.constantFrom("ann", "bob", undefined);
  const step = fc.record({ key: fc.nat(8), updatedAt: fc.nat(3), owner, deletes: fc.boolean(), asked: owner });
  await fc.assert(
    fc.asyncProperty(fc.array(step, { maxLength: 60, size: "max" }), async (steps) => {
      const storage = memoryStorage();
      const plain = withScanningQueries({ ...storage });
      for (const { key, updatedAt, owner, deletes, asked } of steps) {
        await storage.updateRow(`${key}`, () => (deletes ? undefined : { sessionId: "s", updatedAt, owner }));
        const query = {
          tags: asked ? [`owner:${asked}`] : [],
          after: deletes ? { key: `${key}`, updatedAt } : undefined,
        };
        if (key % 3) expect(await storage.findRows(query)).toEqual(await plain.findRows(query));
        if (key % 2) expect(await storage.countRows(query)).toBe(await plain.countRows(query));
      }
      await storage.close();
    }),
    { seed: 1, numRuns: 40 },
  );
});

test("a log's first line is read again only when the log has changed", async () => {
  const fs = memoryFileSystem();
  const storage = fileStorage({ dir: "/s", fs });
  for (const key of ["a", "b", "c"]) await storage.appendLog(`${key}.jsonl`, [JSON.stringify({ threadkeep: { key } })]);
  await storage.findLogs({ tag: "key:a" });
  await storage.appendLog("c.jsonl", ["{}"]);
  const open = vi.spyOn(fs, "open");
  expect(await storage.findLogs({ tag: "key:b" })).toMatchObject([{ name: "b.jsonl" }]);
  expect(open.mock.calls).toEqual([["/s/c.jsonl", "read"]]);
});
