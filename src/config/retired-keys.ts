import { type Member, membersOf } from "./json5-members.js";

const RETIRED = [
  ["session", "maintenance", "rotateBytes"],
  ["session", "parentForkMaxTokens"],
].map((path) => JSON.stringify(path));
const DEPTH = 3;

const isRetired = ({ path }: Member): boolean => RETIRED.includes(JSON.stringify(path));

/** The paths of the keys in a JSON5 configuration that once had an effect. */
export function retiredKeysIn(text: string): string[] {
  return membersOf(text, DEPTH)
    .filter(isRetired)
    .map(({ path }) => path.join("."));
}

/** The text without them. Comments and layout stay, and plain JSON stays plain JSON. */
export function withoutRetiredKeys(text: string): string {
  const members = membersOf(text, DEPTH);
  const member = members.find(isRetired);
  if (!member) return text;
  const { start, end, comma } = member;
  if (comma !== undefined) return withoutRetiredKeys(cut(cut(text, comma, comma + 1), start, end));
  // The last member of an object takes the comma before it along.
  const sibling = members.findLast((other) => other.end <= start && other.path.length === member.path.length);
  const isSibling = sibling?.path.slice(0, -1).every((key, index) => key === member.path[index]);
  const before = isSibling ? sibling?.comma : undefined;
  const rest = cut(text, start, end);
  return withoutRetiredKeys(before === undefined ? rest : rest.slice(0, before) + rest.slice(before + 1));
}

/** Removes a stretch, and its line if nothing else is on it. */
function cut(text: string, start: number, end: number): string {
  const lineStart = text.lastIndexOf("\n", start) + 1;
  const [space = "", lineBreak] = /^[ \t]*(\r?\n)?/.exec(text.slice(end)) ?? [];
  const startsLine = text.slice(lineStart, start).trim() === "";
  if (startsLine && lineBreak) return text.slice(0, lineStart) + text.slice(end + space.length);
  return text.slice(0, start) + text.slice(startsLine ? end + space.length : end);
}
