import * as z from "zod";
import type { Session } from "../../index.js";
import { watchOf } from "../../shared/turn-watch.js";
import { entriesBack } from "../shared/entries-back.js";
import type { Judged } from "./run.js";
import { recentAnswers, retractLatest } from "./run-end.js";

/** The `customType` of the entry that says what the hooks were judging when the graph paused. */
const HOOKS_PAUSED = "threadkeep-hooks-paused";

const pauseSchema = z.object({
  judging: z.enum(["input", "answer", "results"]),
  ids: z.array(z.string()),
  isWithdrawn: z.boolean(),
});

/** The resumed run may end in another hook before any of ours has run, and in another process. */
export async function notePause(session: Session, { judging, input }: Judged): Promise<void> {
  // An error on resuming an approval is a bad decision, which leaves the request open.
  if ((await session.status()).pendingCalls.some((call) => call.awaitingApproval)) return;
  const isWithdrawn = judging === "answer" && (await withdrawAnswer(session));
  const data = { judging, ids: input?.stored.map(({ id }) => id) ?? [], isWithdrawn };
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
