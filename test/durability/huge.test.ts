import { execFile } from "node:child_process";
import { appendFileSync } from "node:fs";
import { promisify } from "node:util";
import { expect, it } from "vitest";
import { bundle } from "../support/bundle.js";
import { compaction, entry, folder, header, jsonl, said, shown } from "../transcripts/support.js";

const IS_FULL_SIZE = Boolean(process.env.THREADKEEP_HUGE);
const [FILE_MB, HEAP_MB] = IS_FULL_SIZE ? [1024, 128] : [48, 32];

/** Short messages with ids as long as ours, since the number of entries is what could fill the heap. */
function addHistory(file: string, megabytes: number) {
  const idOf = (index: number) => (index < 0 ? "setting" : String(index).padStart(36, "0"));
  const message = { role: "user", content: "word ".repeat(20) };
  let count = 0;
  for (let bytes = 0; bytes < megabytes * 2 ** 20; count += 1000) {
    const text = jsonl(
      Array.from({ length: 1000 }, (_, at) => said(idOf(count + at), idOf(count + at - 1), { message })),
    );
    appendFileSync(file, text);
    bytes += text.length;
  }
  appendFileSync(file, jsonl([said("old", idOf(count - 1))]));
  return count + 1;
}

const start = [header(3), entry("thinking_level_change", "setting", null, { thinkingLevel: "low" })];
const tail = (middle: unknown[], firstKept = "a") => [
  said("a", "old"),
  compaction("C", "a", firstKept),
  said("b", "C"),
  ...middle,
  said("d", "c"),
];

it.each([
  ["a sound tail", tail([said("c", "b")]), ["a", "b", "c", "d"]],
  ["a damaged line in the tail", tail(["\0\0\0"]), ["a", "b", "d"]],
  ["a missing line in the tail", tail([]), ["a", "b", "d"]],
  ["a first kept entry that does not exist", tail([said("c", "b")], "nothing"), ["b", "c", "d"]],
])(
  `huge-file: ${FILE_MB} MB resume and are scanned under a heap of ${HEAP_MB} MB, with %s`,
  { timeout: 900_000 },
  async (name, lines, expected) => {
    const { dir, file } = folder(start);
    const entries = 1 + addHistory(file, FILE_MB) + lines.filter((line) => typeof line !== "string").length;
    appendFileSync(file, jsonl(lines));
    const command = [`--max-old-space-size=${HEAP_MB}`, await bundle("durability/scanner"), dir];
    const { figures, ...seen } = JSON.parse((await promisify(execFile)(process.execPath, command)).stdout);
    expect(seen).toEqual({ tail: expected, entries, successorStart: "setting" });
    if (IS_FULL_SIZE) console.log(name, { entries, ...figures });
  },
);

it("keeps a range that is too long to hold on trust, once its first entry turns up", async () => {
  const padding = "x".repeat(3 * 2 ** 20);
  const kept = [said("b", "a"), said("c", "b", { padding }), said("d", "c", { padding })];
  const { open } = folder([header(3), said("a", null), ...kept, compaction("C", "d", "b")]);
  expect(await shown(open())).toEqual(["summary C", "b", "c", "d"]);
});
