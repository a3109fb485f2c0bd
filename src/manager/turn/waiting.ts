import { isUnfinished } from "../../context/progress.js";
import { Handle, unlessBusy } from "../../conversation/handle.js";
import { severalAtOnce } from "../../shared/concurrency.js";
import { pendingOf } from "../../store/pending.js";
import type { SessionEntry } from "../../store/session-entry.js";
import type { Runtime } from "../core/runtime.js";

const CHECKED_AT_ONCE = 8;

/** The keys, among these rows, that have something for a turn to do and that nobody is working on. */
export async function waitingKeys(
  runtime: Runtime,
  rows: ReadonlyArray<[key: string, row: SessionEntry]>,
  signal: AbortSignal | undefined,
): Promise<Set<string>> {
  const candidates = rows.filter(([, row]) => isWaiting(row, () => true));
  const check = async (handle: Handle): Promise<boolean> => {
    const conversation = await handle.current(signal);
    return isWaiting(conversation.row, () => conversation.log !== undefined && isUnfinished(conversation.log.view));
  };
  const verdicts = await severalAtOnce(candidates, CHECKED_AT_ONCE, ([key]) =>
    unlessBusy(Handle.use(runtime.conversations, key, { mode: "ifFree", signal }, check)),
  );
  return new Set(candidates.flatMap(([key], at) => (verdicts[at] ? key : [])));
}

/** The row says where to look. A branch or a retraction may have dealt with the input since, so the transcript decides. */
function isWaiting(row: SessionEntry | undefined, hasInput: () => boolean): boolean {
  const { openTurn, unanswered, inbox, unsent } = pendingOf(row);
  if (unsent.length > 0 || inbox.some(({ answer }) => answer)) return true;
  if (openTurn?.stop) return false;
  return openTurn?.send !== undefined || ((openTurn ?? unanswered) !== undefined && hasInput());
}
