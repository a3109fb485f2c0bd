import type { TokenCounter } from "../budget/counter.js";
import { shortenText } from "../context/edit.js";

/** Text of at most `most` tokens. It keeps both ends: a summary opens with the goal and closes with what is next. */
export function clipToTokens(text: string, most: number, count: TokenCounter): string {
  let clipped = text;
  for (let tokens = count(text), kept = text.length; tokens > most && kept > 0; tokens = count(clipped)) {
    kept = Math.floor(kept * Math.min(0.95, Math.max(0, most) / tokens));
    clipped = shortenText(text, { head: Math.ceil(kept * 0.7), tail: Math.floor(kept * 0.3), gap: " … " });
  }
  return clipped;
}
