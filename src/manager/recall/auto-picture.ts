import { mediaTokensOf } from "../../budget/sizer.js";
import { hygieneRulesFor } from "../../context/hygiene/rules-for.js";
import { loadOf, mostImagesIn } from "../../context/media.js";
import { attachPicture, removalOf, type Shown } from "../../context/recalled.js";
import type { Survey } from "../../context/survey.js";
import type { Found } from "../../recall/found.js";
import { mediaOf } from "../../transcript/media.js";
import { type Block, blocksOf, type ModelMessage } from "../../transcript/message.js";
import type { RecallBlock } from "../../transcript/recall-entry.js";
import { recordEdit, type Task } from "../core/task.js";
import { recall } from "./look-up.js";

const pictureIn = (message: ModelMessage): Block | undefined =>
  blocksOf(message).find((block) => mediaOf(block)?.kind === "image");

/** The picture of a hit, if it has left the view and the model's limits allow it back. */
export function pictureOf(
  { id, key, message }: Found,
  { frame }: Task,
  { view, model }: Survey,
): RecallBlock["picture"] {
  const picture = message && key === undefined ? pictureIn(message) : undefined;
  if (!picture || view.withMedia.some((item) => item.entry.id === id && pictureIn(item.message))) return undefined;
  const { maxRequestBytes, maxImages } = hygieneRulesFor(model);
  const { bytes, images } = loadOf(view);
  const fits =
    images < mostImagesIn(view, model.id, maxImages) &&
    bytes + JSON.stringify(picture).length + (frame?.bytes ?? 0) < maxRequestBytes * 0.9;
  return fits ? { id, tokens: mediaTokensOf({ role: "user", content: [picture] }, model.id) } : undefined;
}

/** A block whose picture can no longer be read is taken out, so that no later request differs without an edit. */
export async function readPictures(task: Task, blocks: readonly Shown[]): Promise<void> {
  for (const shown of blocks) {
    const source = await recall(task, shown.block.picture?.id ?? "", {}).catch(() => task.signal?.throwIfAborted());
    const picture = source && pictureIn(source.message);
    if (picture) attachPicture(shown, picture);
    else await recordEdit(task, removalOf([shown]));
  }
}
