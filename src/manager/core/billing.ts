import { cacheLifeFor } from "../../budget/model-defaults.js";
import { judgeSummary } from "../../compaction/judge.js";
import { warn } from "../../conversation/environment.js";
import { storedUsage } from "../../conversation/stored-usage.js";
import { messageOf } from "../../shared/error.js";
import { copyJson } from "../../shared/json.js";
import { continuesSession } from "../../store/checkpoint.js";
import type { SessionEntry } from "../../store/session-entry.js";
import type { Entry } from "../../transcript/entry.js";
import { refuseForeignShape } from "../../transcript/foreign-shapes.js";
import type { Llm } from "../../transcript/llm.js";
import { type AssistantMessage, blocksOf } from "../../transcript/message.js";
import type { UsageTotal } from "../../transcript/usage.js";
import { addUp, type Charge, chargeFor, chargeIn, isBilled, totalOf, totalsIn } from "../../transcript/usage.js";
import type { Runtime } from "./runtime.js";
import type { Task } from "./task.js";

// A stored answer is its own record of what it cost. Every other call is added to the row, which needs no lock and
// leaves the history as it is, so that a call can be noted whenever it ends.

/** The session that a call is made for, as it was when the call began. */
export interface Payer {
  runtime: Runtime;
  key: string;
  row: SessionEntry | undefined;
}

export function payerOf({ runtime, handle }: Task): Payer {
  return { runtime, key: handle.key, row: handle.conversation.row };
}

export async function usageOf({ runtime, handle, signal }: Task): Promise<UsageTotal[]> {
  const answers = await storedUsage(await handle.current(signal), signal);
  return addUp([...answers, ...totalsIn((await runtime.storage.getRow(handle.key))?.unstoredUsage)]);
}

/** Tells the listeners of the answers among entries that have just been stored. */
export function announceStored({ events }: Runtime, key: string, entries: readonly Entry[]): void {
  if (!events.isHeard("usage")) return;
  for (const entry of entries) {
    const charge = chargeIn(entry);
    if (charge) events.emit("usage", { key, ...copyJson(charge) });
  }
}

/** Notes a call whose answer is not in the transcript. It never throws, and `close` waits for it. */
export function noteCharge(payer: Payer, charge: Charge, discarded: boolean): Promise<boolean> {
  const { runtime, key } = payer;
  const announce = (): void => runtime.events.emit("usage", { key, ...charge, ...(discarded && { discarded }) });
  return addToRow(payer, totalOf(charge), announce);
}

/** Takes a noted call off the row, since its answer has been stored after all. */
export async function withdrawCharge(payer: Payer, charge: Charge): Promise<void> {
  const total = totalOf(charge);
  for (const name of ["calls", "input", "output", "cacheRead", "cacheWrite"] as const) total[name] *= -1;
  if (total.cost) total.cost *= -1;
  await addToRow(payer, total);
}

/** Tells whether the row could be written. */
function addToRow({ runtime, key, row: began }: Payer, total: UsageTotal, then?: () => void): Promise<boolean> {
  const { storage, conversations, logger } = runtime;
  const add = (row: SessionEntry | undefined): SessionEntry | undefined => {
    if (!row || !isSameSession(began, row)) return row;
    return { ...row, unstoredUsage: addUp([...totalsIn(row.unstoredUsage), total]).filter(({ calls }) => calls > 0) };
  };
  return new Promise((resolve) =>
    conversations.runAside(key, async () => {
      let isWritten = false;
      try {
        await storage.updateRow(key, add, { durable: true });
        isWritten = true;
      } catch (error) {
        warn(logger, `The usage of a call for ${key} could not be stored: ${messageOf(error)}`);
      }
      then?.();
      resolve(isWritten);
    }),
  );
}

/** Going back to a checkpoint gives a session another id and a copied file, but only a reset gives it another start. */
function isSameSession(began: SessionEntry | undefined, row: SessionEntry): boolean {
  if (!began || continuesSession(row, began.sessionId)) return true;
  return row.sessionFile !== undefined && row.sessionStartedAt === began.sessionStartedAt;
}

/** The manager's own `Llm` for a task: its requests name the session, and its answers go on the session's bill. */
export function billedLlm(task: Task): Llm | "offline" {
  const { llm, config, models } = task.runtime;
  if (llm === "offline") return llm;
  const { model: own } = task;
  const payer = payerOf(task);
  return async (request) => {
    const { model, purpose, signal } = request;
    const cacheLife = cacheLifeFor(config, model === own.id ? own : models.find(model, own));
    const answer = await llm({ ...request, key: payer.key, cacheLife });
    const charge = chargeFor({ model, purpose }, answer);
    const hasFailed = !answer || answer.stopReason === "error" || answer.stopReason === "aborted";
    if (isBilled(charge) || !hasFailed)
      await noteCharge(payer, charge, signal.aborted || (purpose === "summary" && isNoSummary(answer)));
    refuseForeignShape(answer);
    return answer;
  };
}

function isNoSummary(answer: AssistantMessage): boolean {
  try {
    refuseForeignShape(answer);
    return judgeSummary({ ...answer, content: blocksOf(answer) }).fault !== undefined;
  } catch {
    return true;
  }
}
