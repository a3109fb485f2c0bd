// Times every path beyond the plain turn, at its usual size and at ten times that. Arguments pick paths by name.
import { figure } from "../markdown.js";
import { adapters } from "./adapters.js";
import { sessionCommands, simulateCommand, storeCommands } from "./cli.js";
import { conversations } from "./conversation.js";
import { history } from "./history.js";
import { hasPostgres, postgres } from "./postgres.js";
import { compaction, context, counting, streamFilter } from "./pure.js";
import { manySessions } from "./sessions.js";
import { stall } from "./stall.js";
import type { Path, Timing } from "./timing.js";

const PATHS = [
  counting,
  streamFilter,
  context,
  compaction,
  history,
  stall,
  ...conversations,
  manySessions,
  adapters,
  storeCommands,
  sessionCommands,
  simulateCommand,
];
if (hasPostgres) PATHS.push(postgres);
else console.error("To time PostgreSQL too, set THREADKEEP_POSTGRES_BIN to the folder of initdb and pg_ctl.");

const rounded = (value: number): string => figure(value, value < 100 ? 2 : 3);
const cell = ({ wall, cpu }: Timing): string => `${rounded(wall)} (${rounded(cpu)})`;

async function printRows({ name, usual, unit, run }: Path): Promise<void> {
  const small = new Map<string, Timing>();
  await run(usual, (label, timing) => small.set(label, timing));
  await run(usual * 10, (label, large) => {
    const base = small.get(label) ?? large;
    const cells = [`${name}: ${label}`, `${usual.toLocaleString("en")} ${unit}`, cell(base), cell(large)];
    console.log(`| ${cells.join(" | ")} | ${rounded(large.cpu / base.cpu)}× |`);
  });
}

const filters = process.argv.slice(2).map((filter) => filter.toLowerCase());
const chosen = PATHS.filter(({ name }) => filters.length === 0 || filters.some((filter) => name.includes(filter)));
if (chosen.length === 0) {
  console.error(`No path has such a name. There are: ${PATHS.map(({ name }) => name).join("; ")}.`);
  process.exit(2);
}
console.log("| Work | Usual size | ms (CPU ms) | At ten times the size | Growth in CPU |\n|---|---|--:|--:|--:|");
for (const path of chosen) await printRows(path);
