import { existsSync } from "node:fs";
import { figure, printHeading, printRow } from "../markdown.js";
import type { Stage } from "../stage.js";
import { median } from "../statistics.js";
import { type Case, CONTENDERS, type ContenderName } from "./cases.js";
import { measure, type Results } from "./measure.js";
import { pathOf, type Recording } from "./recording.js";

export const TABLE_PROGRAMS: Record<string, string> = {
  worker: "bench/table/worker.ts",
  ...Object.fromEntries(CONTENDERS.map((name) => [name, `bench/contenders/${name}.ts`])),
};

/** Measures each case and prints its row, in Markdown. */
export async function printTable(
  stage: Stage,
  cases: Case[],
  recording: Recording,
  flagsFor: (name: string) => string[],
): Promise<void> {
  console.log(
    `Medians in ms, on ${existsSync(pathOf(recording)) ? `the messages of ${recording}` : "generated coding messages"}.`,
  );
  printHeading(["Work", "Threadkeep", ...CONTENDERS.slice(1), "Speed-up"]);
  const notes = new Set<string>();
  for (const item of cases) {
    const results = await measure(stage, { ...item, recording }, flagsFor(item.name));
    const context = sharedContext(results);
    if (context) notes.add(context);
    printRow(cellsOf(item, results));
  }
  for (const note of notes) console.log(`\n${note}`);
}

function cellsOf({ title, rival }: Case, results: Results): string[] {
  const timeOf = (name: ContenderName): number => {
    const round = results.get(name);
    return round ? median(round.times) : Number.POSITIVE_INFINITY;
  };
  const speedUp = Math.min(...(rival ? [rival] : CONTENDERS.slice(1)).map(timeOf)) / timeOf("threadkeep");
  return [
    title,
    ...CONTENDERS.map((name) => (results.has(name) ? figure(timeOf(name)) : "–")),
    `${speedUp.toFixed(2)}×${rival ? ` ${rival}` : ""}`,
  ];
}

/** Describes the context that was resumed. It throws unless every contender read the same one. */
function sharedContext(results: Results): string | undefined {
  const ours = results.get("threadkeep")?.context;
  if (!ours) return undefined;
  for (const [name, { context }] of results) {
    // Each wraps the summary in its own words.
    if (context?.messages !== ours.messages || Math.abs(context.characters / ours.characters - 1) > 0.02) {
      throw new Error(`${name} resumed ${JSON.stringify(context)}, but Threadkeep ${JSON.stringify(ours)}.`);
    }
  }
  return `A resumed context has ${ours.messages} messages and about ${figure(ours.tokens ?? 0, 2)} tokens.`;
}
