import { setImmediate } from "node:timers/promises";
import type { CompactionPlan } from "../../compaction/plan.js";
import type { Survey } from "../../context/survey.js";
import { messageOf } from "../../shared/error.js";
import type { Workbench } from "../request/workbench.js";
import type { Runtime } from "../runtime.js";
import { outsideAccess } from "../state/access.js";
import { compact } from "./compact.js";

/** The built-in extractive summariser keeps nobody waiting, so on its own it runs in line. */
export function worksInBackground({ config, llm, events, memoryFlush }: Runtime): boolean {
  const canBeSlow =
    llm !== "offline" || config.compaction.provider !== undefined || events.hooks.size > 0 || Boolean(memoryFlush);
  return config.compaction.background && canBeSlow;
}

/**
 * Starts work that outlives the call and its turn, unless the conversation has some under way. It takes the lock only
 * to write. `close` waits for it, and a reset, branch or deletion aborts it.
 */
export function inBackground(bench: Workbench, work: (bench: Workbench) => Promise<unknown>): void {
  const { conversations, logger } = bench.runtime;
  const { conversation, giveBack } = conversations.lend(bench.access.key);
  const { compaction, key } = conversation;
  if (compaction.background) {
    giveBack();
    return;
  }
  const controller = new AbortController();
  const { signal } = controller;
  const access = { ...outsideAccess(conversation), notices: compaction.notices };
  // The reply that set this off goes out first.
  const done = setImmediate(undefined, { signal })
    .then(() => work({ ...bench, access, signal, refusal: undefined }))
    .catch((error) => signal.aborted || logger.warn?.(`Background compaction failed for ${key}: ${messageOf(error)}`))
    .finally(() => {
      compaction.background = undefined;
      giveBack();
    });
  compaction.background = { controller, done };
}

/** A compaction that saves money rather than room. */
export async function compactEarly(
  bench: Workbench,
  plan: (survey: Survey) => CompactionPlan | undefined,
): Promise<void> {
  if (!bench.runtime.config.compaction.enabled) return;
  const work = (on: Workbench): Promise<unknown> => compact(on, { trigger: "economy", plan });
  if (worksInBackground(bench.runtime)) inBackground(bench, work);
  else await work(bench);
}
