import { wasInterrupted } from "../../transcript/message.js";
import { editOf } from "../edit.js";
import type { View } from "../view.js";

/** The ids of the unconfirmed omissions that no answered request has followed, but for the trial that made the last. */
export function unconfirmedIn({ branch, edits, all, model }: View): string[] {
  if (model === undefined) return [];
  const isTrialsAnswer = (index: number): boolean => {
    const before = branch[index - 1];
    return before !== undefined && editOf(before)?.unconfirmed === true;
  };
  const answers = all.filter(
    ({ entry, stored }) =>
      stored.role === "assistant" && entry.threadkeep?.request?.model === model && !wasInterrupted(stored),
  );
  const last = answers.at(-1)?.index ?? -1;
  const settled = isTrialsAnswer(last) ? last - 2 : last;
  return edits.flatMap((index) => {
    const entry = branch[index];
    const edit = entry && index > settled ? editOf(entry) : null;
    return entry && edit?.unconfirmed && edit.model === model ? entry.id : [];
  });
}
