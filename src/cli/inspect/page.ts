import { createHash } from "node:crypto";
import { counted, formatCount } from "../shared/output.js";
import { chart } from "./page-chart.js";
import { html, Markup } from "./page-markup.js";
import { STYLE } from "./page-style.js";
import { tree } from "./page-tree.js";
import type { Context, Reduction, Report } from "./report.js";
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

type Column<T> = [
  heading: string,
  kind: "part" | "name" | "number" | "brief" | "wide",
  cell: (row: T) => string | Markup,
];

const ROWS_UNFOLDED = 10;

/** One page that needs nothing else. Its policy allows its own style sheet and no more. */
export function pageOf(report: Report): string {
  const { key, sessionId, transcript, model, context, cache, totals, notes } = report;
  const title = key ?? sessionId ?? transcript;
  const styleHash = createHash("sha256").update(STYLE).digest("base64");
  return html`<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'sha256-${styleHash}'; base-uri 'none'; form-action 'none'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${title} · Threadkeep</title><style>${new Markup(STYLE)}</style></head><body>
<h1>${title}</h1><p class="quiet">${model && `${model} · `}${transcript}</p>
<div class="figures">
<div><strong>${formatCount(context.tokens)} tokens in context</strong><span class="quiet">${counted(context.messages, "message")}. ${fillOf(report)}</span></div>
<div><strong>${reductionsOf(report)}</strong><span class="quiet">Over ${counted(totals.requests, "request")}. The transcript has ${entryCount(totals.entries)}, ${formatCount(totals.offBranch)} of them off the active branch.</span></div>
<div><strong>${percent(cache.readTokens, cache.promptTokens)} from the cache</strong><span class="quiet">${cacheOf(report)}</span></div>
</div>
${notes.length > 0 && html`<section><h2>Notes</h2>${notes.map((note) => html`<p>${note}</p>`)}</section>`}
<section><h2>Context size over time</h2><p class="quiet">Prompt tokens of each request, as the provider reported them. Times are UTC.</p>${chart(report)}</section>
${contextSections(context)}
${reductionSection(report.reductions)}
<section><h2>Transcript</h2><p class="quiet">A solid bar marks what is in the context, with its tokens. Branches that were left are dashed, and side entries dotted.</p>${tree(report.entries)}</section>
</body></html>
`.source;
}

function contextSections({ tokens: total, parts, largest, edited }: Context): Markup {
  const most = parts.reduce((size, { tokens }) => Math.max(size, tokens), 0);
  const bar = (tokens: number): Markup =>
    html`<svg class="bar" aria-hidden="true"><rect width="${percent(tokens, most)}" height="100%" rx="2"/></svg>`;
  return html`${[
    section("What fills the window", parts, Infinity, [
      ["Part", "part", partName],
      ["Tokens", "number", ({ tokens }) => formatCount(tokens)],
      ["Share", "number", ({ tokens }) => percent(tokens, total)],
      ["", "wide", ({ tokens }) => bar(tokens)],
    ]),
    section("Largest messages", largest, ROWS_UNFOLDED, [
      ["Message", "name", ({ label }) => label],
      ["Tokens", "number", ({ tokens }) => formatCount(tokens)],
      ["Begins", "wide", ({ excerpt }) => clipped(excerpt)],
    ]),
    section("Edited messages in the context", edited, ROWS_UNFOLDED, [
      ["Message", "name", ({ label }) => label],
      [
        "Stored → sent",
        "number",
        ({ storedTokens, tokens }) => `${formatCount(storedTokens)} → ${formatCount(tokens)}`,
      ],
      ["Why", "name", ({ reasons }) => reasons.join(", ")],
      ["Begins", "wide", ({ excerpt }) => clipped(excerpt)],
    ]),
  ]}`;
}

function reductionSection(reductions: readonly Reduction[]): Markup | false {
  return section("Compactions and edits, newest first", reductions.toReversed(), ROWS_UNFOLDED, [
    ["When", "brief", ({ time }) => minuteOf(time)],
    ["What", "name", whatOf],
    ["Tokens", "number", sizesOf],
    ["Why", "name", whyOf],
    ["Summary, or what was edited", "wide", ({ excerpt }) => clipped(excerpt)],
  ]);
}

const clipped = (text: string): Markup => html`<div class="clipped">${text}</div>`;

function section<T>(title: string, rows: readonly T[], unfolded: number, columns: Array<Column<T>>): Markup | false {
  const head = columns.map(([heading, kind]) => html`<th class="${kind}">${heading}</th>`);
  const line = (row: T): Markup =>
    html`<tr>${columns.map(([, kind, cell]) => html`<td class="${kind}">${cell(row)}</td>`)}</tr>\n`;
  const table = (some: readonly T[]): Markup =>
    html`<table><thead><tr>${head}</tr></thead><tbody>${some.map(line)}</tbody></table>`;
  const rest = rows.slice(unfolded);
  const more =
    rest.length > 0 && html`<details><summary>${formatCount(rest.length)} more</summary>${table(rest)}</details>`;
  return rows.length > 0 && html`<section><h2>${title}</h2>${table(rows.slice(0, unfolded))}${more}</section>\n`;
}
