import { essentialsOf, type Survey } from "../../context/survey.js";
import { messageOf, ThreadkeepError } from "../../shared/error.js";
import type { Task } from "../core/task.js";

/** Names the part of a request that is too large. */
export function cannotFit({ runtime, frame: given }: Task, survey: Survey): ThreadkeepError {
  const { budget, model, calibration, tokens, view, sizer } = survey;
  const { frame, pins, request, total } = essentialsOf(survey);
  const room = `${model.id} has room for ${budget.limit} (a window of ${budget.window}, less room for the answer)`;
  const scaled = (counted = 0): number => Math.ceil(counted * calibration.whole);
  const parts = `system prompt (${scaled(given?.counts().system)}), tools (${scaled(given?.counts().tools)}) and pins (${pins})`;
  const { enabled } = runtime.config.compaction;
  // By now compaction has made the summary as small as it can be, so a message that leaves it no room is at fault.
  const summary = enabled && view.summary ? scaled(sizer.text(view.carried.body)) : 0;
  if (total + summary <= budget.limit) {
    const advice = `${enabled ? "Try again" : "Set compaction.enabled"}, or use /compact or /new.`;
    return new ThreadkeepError("CONTEXT_OVERFLOW", `The history takes about ${tokens} tokens, but ${room}. ${advice}`);
  }
  if (frame + pins > Math.min(budget.limit, request * 10)) {
    const advice = "Shorten them, or use a model with a larger window.";
    return new ThreadkeepError(
      "CONTEXT_OVERFLOW",
      `The ${parts} take about ${frame + pins} tokens, and ${room}. ${advice}`,
    );
  }
  return new ThreadkeepError(
    "MESSAGE_TOO_LARGE",
    `The user's message takes about ${request} tokens beside the ${parts}, but ${room}. Send a shorter message.`,
  );
}

export function stillRefused(recoveries: number, cause: unknown): ThreadkeepError {
  return new ThreadkeepError(
    "CONTEXT_OVERFLOW",
    `The provider still refuses the request as too large after ${recoveries} recoveries. The session is intact: ` +
      `try again, or use /compact or /new. The provider said: ${messageOf(cause)}`,
    { cause },
  );
}
