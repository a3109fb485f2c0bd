import type { Suspicion } from "../../budget/provider-error-suspicion.js";
import { type Block, blocksOf, type ModelMessage } from "../../transcript/message.js";
import type { Shown, Suspect } from "./suspects.js";

/** A message as an API may have got it. A tool result is one block, with its own blocks inside. */
interface WireMessage {
  ids: string[];
  blocks: Array<Block | Block[]>;
}

type Joins = (earlier: ModelMessage, later: ModelMessage) => boolean;

/** An adapter sends each message apart, or joins a round's results, or joins all that lies between two answers. */
const JOININGS: Joins[] = [
  (earlier, later) => earlier.role === "toolResult" && later.role === "toolResult",
  (earlier, later) => earlier.role !== "assistant" && later.role !== "assistant",
  () => false,
];

/** What the error may mean, likeliest first. Its positions are those of the wire, so each is only a guess to try. */
export function pointedAt(
  { places, wording }: Suspicion,
  shown: readonly Shown[],
  suspects: readonly Suspect[],
): Suspect[][] {
  const quoted = suspects.filter(({ media }) =>
    [media?.url, media?.filename].some((name) => name && wording.includes(name)),
  );
  const layouts = JOININGS.map((joins) => wireOf(shown, joins));
  // Some APIs count the system prompt as a message.
  layouts.push([{ ids: [], blocks: [] }, ...(layouts.at(-1) ?? [])]);
  const exact = layouts.map((wire) => {
    const blocks = new Set(places.map((place) => blockAt(wire, place)));
    return suspects.filter(({ media }) => media && blocks.has(media.block));
  });
  const inMessage = (part: Suspect["part"]): Suspect[][] =>
    layouts.map((wire) => {
      const ids = new Set(places.flatMap(([at = -1]) => wire[at]?.ids ?? []));
      return suspects.filter((suspect) => suspect.part === part && suspect.ids.some((id) => ids.has(id)));
    });
  // Where a guess is one of several, the others would go with it, so those are left to the ordinary order.
  const alone = (["media", "reasoning", "text"] as const).flatMap(inMessage).filter(({ length }) => length === 1);
  return [quoted, ...exact, ...alone].filter(({ length }) => length > 0);
}

function wireOf(shown: readonly Shown[], joins: Joins): WireMessage[] {
  const wire: WireMessage[] = [];
  shown.forEach(({ id, message }, at) => {
    const earlier = shown[at - 1];
    if (!earlier || !joins(earlier.message, message)) wire.push({ ids: [], blocks: [] });
    wire.at(-1)?.ids.push(id);
    for (const block of message.role === "toolResult" ? [message.content] : blocksOf(message))
      wire.at(-1)?.blocks.push(block);
  });
  return wire;
}

function blockAt(wire: readonly WireMessage[], [message = -1, block = -1, inner = -1]: number[]): Block | undefined {
  const found = wire[message]?.blocks[block];
  return Array.isArray(found) ? found[inner] : found;
}
