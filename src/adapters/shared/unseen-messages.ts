import type { AssistantMessage, Session, UserMessage } from "../../index.js";
import { retractionOf } from "../../transcript/own-entries.js";
import { entriesBack } from "./entries-back.js";

export interface UnseenMessage {
  id: string;
  message: UserMessage;
  wasReceived: boolean;
  wasOverheard: boolean;
}

/** The user messages since the model last spoke, oldest first. `isNotice` tells answers that no model gave. */
export async function unseenMessages(
  session: Session,
  isNotice?: (answer: AssistantMessage) => boolean,
): Promise<UnseenMessage[]> {
  const unseen: UnseenMessage[] = [];
  const retracted = new Set<string>();
  for await (const entry of entriesBack(session)) {
    for (const id of retractionOf(entry)?.ids ?? []) retracted.add(id);
    if (entry.type !== "message") continue;
    const { id, message } = entry;
    if (message.role === "assistant" && !isNotice?.(message)) break;
    if (message.role === "user" && !retracted.has(id))
      unseen.push({
        id,
        message,
        wasReceived: entry.threadkeep?.received === true,
        wasOverheard: entry.threadkeep?.noReply === true,
      });
  }
  return unseen.reverse();
}
