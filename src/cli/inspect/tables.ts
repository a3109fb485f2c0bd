import { counted, formatCount, safeLine, table } from "../shared/output.js";
import type { Report } from "./report.js";
import {
  cacheOf,
  entryCount,
  fillOf,
  minuteOf,
  partName,
  percent,
  reductionsOf,
  sizesOf,
  whatOf,
  whyOf,
} from "./wording.js";

const ROWS_SHOWN = 10;
const BAR_LENGTH = 30;
const SHORTEST_EXCERPT = 20;

/** The report for a terminal that is `columns` wide, as lines. */
export function tablesOf(report: Report, columns: number): string[] {
  const { key, model, transcript, context, reductions, totals, notes } = report;
  const facts = [
    ["Session", key],
    ["Transcript", transcript],
    ["Model", model],
    ["Context", `${formatCount(context.tokens)} tokens in ${counted(context.messages, "message")}`],
    ["Window", fillOf(report)],
    ["Cache", cacheOf(report)],
    [
      "History",
      `${reductionsOf(report)}; ${entryCount(totals.entries)}, ${formatCount(totals.offBranch)} off the active branch`,
    ],
    ...notes.map((note) => ["Note", note]),
  ];
  const begins = (excerpt: string, taken: number): string =>
    safeLine(excerpt, Math.max(SHORTEST_EXCERPT, columns - taken));
  const parts = context.parts.map((part) => [
    partName(part),
    formatCount(part.tokens),
    percent(part.tokens, context.tokens),
    "█".repeat(Math.round((BAR_LENGTH * part.tokens) / context.tokens)),
  ]);
  const largest = context.largest.map(({ label, tokens, excerpt }) => [
    label,
    formatCount(tokens),
    begins(excerpt, 32),
  ]);
  const edited = context.edited
    .slice(0, ROWS_SHOWN)
    .map(({ label, storedTokens, tokens, reasons, excerpt }) => [
      label,
      formatCount(storedTokens),
      formatCount(tokens),
      reasons.join(", ") || undefined,
      begins(excerpt, 56),
    ]);
  const latest = reductions
    .slice(-ROWS_SHOWN)
    .map((reduction) => [minuteOf(reduction.time), whatOf(reduction), sizesOf(reduction), whyOf(reduction)]);
  return [
    table(facts.filter(([, value]) => value !== undefined)),
    ...section(["IN THE CONTEXT", "TOKENS", "SHARE", ""], parts, [1, 2]),
    ...section(["LARGEST", "TOKENS", "BEGINS"], largest, [1]),
    ...section(["EDITED", "STORED", "SENT", "WHY", "BEGINS"], edited, [1, 2], context.edited.length),
    ...section(["WHEN (UTC)", "WHAT", "TOKENS", "WHY"], latest, [2], reductions.length),
  ];
}

function section(head: string[], rows: unknown[][], right: number[], all: number = rows.length): string[] {
  const more = all > rows.length ? [`${formatCount(all - rows.length)} more with --json or --html`] : [];
  return rows.length === 0 ? [] : ["", table([head, ...rows], right), ...more];
}
