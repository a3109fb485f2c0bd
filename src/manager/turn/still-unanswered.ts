import { type Progress, progressOf } from "../../context/progress.js";
import type { View } from "../../context/view.js";
import type { Pending } from "../../store/pending.js";
import { isFinalAnswer } from "../../transcript/message.js";
import type { TurnTally } from "./turn-tally.js";

type Mark = Pending["unanswered"];

/** For a turn that has ended well: what becomes of the row's mark for input that waits. */
export function stillUnanswered(view: View, tally: TurnTally, isBackground: boolean): (mark: Mark) => Mark {
  // Most turns end in the answer to all that waited, which saves going through the context.
  const last = view.all.at(-1);
  const isAnswered = !isBackground && last?.entry.id === tally.lastAnswerId && last && isFinalAnswer(last.stored);
  const { user, event, isUnseen }: Partial<Progress> = isAnswered ? {} : progressOf(view);
  // A host that ends a turn short of a final answer, as for an approval, means it to rest. A heartbeat settles
  // nothing, and nor does a turn without an answer.
  const isKept = (user && (isUnseen || isBackground)) || ((user || event) && !tally.lastAnswer);
  return (mark) => (isKept ? mark : undefined) ?? (isUnseen ? {} : undefined);
}
