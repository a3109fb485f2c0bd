import { UNCALIBRATED } from "../../budget/calibration.js";
import type { ModelSpec } from "../../budget/model.js";
import { isTransientError } from "../../budget/provider-error.js";
import type { Notes } from "../../compaction/compose.js";
import { extractiveSummary } from "../../compaction/extractive.js";
import { hostInstructions, promptInstructions } from "../../compaction/instructions.js";
import { judgeSummary } from "../../compaction/judge.js";
import { auditSummary, hasRoomForSections } from "../../compaction/safeguard.js";
import { type Span, type SummaryJob, summariseInStages } from "../../compaction/stages.js";
import { SUMMARY_GAP } from "../../context/refused/suspects.js";
import type { Survey } from "../../context/survey.js";
import { isAbortOrTimeout, withSignal } from "../../shared/abort.js";
import { messageOf } from "../../shared/error.js";
import { copyJson } from "../../shared/json.js";
import type { Llm } from "../../transcript/llm.js";
import { billedLlm } from "../core/billing.js";
import type { Task } from "../core/task.js";
import { type CachedPrefix, summariseFromCache } from "./cached-summary.js";
import { pastRefusedLines } from "./refused-lines.js";

export interface NoteTaking {
  task: Task;
  survey: Survey;
  /** In the counter's tokens. */
  maxTokens: number;
  /** Of a manual compaction. */
  focus: string | undefined;
  /** Summaries of chunks, kept between attempts. */
  finished: Map<string, string>;
  /** Set when the span is the beginning of a conversation that the provider has cached. */
  cached?: CachedPrefix;
}

/** Notes on a span, from the configured plugin or else from the built-in summariser. */
export async function summarise(span: Span, taking: NoteTaking): Promise<Notes> {
  const fromPlugin = await askPlugin(span, taking);
  if (fromPlugin) return { text: fromPlugin, provisional: false, fromHook: true };
  const llm = billedLlm(taking.task);
  return { text: llm === "offline" ? extract(span, taking) : await askModels(llm, span, taking), provisional: false };
}

export function extract(span: Span, { task, maxTokens }: NoteTaking): string {
  return extractiveSummary({ ...span, maxTokens, count: task.runtime.sizer.text });
}

async function askPlugin(span: Span, { task, focus }: NoteTaking): Promise<string | undefined> {
  const {
    config: { compaction },
    providers,
    logger,
  } = task.runtime;
  const { provider: id, identifierPolicy, identifierInstructions, timeoutSeconds } = compaction;
  if (id === undefined) return undefined;
  try {
    const provider = providers.get(id);
    if (!provider) throw new Error("it is not registered");
    const params = {
      ...copyJson(span),
      key: task.handle.key,
      customInstructions: hostInstructions(compaction, focus),
      summarizationInstructions: {
        identifierPolicy,
        ...(identifierInstructions !== undefined && { identifierInstructions }),
      },
    };
    const text = await withSignal(
      [task.signal],
      async (signal) => provider.summarize({ ...params, signal }),
      timeoutSeconds * 1000,
    );
    if (typeof text !== "string") throw new Error("it returned no text");
    const judged = judgeSummary(text);
    if (judged.fault) throw new Error(`its summary ${judged.fault}`);
    return judged.text;
  } catch (error) {
    task.signal?.throwIfAborted();
    if (isAbortOrTimeout(error)) throw error;
    logger.warn?.(`The compaction provider "${id}" failed, so the built-in summariser takes over: ${messageOf(error)}`);
    return undefined;
  }
}

/** A configured model is exact. The session's own gives way to its fallbacks, for this attempt only. */
async function askModels(llm: Llm, span: Span, taking: NoteTaking): Promise<string> {
  const { runtime, model: own, signal } = taking.task;
  const { model: exact } = runtime.config.compaction;
  let failure: unknown;
  for (const name of exact === undefined ? [own, ...(own.fallbacks ?? [])] : [exact]) {
    try {
      return await askModel(llm, runtime.models.find(name, own), span, taking);
    } catch (error) {
      if (signal?.aborted || !isTransientError(error)) throw error;
      failure = error;
    }
  }
  throw failure;
}

async function askModel(llm: Llm, model: ModelSpec, span: Span, taking: NoteTaking): Promise<string> {
  const { task, survey, maxTokens, focus, finished } = taking;
  const {
    models,
    sizer,
    refusalIn,
    logger,
    config: { compaction, session },
  } = task.runtime;
  const isSafeguarded = compaction.mode === "safeguard";
  const retries = isSafeguarded && compaction.qualityGuard.enabled ? compaction.qualityGuard.maxRetries : 0;
  const job: SummaryJob = {
    ...span,
    maxTokens,
    instructions: promptInstructions(compaction, focus, maxTokens),
    needsHeadings: isSafeguarded && hasRoomForSections(maxTokens),
    headingRetries: retries,
    timeZone: session.reset?.timeZone,
    signal: task.signal,
  };
  let hasGap = false;
  // It goes first, since notes that are too long lose their end.
  const withGap = (notes: string): string => (hasGap ? `${SUMMARY_GAP}\n\n${notes}` : notes);
  const summariser = {
    llm: pastRefusedLines(task, llm, () => {
      hasGap = true;
    }),
    model: { ...model, contextWindow: models.budgetOf(model).window },
    calibration: model.id === task.model.id ? survey.calibration : UNCALIBRATED,
    count: sizer.text,
    refusalIn,
    timeoutMs: compaction.timeoutSeconds * 1000,
    finished,
  };
  let cached = model.id === task.model.id ? taking.cached : undefined;
  const write = async (work: SummaryJob): Promise<string> => {
    const text = cached && (await summariseFromCache(task, llm, cached, work));
    if (text === undefined) cached = undefined;
    return text ?? summariseInStages(work, summariser);
  };
  let best = await write(job);
  if (!isSafeguarded || !compaction.qualityGuard.enabled) return withGap(best);

  let faults = auditSummary(best, maxTokens, sizer.text);
  for (let retry = 1; faults.length > 0 && retry <= retries; retry++) {
    const feedback = `Attempt ${retry} ${faults.join(" and ")}.`;
    // A flawed summary still covers the history, so a retry that fails is no reason to throw it away.
    const text = await write({ ...job, feedback, headingRetries: 0 }).catch(() => task.signal?.throwIfAborted());
    if (text === undefined) break;
    const found = auditSummary(text, maxTokens, sizer.text);
    if (found.join().length <= faults.join().length) [best, faults] = [text, found];
  }
  if (faults.length > 0)
    logger.warn?.(`The summary for ${task.handle.key} ${faults.join(" and ")}, and is used as it is.`);
  return withGap(best);
}
