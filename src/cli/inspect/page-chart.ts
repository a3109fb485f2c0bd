import { formatCount } from "../shared/output.js";
import { html, type Markup } from "./page-markup.js";
import type { Reduction, Report, RequestPoint } from "./report.js";
import { minuteOf, percent, sizesOf, whatOf, whyOf } from "./wording.js";

const compact = new Intl.NumberFormat("en-US", { notation: "compact", maximumFractionDigits: 1 });

/** Places are percentages and only the areas are stretched, so that the labels keep their size on any screen. */
export function chart({ requests, reductions, budget, totals }: Report): Markup {
  const [first, last] = [requests[0], requests.at(-1)];
  if (!first || !last)
    return html`<p class="quiet">No request has reported its usage, so there is nothing to draw.</p>`;
  const width = totals.requests;
  const highest = Math.max(budget?.window ?? 0, ...requests.map(({ prompt }) => prompt));
  const top = Math.ceil(highest * 1.06);
  const y = (tokens: number): string => percent(top - tokens, top);
  const level = (name: string, tokens: number): Markup =>
    html`<line class="${name}" x2="100%" y1="${y(tokens)}" y2="${y(tokens)}"/>`;
  const steps = (sizeOf: (point: RequestPoint) => number): string =>
    requests.map((point) => `V${top - sizeOf(point)}H${point === last ? width : point.number}`).join("");
  const prompts = steps(({ prompt }) => prompt);
  const middle = requests.length > 2 ? requests[Math.floor(requests.length / 2)] : undefined;
  const tick = (point: RequestPoint, x: string, anchor: string): Markup =>
    html`<g class="${anchor}"><text x="${x}" y="100%" dy="18">request ${formatCount(point.number)}</text><text x="${x}" y="100%" dy="33">${minuteOf(point.time)}</text></g>`;

  return html`<div class="chart"><svg role="img" aria-label="The prompt size of each request, with compactions and edits">
${gridOf(highest).map((tokens) => [level("grid", tokens), html`<text class="end" x="-6" y="${y(tokens)}" dy="4">${compact.format(tokens)}</text>`])}
<svg viewBox="0 0 ${width} ${top}" preserveAspectRatio="none"><path class="prompt" d="M0 ${top}${prompts}V${top}Z"/><path class="cached" d="M0 ${top}${steps(({ cached }) => cached)}V${top}Z"/><path class="outline" d="M0 ${top - first.prompt}${prompts}"/></svg>
${budget && [level("window", budget.window), level("threshold", budget.threshold)]}
${reductions.map((reduction) => mark(reduction, percent(reduction.afterRequest, width)))}
${tick(first, "0", "start")}${middle && tick(middle, percent(middle.number - 0.5, width), "middle")}${last !== first && tick(last, "100%", "end")}
</svg></div>
<ul class="legend"><li class="cached">read from the cache</li><li class="prompt">not cached</li><li class="compaction">compaction</li><li class="edit">edit</li>${
    budget &&
    html`<li class="threshold">threshold ${formatCount(budget.threshold)}</li><li class="window">window ${formatCount(budget.window)}</li>`
  }</ul>`;
}

function mark(reduction: Reduction, x: string): Markup {
  const title = html`<title>${whatOf(reduction)}: ${whyOf(reduction)}, ${sizesOf(reduction)}</title>`;
  return reduction.kind === "edit"
    ? html`<rect class="edit" x="${x}" y="100%" width="4" height="11" transform="translate(-2 -7)">${title}</rect>`
    : html`<g class="compaction">${title}<line x1="${x}" x2="${x}" y2="100%"/><circle cx="${x}" r="4"/></g>`;
}

/** Round figures from 0 up to `highest`. */
function gridOf(highest: number): number[] {
  const unit = 10 ** Math.floor(Math.log10(highest / 5));
  const step = unit * ([1, 2, 5].find((times) => highest / (unit * times) <= 6) ?? 10);
  return Array.from({ length: Math.floor(highest / step) + 1 }, (_, index) => index * step);
}
