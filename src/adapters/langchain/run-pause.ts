import type { Session } from "../../index.js";
import * as z from "../../shared/schema.js";
import { watchOf } from "../../shared/turn-watch.js";
import { entriesBack } from "../shared/entries-back.js";
import type { UnseenMessage } from "../shared/unseen-messages.js";
import type { Judged } from "./run.js";
import { recentAnswers, retractLatest } from "./run-end.js";

/** The `customType` of the entry that says what the hooks were judging when the graph paused. */
const HOOKS_PAUSED = "threadkeep-hooks-paused";

/** The `customType` of the entry that names a message which a hook ahead of ours failed to judge. */
const UNCHECKED = "threadkeep-unchecked";

const pauseSchema = z.object({
  judging: z.enum(["input", "answer", "results"]),
  ids: z.array(z.string()),
  roundId: z.string().optional(),
  isWithdrawn: z.boolean(),
});

/** The resumed run may end in another hook before any of ours has run, and in another process. */
export async function notePause(session: Session, { judging, input, roundId }: Judged): Promise<void> {
  // An error on resuming an approval is a bad decision, which leaves the request open.
  if ((await session.status()).pendingCalls.some((call) => call.awaitingApproval)) return;
  const isWithdrawn = judging === "answer" && (await withdrawAnswer(session));
  const data = { judging, ids: input?.stored.map(({ id }) => id) ?? [], roundId, isWithdrawn };
  await session.append({ type: "custom", customType: HOOKS_PAUSED, data });
}

/** The turn would deliver a final answer that is still being judged. It is stored again when the run ends. */
async function withdrawAnswer(session: Session): Promise<boolean> {
  const watch = watchOf(session);
  const answers = await recentAnswers(session);
  const answer = answers.at(-1);
  if (!watch || !answer?.isCurrent || !answer.message.provisional) return false;
  await retractLatest(session, answers);
  await watch.reopen(answer.id);
  return true;
}

/** Whether a hook ahead of ours has yet to see one of these: it was received, or such a hook failed to judge it. */
export async function hasUnchecked(session: Session, stored: UnseenMessage[]): Promise<boolean> {
  if (stored.length === 0) return false;
  if (stored.some(({ wasReceived }) => wasReceived)) return true;
  for await (const entry of entriesBack(session)) {
    if (entry.id === stored[0]?.id) break;
    if (entry.type === "custom" && entry.customType === UNCHECKED && stored.some(({ id }) => id === entry.data))
      return true;
  }
  return false;
}

export async function noteUnchecked(session: Session, { input }: Judged): Promise<void> {
  for (const { id } of input?.stored ?? []) await session.append({ type: "custom", customType: UNCHECKED, data: id });
}

/** Nothing, if the conversation has moved on since the pause. */
export async function judgedAtPause(session: Session): Promise<Judged | undefined> {
  for await (const entry of entriesBack(session)) {
    if (entry.type === "message" && !entry.threadkeep?.received) break;
    if (entry.type !== "custom" || entry.customType !== HOOKS_PAUSED) continue;
    const { data } = pauseSchema.safeParse(entry.data);
    return data && { ...data, input: { stored: data.ids.map((id) => ({ id })) } };
  }
  return undefined;
}
