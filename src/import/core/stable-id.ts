import { hashOf } from "../../shared/hash.js";

/** An id in the form of a UUID that is the same on every run, so that an import finds what it wrote before. */
export function stableId(text: string): string {
  return hashOf(text).replace(/^(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
}
