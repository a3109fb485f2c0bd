/** The deepest nesting of a message or a row. */
export const MAX_NESTING = 200;
/** The largest stored line, which holds one message. */
export const MAX_LINE_BYTES = 64 * 1024 * 1024;
/** The most turns that may wait on one key. */
export const MAX_QUEUED_TURNS = 10_000;

/** The most received messages that may wait for a turn on one key, and the most bytes in its inbox. */
export const MAX_WAITING_MESSAGES = 1000;
export const MAX_INBOX_BYTES = 256 * 1024 * 1024;

/** With this many answers unsent, a key's turns stop making more. */
export const MAX_UNSENT_ANSWERS = 100;
