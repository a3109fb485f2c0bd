import type { ModelMessage } from "../transcript/message.js";
import type { Source } from "./corpus.js";

/** A passage that was found, with its whole source. */
export interface Found extends Source {
  id: string;
  /** In UTF-16 units of `text`. */
  start: number;
  end: number;
  score: number;
  message?: ModelMessage;
  /** Set if it is from another conversation. */
  key?: string;
  /** Set if it is from a note. */
  file?: string;
}
