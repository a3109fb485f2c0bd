import type { Survey } from "../context/survey.js";
import type { View } from "../context/view.js";
import { memoByIdentity } from "../shared/memo.js";
import * as z from "../shared/schema.js";
import { type Draft, type Entry, isBoundary } from "../transcript/entry.js";
import { retractionOf } from "../transcript/own-entries.js";
import type { Notes } from "./compose.js";
import { redactCredentials } from "./credentials.js";
import { safeCuts } from "./cut.js";
import { type CompactionPlan, planCompactionAt } from "./plan.js";

/** How long a summary took, by the clock and in the answers that were given meanwhile. */
export interface Pace {
  ms: number;
  steps: number;
}

/** Notes that were written ahead of need. They wait in the transcript, unseen by the model, for any manager to use. */
interface Stored {
  notes: Notes;
  /** The ids of the first and last entries that they cover. */
  from: string;
  through: string;
  took: Pace;
}

export interface Prepared {
  notes: Notes;
  /** How many of the view's items they cover. */
  cut: number;
}

const PREPARED = "threadkeep.prepared-summary";

const storedSchema: z.ZodType<Stored> = z.lazy(() =>
  z.object({
    notes: z.object({ text: z.string().min(1), provisional: z.boolean(), fromHook: z.boolean().optional() }),
    from: z.string(),
    through: z.string(),
    took: z.object({ ms: z.number(), steps: z.number() }),
  }),
);

export const isPrepared = (entry: Entry): boolean => entry.type === "custom" && entry.customType === PREPARED;

const storedIn = memoByIdentity((entry: Entry): Stored | null =>
  entry.type === "custom" ? (storedSchema.safeParse(entry.data).data ?? null) : null,
);

export function preparedDraft({ survey, removed }: CompactionPlan, notes: Notes, took: Pace): Draft {
  const { branch } = survey.view;
  const last = removed.reduce((most, { index }) => Math.max(most, index), 0);
  return {
    type: "custom",
    customType: PREPARED,
    data: {
      notes: { ...notes, text: redactCredentials(notes.text) },
      from: branch[0]?.id,
      through: branch[last]?.id,
      took,
    },
  };
}

/** After one of these, the history is not the one that was summarised. */
function changesHistory(entry: Entry): boolean {
  if (entry.type === "custom") return entry.customType === "threadkeep.branch" || retractionOf(entry) !== undefined;
  return isBoundary(entry) || entry.type === "branch_summary" || entry.type === "context_edit";
}

/** The notes that are waiting, if they still stand for the beginning of this view. */
export function preparedIn(view: View): Prepared | undefined {
  const { branch, items } = view;
  const latest = branch.findLast((entry) => isPrepared(entry) || changesHistory(entry));
  const stored = latest && isPrepared(latest) && storedIn(latest);
  if (!stored || stored.from !== branch[0]?.id) return undefined;
  const last = branch.findIndex(({ id }) => id === stored.through);
  const cut = items.findLastIndex(({ index }) => index <= last) + 1;
  const isWhole = cut > 0 && items.every(({ index }, at) => at >= cut || index <= last);
  return isWhole && safeCuts(view, false)[cut] ? { notes: stored.notes, cut } : undefined;
}

/** The compaction that the waiting notes are enough for. */
export function planPrepared(survey: Survey, target: number): CompactionPlan | undefined {
  const prepared = preparedIn(survey.view);
  return prepared && planCompactionAt(survey, prepared.cut, target);
}

/** Of the latest summary that was prepared. Its entry stays in the kept tail when it takes effect. */
export function lastPaceIn({ branch }: View): Pace | undefined {
  const entry = branch.findLast(isPrepared);
  return entry && storedIn(entry)?.took;
}
