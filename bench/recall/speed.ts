import { execFileSync } from "node:child_process";
import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { figure, printHeading, printRow } from "../markdown.js";
import { buildStage, root } from "../stage.js";
import { median } from "../statistics.js";

const TURNS = 7;

type Figures = Record<"first" | "ours" | "theirs" | "rare" | "ms" | "chars", number>;

/** Times search against SQLite's FTS5 on 50 MB of text, and what recall adds to the first turn of a process. */
export async function printRecallSpeed(): Promise<void> {
  const { dir, node } = await buildStage({ steps: join(root, "bench/recall/speed-steps.ts") });
  const run = (step: string, question = 0): Figures =>
    JSON.parse(
      execFileSync(node, ["--no-warnings", join(dir, "bench/steps.js"), step, dir, String(question)], {
        encoding: "utf8",
      }),
    );
  const printFirstTurn = (label: string): void => {
    const pairs = Array.from({ length: TURNS }, (_, at) => [run("off", at), run("on", at)] as const);
    const added = pairs.map(([off, on]) => on.ms - off.ms);
    const range = `${figure(Math.min(...added))} to ${figure(Math.max(...added))}`;
    printRow([`Added to the first turn, ${label}`, `${figure(median(added))} ms (${range})`]);
    const recalled = median(pairs.map(([off, on]) => on.chars - off.chars));
    printRow(["Characters that it added to the request", recalled]);
  };

  run("fill");
  printHeading(["50 MB in 100 daily archives", "Median"]);
  printFirstTurn("with no index");
  const { first, ours, theirs, rare } = run("search");
  printRow(["First search, which builds the index", `${figure(first)} ms`]);
  printRow(["Later search", `${figure(ours)} ms`]);
  printRow(["FTS5", `${figure(theirs)} ms`]);
  printRow(["FTS5, without the commonest words", `${figure(rare)} ms`]);
  printFirstTurn("with a stored index");
  const logs = readdirSync(join(dir, "sessions")).filter((name) => name.endsWith(".index"));
  const bytes = logs.reduce((sum, name) => sum + statSync(join(dir, "sessions", name)).size, 0);
  printRow(["The index on disk", `${figure(bytes / 1e6)} MB in ${logs.length} files`]);
}
