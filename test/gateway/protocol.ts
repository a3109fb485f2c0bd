import type { Route } from "threadkeep";
import type { Incoming } from "../../examples/gateway/channel.js";

/** What one life of the gateway is given. */
export interface Orders {
  dir: string;
  life: number;
  /** What the channel has to deliver, each after a pause. */
  posts: Array<Incoming & { pauseMs: number }>;
  heartbeatChats: Route[];
  /** This life is not killed. It ends when there is nothing left to do. */
  isLast: boolean;
}

/** What it prints as it works. `name` is a message's id, or else unique to one model call or one run of a tool. */
export type Report =
  | { type: "stored" | "duplicate" | "acknowledged"; name: string }
  | { type: "asking"; name: string; saw: string[]; chats: string[]; isHeartbeat: boolean }
  | { type: "toolStarted"; name: string; job: string }
  | { type: "modelDone" | "answerStored" | "toolDone" | "resultStored"; name: string }
  | { type: "sent"; to: string | undefined; text: string }
  | { type: "tick" };

export const chatOf = ({ group, peer }: Route) => String(group ?? peer);

/** Every message, tool result and answer names its chat like this, so text that strays is seen. */
export const tag = (chat: string) => `<${chat}>`;
export const chatsIn = (text: string) => [...new Set(text.match(/(?<=<)[\w-]+(?=>)/g))];
export const messagesIn = (text: string): string[] => text.match(/\bmessage-\d+/g) ?? [];
export const callIn = (text: string) => /\bcall-\d+-\d+/.exec(text)?.[0];
export const runIn = (text: string) => /\brun-\d+-\d+/.exec(text)?.[0];
