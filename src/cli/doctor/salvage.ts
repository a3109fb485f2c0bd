import { membersOf } from "../../config/json5-members.js";
import type { JsonObject } from "../../shared/json.js";
import { parseJson5 } from "../../shared/json5.js";
import { parseObject } from "../../storage/files/parse-object.js";
import { isRow } from "../../storage/files/row-patch.js";
import type { Rows } from "../../storage/files/store-format.js";

/** The whole rows of a store that cannot be parsed. */
export function salvageRows(text: string): Rows {
  const rows: Rows = new Map();
  const take = (member: string): boolean => {
    const parsed = parseMember(member);
    for (const [key, row] of Object.entries(parsed ?? {})) if (isRow(row)) rows.set(key, row);
    return parsed !== undefined;
  };
  // Past the first fault the depth is unknown, and a part of a row could pass for a row.
  for (const { start, end } of membersOf(text.split("\0", 1)[0] ?? "", 1)) if (!take(text.slice(start, end))) break;
  for (const member of indentedMembers(text)) take(member);
  return rows;
}

function parseMember(member: string): JsonObject | undefined {
  // JSON5 allows NULs in a string, where they could join the start of one row to the end of another.
  if (member.includes("\0")) return undefined;
  try {
    return parseObject(`{${member}}`) ?? parseJson5(`{${member}}`);
  } catch {
    return undefined;
  }
}

/** Finds rows by their indentation, which holds on both sides of any damage. */
function* indentedMembers(text: string): Iterable<string> {
  const indent = /^\uFEFF?\{\r?\n([ \t]{1,8})"/.exec(text)?.[1] ?? "  ";
  let start: number | undefined;
  for (const { 0: edge, index } of text.matchAll(new RegExp(`^${indent}["}]`, "gm"))) {
    if (edge.endsWith("}") && start !== undefined) yield text.slice(start, index + edge.length);
    start = edge.endsWith("}") ? undefined : index;
  }
}
