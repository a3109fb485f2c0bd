import type { Entry } from "../transcript/entry.js";
import { isSystemEvent, type Message, textOf } from "../transcript/message.js";
import { modelMessageOf } from "../transcript/model-message.js";
import { isReminder } from "../transcript/own-entries.js";
import { judgeReply, type SilenceOptions } from "./silence.js";

const FOR_USER: SilenceOptions = Object.freeze({});
const FOR_EVENT: SilenceOptions = Object.freeze({ background: true });
const FOR_HEARTBEAT: SilenceOptions = Object.freeze({ background: true, heartbeat: true });

/** How the answer to a message is judged. */
export function silenceFor(message: Message): SilenceOptions {
  if (message.role !== "user" || !isSystemEvent(message)) return FOR_USER;
  return message.provenance?.sourceTool === "heartbeat" ? FOR_HEARTBEAT : FOR_EVENT;
}

/** The same for an entry, if the next answer is to it. That is not so for what is overheard or comes from outside a turn. */
export function silenceAfter(entry: Entry): SilenceOptions | undefined {
  if (isReminder(entry)) return FOR_USER;
  if (entry.type !== "message" || entry.message.role !== "user") return undefined;
  const { interjected, received, noReply } = entry.threadkeep ?? {};
  if (interjected || (received && noReply)) return undefined;
  return !entry.threadkeep && isOpenClawPoll(entry) ? FOR_HEARTBEAT : silenceFor(entry.message);
}

/** OpenClaw stores this in place of a heartbeat's prompt, with no other sign of where it came from. */
function isOpenClawPoll(entry: Entry): boolean {
  const message = modelMessageOf(entry);
  return message !== null && textOf(message) === "[OpenClaw heartbeat poll]";
}

/** For a background turn, given its branch. An event that a summary has passed may have been a heartbeat. */
export function silenceOfEvent(branch: readonly Entry[]): SilenceOptions {
  const event = branch.findLast((entry) => silenceAfter(entry)?.background);
  return (event && silenceAfter(event)) ?? FOR_HEARTBEAT;
}

/** Those results of `silenceFor` under which a reply is silent. */
export function silentUnder(reply: string): SilenceOptions[] {
  const isSilent = (options: SilenceOptions): boolean => judgeReply(reply, options).kind === "silent";
  // A heartbeat has the widest rule, and most replies fail even that.
  return isSilent(FOR_HEARTBEAT) ? [FOR_USER, FOR_EVENT, FOR_HEARTBEAT].filter(isSilent) : [];
}
