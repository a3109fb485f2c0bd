import type { Change, Edit } from "../context/edit.js";
import type { Tool } from "../transcript/llm.js";
import { offers, RECALL_TOOL } from "./note.js";
import { shortId } from "./original.js";

/** The edit with placeholders that say how to recall, if the model has the tool. Applying it twice changes nothing. */
export function withRecallHints(edit: Edit, tools: readonly Tool[] | undefined): Edit {
  if (!offers(tools, RECALL_TOOL)) return edit;
  const mustFit = edit.reason.startsWith("shorten");
  return { ...edit, changes: edit.changes.map((change) => hinted(change, mustFit)) };
}

function hinted(change: Change, mustFit: boolean): Change {
  const hint = `[Original: ${RECALL_TOOL} id ${shortId(change.id)}]`;
  if (change.op === "clear" || change.op === "clearArguments")
    return change.text.includes(hint) ? change : { ...change, text: `${change.text} ${hint}` };
  if (change.op !== "shorten" || change.gap.includes(hint)) return change;
  // A cut that was measured to fit pays for the hint with kept text, which may take far fewer tokens a character.
  const head = change.head - (mustFit ? hint.length * 3 : 0);
  return head < 0 ? change : { ...change, head, gap: `${change.gap}${hint}\n` };
}
