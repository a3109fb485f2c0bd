import { judgeReply, type SilenceOptions } from "../../context/silence.js";
import { sendPolicyFor } from "../../routing/send-policy.js";
import type { UnsentAnswer } from "../../store/pending.js";
import type { SessionEntry } from "../../store/session-entry.js";
import { textOf, wasCutShort } from "../../transcript/message.js";
import type { Task } from "../core/task.js";
import type { TurnResult } from "../core/turn-types.js";
import type { Inbound, Outcome } from "./admit.js";
import { replyFields } from "./admit.js";
import type { TurnTally } from "./turn-tally.js";

export function resultOf(
  { runtime, handle: { key, conversation } }: Task,
  {
    inbound,
    outcome,
    tally,
    silence,
  }: { inbound: Inbound; outcome?: Outcome; tally: TurnTally; silence?: SilenceOptions },
  row: SessionEntry | undefined,
): TurnResult {
  const fields = replyFields(inbound, row);
  const route = fields.deliveryContext;
  const isAllowed = sendPolicyFor(runtime.config.session.sendPolicy, key, fields) === "allow";
  const item = tally.lastAnswer && conversation.log?.view.all.findLast(({ entry }) => entry.id === tally.lastAnswerId);
  const answer = item?.isRetracted ? undefined : tally.lastAnswer;
  const { kind, text } = outcome ?? judgeReply(answer ? textOf(answer) : "", silence);
  return {
    kind,
    text,
    deliver: (kind === "reply" || kind === "command") && isAllowed,
    sessionId: row?.sessionId ?? "",
    key,
    entryIds: [...tally.entryIds],
    ...(route && { route: { ...route } }),
    ...(answer && wasCutShort(answer) && { cutShort: true }),
  };
}

/** What the row keeps of a result until it has been sent, if it is to be. */
export function unsentOf(result: TurnResult, { lastAnswerId: id }: TurnTally): UnsentAnswer | undefined {
  const { deliver, text, sessionId, route, entryIds, cutShort } = result;
  return deliver && id ? { id, kind: "reply", text, sessionId, route, entryIds, cutShort } : undefined;
}
