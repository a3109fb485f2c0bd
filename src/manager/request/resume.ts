import type { AssistantMessage } from "../../transcript/message.js";
import { continued } from "../../transcript/paused-answer.js";
import { isResumable } from "../../transcript/server-blocks.js";

const MOST_RESUMES = 10;

/** Makes calls until the provider has finished its answer, and gives all its parts as one. Each is stored as it comes. */
export async function wholeAnswer(call: () => Promise<AssistantMessage>): Promise<AssistantMessage> {
  let part = await call();
  let whole = part;
  for (let resumes = 0; resumes < MOST_RESUMES && isResumable(part); resumes++) {
    part = await call();
    whole = continued(whole, part);
  }
  return whole;
}
