import { toSummarise } from "../../compaction/compose.js";
import type { CompactionPlan } from "../../compaction/plan.js";
import type { Span } from "../../compaction/stages.js";
import { isProvisional } from "../../context/carried.js";
import { buildView, type Item } from "../../context/view.js";
import type { Conversation } from "../../conversation/conversation.js";

function spanOf(items: readonly Item[], notes: string): Span {
  return { messages: toSummarise(items).map(({ stored }) => stored), ...(notes && { previousSummary: notes }) };
}

/** The present summary, and the messages that the plan removes. */
export function newSpanOf({ survey, removed }: CompactionPlan): Span {
  return spanOf(removed, survey.view.carried.notes);
}

/** The last summary that was not provisional, and the stored messages from there to the plan's cut. */
export async function originalsOf({ log }: Conversation, { survey, removed }: CompactionPlan): Promise<Span> {
  const { entries = [] } = (await log?.reader.branch({ stopsAt: (boundary) => !isProvisional(boundary) })) ?? {};
  const firstLive = entries.findIndex(({ id }) => id === survey.view.branch[0]?.id);
  if (firstLive < 0) throw new Error("The conversation changed while it was being summarised.");
  const { carried } = buildView(entries.filter((entry) => entry.type === "compaction" && !isProvisional(entry)));
  const older = buildView(entries).items.filter(({ index }) => index < firstLive);
  return spanOf([...older, ...removed], carried.notes);
}
