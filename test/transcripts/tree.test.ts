import fc from "fast-check";
import { type Entry, liveBranch } from "threadkeep";
import { expect, it } from "vitest";
import { manager, say } from "../turns/support.js";
import { compaction, entry, folder, header, said, shown } from "./support.js";

const side = { appendMode: "side" };
const chain = [said("a", null), said("b", "a"), said("c", "b")];
const leaf = (targetId: string | null, fields = {}) => entry("leaf", "L", "c", { targetId, ...fields });

it.each<[string, unknown[], string[]]>([
  ["the last entry picks the branch", [...chain, said("d", "a")], ["a", "d"]],
  ["a leaf record moves the leaf", [...chain, leaf("a")], ["a"]],
  ["a null leaf empties the context", [...chain, leaf(null)], []],
  ["a leaf record with an unseen target is ignored", [...chain, leaf("x")], ["a", "b", "c"]],
  ["a leaf record as parent stands for its target", [...chain, leaf("a"), said("d", "L")], ["a", "d"]],
  ["a child of the cursor joins the leaf", [...chain, leaf("a", { appendParentId: "c" }), said("d", "c")], ["a", "d"]],
  [
    "side entries stay out",
    [...chain, said("s", "c", side), said("d", "s"), said("t", "d", side)],
    ["a", "b", "c", "d"],
  ],
  [
    "unknown types are links",
    [...chain, entry("new", "u", "c"), said("d", "u"), entry("new", "v", "a")],
    ["a", "b", "c", "d"],
  ],
  ["a cycle ends", [said("a", "b"), said("b", "a")], ["a", "b"]],
  [
    "a compaction keeps from its first kept entry",
    [...chain, compaction("C", "c", "b"), said("d", "C")],
    ["summary C", "b", "c", "d"],
  ],
  [
    "a kept range reaches past an older compaction",
    [...chain, compaction("C", "c", "c"), compaction("D", "C", "b")],
    ["summary D", "b", "c"],
  ],
  ["a hard checkpoint keeps nothing", [...chain, compaction("C", "c", "C")], ["summary C"]],
  ["a missing first kept entry keeps nothing", [...chain, compaction("C", "c", "x")], ["summary C"]],
  [
    "a first kept entry off the path keeps nothing",
    [...chain, said("d", "a"), compaction("C", "d", "b")],
    ["summary C"],
  ],
  [
    "a compaction off the path counts for nothing",
    [...chain, compaction("C", "c", "c"), said("d", "b")],
    ["a", "b", "d"],
  ],
  [
    "the first kept entry can be a model change",
    [...chain, entry("model_change", "m", "c"), said("d", "m"), compaction("C", "d", "m")],
    ["summary C", "d"],
  ],
  [
    "an unknown first kept entry gives way to its ancestor",
    [...chain, entry("new", "u", "c"), said("d", "u"), compaction("C", "d", "u")],
    ["summary C", "c", "d"],
  ],
  [
    "or else to its descendant",
    [entry("new", "u", null), said("a", "u"), compaction("C", "a", "u")],
    ["summary C", "a"],
  ],
  ["a reset entry starts afresh", [...chain, entry("reset", "r", "c"), said("d", "r")], ["d"]],
  ["a damaged line costs only itself", [said("a", null), '{"type":"mess', said("c", "b")], ["a", "c"]],
  [
    "also inside a kept range",
    [...chain, "???", said("e", "d"), compaction("C", "e", "b")],
    ["summary C", "b", "c", "e"],
  ],
])("%s", async (_name, entries, expected) => {
  const { dir, open } = folder([header(3), ...entries]);
  expect(await shown(open())).toEqual(expected);
  await manager({ dir }).turn("c", "question", say("answer"));
  expect(await shown(open())).toEqual([...expected, "question", "answer"]);
});

interface Node {
  type: string;
  id: string;
  parentId?: string | null;
  appendMode?: string;
  targetId?: string | null;
  appendParentId?: string | null;
  firstKeptEntryId?: string;
}

/** The format's rules, read forwards with the whole file in hand. */
function readForwards(nodes: Node[]) {
  const seen = new Map<string | null | undefined, { node: Node; parent: string | null }>();
  let leaf: string | null = null;
  let cursor: string | null = null;
  for (const node of nodes) {
    if (node.type === "leaf") {
      const { targetId = null, appendParentId = targetId } = node;
      if (targetId !== null && !seen.has(targetId)) continue;
      seen.set(node.id, { node, parent: targetId });
      [leaf, cursor] = [targetId, appendParentId];
      continue;
    }
    const joinsLeaf = node.parentId === undefined || (!node.appendMode && node.parentId === cursor);
    seen.set(node.id, { node, parent: joinsLeaf ? leaf : (node.parentId ?? null) });
    if (node.type !== "new" || node.parentId !== undefined) cursor = node.id;
    if (node.type !== "new" && !node.appendMode) leaf = node.id;
  }
  const isLink = ({ type }: Node) => type === "new" || type === "leaf";
  const path: Node[] = [];
  for (let at = seen.get(leaf); at; at = seen.get(at.parent)) if (!isLink(at.node)) path.unshift(at.node);
  const last = path.findLastIndex(({ type }) => type === "compaction");
  let kept = seen.get(path[last]?.firstKeptEntryId)?.node;
  const namesLink = kept && isLink(kept);
  while (kept && isLink(kept)) kept = seen.get(kept.type === "leaf" ? kept.targetId : kept.parentId)?.node;
  const from = kept ? path.indexOf(kept) : -1;
  return {
    leaf,
    cursor,
    keepsRootLink: namesLink && !kept,
    ids: path.slice(from < 0 ? Math.max(last, 0) : from).map(({ id }) => id),
  };
}

const step = fc.record({
  type: fc.constantFrom("message", "message", "message", "compaction", "new", "leaf"),
  parent: fc.constantFrom("cursor", "cursor", "cursor", "leaf", "any", "none"),
  odd: fc.integer({ min: 0, max: 4 }).map((n) => n === 4),
  first: fc.nat(1000),
  second: fc.nat(1000),
});

it("walking backwards finds the branch that reading forwards does, on random trees", () => {
  const property = fc.property(fc.array(step, { maxLength: 25, size: "max" }), (steps) => {
    const nodes: Node[] = [];
    for (const [index, { type, parent, odd, first, second }] of steps.entries()) {
      const id = `e${index}`;
      const earlier = (n: number) => nodes[n % (nodes.length + 1)]?.id ?? null;
      const { leaf, cursor } = readForwards(nodes);
      const parentId = { cursor, leaf, any: earlier(first), none: undefined }[parent];
      if (type === "leaf")
        nodes.push({ type, id, parentId, targetId: earlier(first), ...(odd && { appendParentId: earlier(second) }) });
      else nodes.push({ type, id, parentId, firstKeptEntryId: earlier(second) ?? id, ...(odd && side) });
    }
    const { ids, keepsRootLink } = readForwards(nodes);
    // Which descendant stands in for a link with no ancestor is not defined once the tree forks.
    fc.pre(!keepsRootLink);
    expect(liveBranch(nodes as Entry[]).map(({ id }) => id)).toEqual(ids);
  });
  fc.assert(property, { seed: 7, numRuns: 3000 });
});
