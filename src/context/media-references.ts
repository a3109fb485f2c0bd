/** Stays on one line and is bounded, so an unclosed bracket costs little. A file name may have brackets of its own. */
const NOTE = /\[(?:media attached(?: \d+\/\d+)?|Image: source):(?:[^[\]\n]|\[[^[\]\n]*\]){0,4096}\]/;
/** The punctuation that follows a link belongs to the sentence. */
const LINK = /media:\/\/inbound\/[^\s"'`<>()[\]]*[^\s"'`<>()[\].,;:!?]/;
/** Recorded edits are replayed through this pattern, so a change to it needs a new kind of edit. */
const REFERENCE = new RegExp(`${NOTE.source}|${LINK.source}`, "gi");

export function hasMediaReference(text: string): boolean {
  return text.search(REFERENCE) >= 0;
}

export function replaceMediaReferences(text: string, replacement: string): string {
  return text.replace(REFERENCE, () => replacement);
}
