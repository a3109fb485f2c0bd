import type { TokenCounter } from "../budget/counter.js";
import { defused } from "../transcript/marks.js";
import type { ModelMessage } from "../transcript/message.js";
import { speakerLabel } from "../transcript/speaker.js";
import { plainText } from "./chunks.js";
import { clipToTokens } from "./clip.js";
import { redactCredentials } from "./credentials.js";

/** Derived text as a summary may hold it: within its room, with no credential, and with nothing that passes for a mark. */
export function fitForSummary(text: string, maxTokens: number, count: TokenCounter): string {
  const safe = defused(redactCredentials(text), "summary");
  // A cut can leave a mark where there was a longer word.
  return defused(clipToTokens(safe, maxTokens, count), "summary");
}

/** A message as a summary repeats it. `clean` gets all but the speaker's label, which is the one true mark in it. */
export function copyOf(message: ModelMessage, clean: (text: string) => string): string {
  const label = speakerLabel(message);
  const text = plainText(message);
  return text.startsWith(label) ? label + clean(text.slice(label.length)) : clean(text);
}
