import type { AssistantMessage, Session, UserMessage } from "../../index.js";
import { messagesBack } from "./entries-back.js";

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
  for await (const { entry, isRetracted } of messagesBack(session)) {
    const { id, message } = entry;
    if (message.role === "assistant" && !isNotice?.(message)) break;
    if (message.role === "user" && !isRetracted)
      unseen.push({
        id,
        message,
        wasReceived: entry.threadkeep?.received === true,
        wasOverheard: entry.threadkeep?.noReply === true,
      });
  }
  return unseen.reverse();
}
