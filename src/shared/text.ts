const isLowSurrogate = (text: string, index: number): boolean => (text.charCodeAt(index) & 0xfc00) === 0xdc00;

/** At most the first `length` UTF-16 units, never half a character. */
export function headOf(text: string, length: number): string {
  return text.slice(0, length > 0 && isLowSurrogate(text, length) ? length - 1 : length);
}

/** At most the last `length` UTF-16 units, never half a character. */
export function tailOf(text: string, length: number): string {
  const start = Math.max(0, text.length - length);
  return text.slice(start > 0 && isLowSurrogate(text, start) ? start + 1 : start);
}

/** The last part of a path, whichever system wrote it. */
export function fileNameOf(path: string): string {
  return path.slice(Math.max(path.lastIndexOf("/"), path.lastIndexOf("\\")) + 1);
}

/** A list in words, which only counts those after the fifth. */
export function firstFew(items: readonly unknown[], total: number = items.length): string {
  const shown = items.slice(0, 5);
  return shown.join(", ") + (total > shown.length ? ` and ${total - shown.length} more` : "");
}
