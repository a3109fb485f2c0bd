import { UNCALIBRATED } from "../../budget/calibration.js";
import { isProvisional } from "../../compaction/carried.js";
import type { Notes } from "../../compaction/compose.js";
import { extractiveSummary } from "../../compaction/extractive.js";
import type { CompactionPlan } from "../../compaction/plan.js";
import { type SummaryJob, summariseInStages } from "../../compaction/stages.js";
import { buildView } from "../../context/view.js";
import type { Workbench } from "../request/workbench.js";
import type { Conversation } from "../state/conversation.js";

/**
 * The summariser's notes on all that the plan removes, and on whatever a provisional summary stands for.
 * If only the latter fails, `onFailure` is told and the notes stay provisional.
 */
export async function writeNotes(
  bench: Workbench,
  conversation: Conversation,
  plan: CompactionPlan,
  job: SummaryJob,
  onFailure: (error: unknown) => void,
): Promise<Notes> {
  const summarise = (work: SummaryJob): Promise<string> => summariseWith(bench, conversation, plan, work);
  // The new messages go first: a summariser that is still down then fails before the older span has been read.
  const text = await summarise(job);
  if (!plan.survey.view.carried.provisional) return { text, provisional: false };
  try {
    return { text: await summarise({ ...job, ...(await originalsOf(conversation, plan)) }), provisional: false };
  } catch (error) {
    job.signal?.throwIfAborted();
    onFailure(error);
    return { text, provisional: true };
  }
}

export function extractNotes({ runtime }: Workbench, job: SummaryJob): string {
  return extractiveSummary({ ...job, count: runtime.sizer.text });
}

async function summariseWith(
  bench: Workbench,
  conversation: Conversation,
  { survey }: CompactionPlan,
  job: SummaryJob,
): Promise<string> {
  const { llm, models, config, sizer } = bench.runtime;
  if (llm === "offline") return extractNotes(bench, job);
  const model = models.find(config.compaction.model ?? bench.model, bench.model);
  return summariseInStages(job, {
    llm,
    model: { ...model, contextWindow: models.budgetOf(model).window },
    calibration: model.id === bench.model.id ? survey.calibration : (models.calibrations.get(model.id) ?? UNCALIBRATED),
    count: sizer.text,
    refusalIn: bench.runtime.refusalIn,
    timeoutMs: config.compaction.timeoutSeconds * 1000,
    finished: conversation.compaction.finished,
  });
}

/** The last good summary, and the stored messages from there to the plan's cut. */
async function originalsOf(
  { log }: Conversation,
  { survey, removed }: CompactionPlan,
): Promise<Pick<SummaryJob, "messages" | "previousSummary">> {
  const { entries = [] } = (await log?.reader.branch((boundary) => !isProvisional(boundary))) ?? {};
  const firstLive = entries.findIndex(({ id }) => id === survey.view.branch[0]?.id);
  if (firstLive < 0) throw new Error("The conversation changed while it was being summarised.");
  const { carried } = buildView(entries.filter((entry) => entry.type === "compaction" && !isProvisional(entry)));
  const older = buildView(entries).items.filter(({ index }) => index < firstLive);
  return { messages: [...older, ...removed].map(({ stored }) => stored), previousSummary: carried.notes || undefined };
}
