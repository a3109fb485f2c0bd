/** The deepest nesting of a message or a row. */
export const MAX_NESTING = 200;
/** The largest stored line, which holds one message. */
export const MAX_LINE_BYTES = 64 * 1024 * 1024;
/** The most turns that may wait on one key. */
export const MAX_QUEUED_TURNS = 10_000;
