import { lazy } from "../shared/memo.js";

/** The members that Unicode's classes have in ASCII. Scripts other than Latin, marks and pictures have none. */
const IN_ASCII: Record<string, string> = { L: "A-Za-z", Lu: "A-Z", Ll: "a-z", N: "0-9" };
/** Dashes, curly quotes and the ellipsis are in none of those classes. */
const NEEDS_UNICODE = /[\u0080-\u200f\u2028-\uffff]/;

/**
 * Gives the pattern to use on a text. Unicode's classes take a new process about a millisecond for each pattern, so
 * text in ASCII gets an equal one without them. In `source`, each `\p` must stand between brackets.
 */
export function unicodePattern(source: string, flags = ""): (text: string) => RegExp {
  const full = lazy(() => new RegExp(source, `${flags}u`));
  const plain = lazy(
    () =>
      new RegExp(
        source.replace(/\\p\{(.+?)\}/g, (_, name: string) => IN_ASCII[name] ?? ""),
        flags,
      ),
  );
  return (text) => (NEEDS_UNICODE.test(text) ? full() : plain());
}
