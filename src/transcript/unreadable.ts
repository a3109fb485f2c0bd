const HEADER_START = '{"type":"session"';

/** Whether a line could be what a crash left of a first write: the start of a header, or the zeros of unwritten blocks. */
export function isTornHeader(line: string): boolean {
  const [start = ""] = line.split("\0", 1);
  if (/[^\0]/.test(line.slice(start.length, HEADER_START.length))) return false;
  const isHeader = start.startsWith(HEADER_START) || HEADER_START.startsWith(start);
  return isHeader && !start.includes("\r") && !start.includes('"parentId"');
}

/** What is wrong with a file that holds no record, going by its first line that no crash explains. */
export function causeOfUnreadable(line: string): string {
  const start = line.slice(0, 64);
  if (/\0[ -~]\0|[ -~]\0[ -~]/.test(start)) return "it is saved as UTF-16 or UTF-32";
  if (/[\0\uFFFD]/.test(start)) return "it is not text, and may be compressed or encrypted";
  if (line.includes("\r")) return "its lines end in CR alone";
  if (/^\s*\[\s*(?:\{|$)/.test(start)) return "it is a JSON array";
  if (/^\s+"|^\s*\{$/.test(start)) return "it is pretty-printed JSON";
  return "none of its lines is a JSON record of a transcript";
}
