import type { PruningConfig } from "../../config/config.js";

/** Whether a tool's results may be pruned. Deny wins, and an empty `allow` allows all. */
export function isInScope(tool: string, { allow, deny }: PruningConfig["tools"]): boolean {
  const matches = (glob: string): boolean => matchesGlob(tool.toLowerCase(), glob.toLowerCase());
  return !deny.some(matches) && (allow.length === 0 || allow.some(matches));
}

/** Only `*` is special. */
function matchesGlob(name: string, glob: string): boolean {
  const [first = "", ...middle] = glob.split("*");
  const last = middle.pop();
  if (last === undefined) return name === first;
  let from = first.length;
  for (const part of middle) {
    const at = name.indexOf(part, from);
    if (at < 0) return false;
    from = at + part.length;
  }
  return name.startsWith(first) && name.slice(from).endsWith(last);
}
