import { sumOf } from "../../shared/numbers.js";
import { counted, formatCount } from "../shared/output.js";
import { html, type Markup } from "./page-markup.js";
import type { TreeNode } from "./report.js";
import { entryCount, minuteOf } from "./wording.js";

interface Row {
  node: TreeNode;
  /** 0 on the active branch. */
  depth: number;
  /** It is the first of a branch or of a run of side entries. */
  forks: boolean;
}

const DEEPEST_INDENT = 4;

const isActive = ({ place }: TreeNode): boolean => place !== "branch" && place !== "side";

/** The transcript as turns that fold, each branch under the entry that it left from. */
export function tree(nodes: readonly TreeNode[]): Markup {
  const turns: Row[][] = [];
  for (const row of rowsOf(nodes)) {
    const turn = turns.at(-1);
    if (turn && !(row.depth === 0 && row.node.label === "user")) turn.push(row);
    else turns.push([row]);
  }
  const firstLive = turns.findIndex((turn) => turn.some(({ node }) => node.place === "context"));
  const earlier = turns.splice(0, Math.max(0, firstLive));
  return html`${
    earlier.length > 0 &&
    html`<details class="past"><summary><span class="text">${counted(earlier.length, "turn")} before the context</span>${badges(earlier.flat())}</summary>${earlier.map((turn) => fold(turn, false))}</details>`
  }${turns.map((turn, index) => fold(turn, index === turns.length - 1))}`;
}

function rowsOf(nodes: readonly TreeNode[]): Row[] {
  // Only an entry stored earlier can be a parent, so a cycle does no harm.
  const byId = new Map<string | undefined, TreeNode>();
  const children = new Map<TreeNode, TreeNode[]>();
  const roots: TreeNode[] = [];
  for (const node of nodes) {
    const parent = isActive(node) ? undefined : byId.get(node.parentId);
    ((parent && children.get(parent)) ?? roots).push(node);
    children.set(node, []);
    byId.set(node.id, node);
  }
  const rows: Row[] = [];
  const waiting = roots.map((node) => ({ node, depth: isActive(node) ? 0 : 1, forks: !isActive(node) })).reverse();
  for (let row = waiting.pop(); row; row = waiting.pop()) {
    rows.push(row);
    const { node: parent, depth } = row;
    children
      .get(parent)
      ?.toReversed()
      .forEach((node, fromLast) => {
        const forks = fromLast > 0 || node.place !== parent.place;
        waiting.push({ node, depth: depth + Number(forks), forks });
      });
  }
  return rows;
}

function fold(turn: Row[], isOpen: boolean): Markup {
  const first = turn[0]?.node;
  const tokens = sumOf(turn, ({ node }) => node.tokens ?? 0);
  const size = entryCount(turn.length) + (tokens > 0 ? ` · ${formatCount(tokens)} tokens` : "");
  return html`<details class="${tokens > 0 ? "context" : "earlier"}"${isOpen && html` open`}><summary><span class="text">${first?.excerpt || first?.label}</span>${badges(turn)}<span class="size">${size}</span></summary><ol>${turn.map(line)}</ol></details>\n`;
}

function badges(rows: readonly Row[]): Markup {
  const badge = (is: (row: Row) => boolean, name: string): Markup | false => {
    const { length } = rows.filter(is);
    return length > 0 && html`<span class="badge ${name}">${name}${length > 1 && ` ×${formatCount(length)}`}</span>`;
  };
  return html`${[
    badge(({ node }) => node.label === "compaction", "compaction"),
    badge(({ node }) => node.label === "edit", "edit"),
    badge(({ node, forks }) => forks && node.place === "branch", "branch"),
    badge(({ node }) => node.place === "side", "side entry"),
  ]}`;
}

function line({ node, depth, forks }: Row): Markup {
  const { id, time, place, label, excerpt, tokens, edited } = node;
  return html`<li class="${place} depth${Math.min(depth, DEEPEST_INDENT)}" title="${id} ${minuteOf(time)}"><b>${label}</b><span class="text">${
    forks && html`<span class="badge">${place === "side" ? "side entry" : "earlier branch"}</span> `
  }${edited && html`<span class="badge edit">edited</span> `}${excerpt}</span><span class="size">${tokens !== undefined && formatCount(tokens)}</span></li>\n`;
}
