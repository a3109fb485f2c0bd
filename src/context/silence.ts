import { isPlainReply, SilenceReader } from "./silence-reader.js";

/** What a model answers when it has nothing to say. */
export const NO_REPLY = "NO_REPLY";

/** The kind of turn that an answer belongs to, which decides what counts as silence. */
export interface SilenceOptions {
  /** No user is waiting, as in a heartbeat. A reply that begins with the token is then silent whatever follows. */
  background?: boolean;
  /** The turn is a heartbeat: a background turn in which `HEARTBEAT_OK` is the token too. */
  heartbeat?: boolean;
}

/** Whether an answer is to be shown, and the text to show. */
export interface JudgedReply {
  kind: "reply" | "silent" | "empty";
  /** What to show. It is empty unless `kind` is `reply`. */
  text: string;
}

/** Filters one reply. However it is split, what the calls give adds up to `judgeReply`'s text. */
export interface SilenceFilter {
  /** Gives the text that can be shown now, which may be none. */
  push(chunk: string): string;
  /** Call it when the reply is complete. Gives what was held back and has turned out to be real text. */
  end(): string;
}

/** Whether a whole reply is to be delivered, and its text without the token. */
export function judgeReply(reply: string, options?: SilenceOptions): JudgedReply {
  if (isPlainReply(reply)) return { kind: "reply", text: reply };
  const reader = new SilenceReader(options);
  const text = reader.push(reply) + reader.end();
  return { kind: reader.kind, text };
}

/** For a host that gets its text in callbacks or events. */
export function silenceFilter(options?: SilenceOptions): SilenceFilter {
  return new SilenceReader(options);
}
