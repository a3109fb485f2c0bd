import { isSameJson } from "../../shared/json.js";
import { type Media, mediaOf } from "../../transcript/media.js";
import { type Block, blocksOf, isReasoning, type ModelMessage, wasInterrupted } from "../../transcript/message.js";
import { isReminder, stopCauseOf } from "../../transcript/own-entries.js";
import type { Edit } from "../edit.js";
import { type LeaveOut, type Part, withoutPart } from "../leave-out.js";
import { openRequestOf } from "../open-request.js";
import type { View } from "../view.js";

/** Something that a request could go without. */
export interface Suspect {
  part: Part;
  /** The entries that hold it. Reasoning and extras go from all answers at once, since each depends on the others. */
  ids: string[];
  /** No request that was answered has contained it. */
  isNew?: boolean;
  /** It is the text of the request that is being worked on. */
  isAsked?: boolean;
  media?: Media & { block: Block; which: number };
}

export const REFUSED = "refused";
export const TEXT_LEFT_OUT = "[Content left out, because the model's provider refused it]";
/** What a summary says if it was written without such text. */
export const SUMMARY_GAP = "Some content is left out of this summary, because a model's provider refused it.";
const MEDIA_LEFT_OUT = "[Image or file left out, because the model's provider refused it]";

export interface Shown {
  id: string;
  message: ModelMessage;
  isNew?: boolean;
  /** Threadkeep wrote it. */
  isOwn?: boolean;
}

/** The messages of a view that have content, the summary first. */
export function shownIn({ items, summary, compaction }: View): Shown[] {
  const answered = items.findLast(({ stored }) => stored.role === "assistant" && !wasInterrupted(stored));
  const shown = items.map(({ entry, index, message }) => ({
    id: entry.id,
    message,
    isNew: index > (answered?.follows ?? -1),
    isOwn: isReminder(entry) || stopCauseOf(entry) !== undefined,
  }));
  const first = summary && compaction ? [{ id: compaction.id, message: summary }] : [];
  return [...first, ...shown.filter(({ message }) => message.content.length > 0)];
}

/** Newest first. */
export function suspectsIn(view: View): Suspect[] {
  const shown = shownIn(view).reverse();
  const open = openRequestOf(view);
  const asked = typeof open === "string" ? view.compaction?.id : open?.entry.id;
  const wouldChange = (message: ModelMessage, part: Part): boolean =>
    !isSameJson(withoutPart(message, { op: "leaveOut", id: "", part, text: TEXT_LEFT_OUT }), message);

  const media = shown.flatMap(({ id, message, isNew }) =>
    blocksOf(message)
      .flatMap((block) => {
        const found = mediaOf(block);
        return found ? { ...found, block } : [];
      })
      .map((found, which): Suspect => ({ part: "media", ids: [id], isNew, media: { ...found, which } })),
  );
  const state = (["reasoning", "extras"] as const).flatMap((part) => {
    const ids = shown.filter(({ message }) => wouldChange(message, part)).map(({ id }) => id);
    return ids.length > 0 ? { part, ids } : [];
  });
  const texts = shown
    .filter(({ message, isOwn }) => !isOwn && hasWords(message) && wouldChange(message, "text"))
    .map(({ id, isNew }): Suspect => ({ part: "text", ids: [id], isNew, isAsked: id === asked }));
  const pins: Suspect[] =
    view.compaction && view.pins.carried.length > 0 ? [{ part: "pins", ids: [view.compaction.id] }] : [];
  return [...media, ...state, ...texts, ...pins];
}

const hasWords = (message: ModelMessage): boolean =>
  blocksOf(message).some((block) => !mediaOf(block) && !isReasoning(block));

/** Nothing tells a broken file from one that this model cannot take, so the edit is always for the one model. */
export function editWithout(suspects: readonly Suspect[], model: string): Edit {
  const changes = new Map<string, LeaveOut>();
  for (const { part, ids, media } of suspects) {
    for (const id of ids) {
      const text = media ? MEDIA_LEFT_OUT : TEXT_LEFT_OUT;
      const change = changes.get(`${part} ${id}`) ?? { op: "leaveOut", id, part, text, ...(media && { which: [] }) };
      if (media) change.which?.push(media.which);
      changes.set(`${part} ${id}`, change);
    }
  }
  return { reason: REFUSED, model, changes: [...changes.values()] };
}
