import { withdrawnBy } from "../../context/progress.js";
import type { Session, UserMessage } from "../../index.js";
import { isFinalAnswer } from "../../transcript/message.js";
import { retractionOf } from "../../transcript/own-entries.js";
import { entriesBack } from "../shared/entries-back.js";

export interface InputMessage {
  id: string;
  message: UserMessage;
}

/** What a run is to answer, and so what its input guardrails judge: the latest user messages in a row, oldest first. */
export async function inputOf(session: Session): Promise<InputMessage[]> {
  const input: InputMessage[] = [];
  const retracted = new Set<string>();
  const withdrawn = new Set<string | undefined>();
  for await (const entry of entriesBack(session)) {
    for (const id of retractionOf(entry)?.ids ?? []) retracted.add(id);
    withdrawn.add(withdrawnBy(entry));
    if (entry.type !== "message" || withdrawn.has(entry.id)) continue;
    const { id, message } = entry;
    if (message.role === "assistant" && (input.length > 0 || isFinalAnswer(message))) break;
    if (message.role === "user" && !retracted.has(id)) input.unshift({ id, message });
  }
  return input;
}
