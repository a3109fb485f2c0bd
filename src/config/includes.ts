import { readFile, realpath } from "node:fs/promises";
import { delimiter, dirname, isAbsolute, relative, resolve, sep } from "node:path";
import { messageOf } from "../shared/error.js";
import { isObject } from "../shared/json.js";
import { parseJson5 } from "../shared/json5.js";

const MOST_LEVELS = 10;

/** Reads a JSON5 file, with each `$include` replaced by what it names. `roots` are the folders that those may be in. */
export async function readWithIncludes(path: string, roots: readonly string[]): Promise<unknown> {
  /** `chain` holds the real paths of the included files that led to `file`. */
  async function read(file: string, chain: readonly string[]): Promise<unknown> {
    const text = await readFile(file, "utf8");
    return expand(text.trim() === "" ? {} : parseJson5(text), file, chain);
  }

  async function expand(value: unknown, file: string, chain: readonly string[]): Promise<unknown> {
    if (Array.isArray(value)) return Promise.all(value.map((item) => expand(item, file, chain)));
    if (!isObject(value)) return value;
    const { $include: named, ...rest } = value;
    const siblings: Array<[string, unknown]> = [];
    for (const [key, inner] of Object.entries(rest)) siblings.push([key, await expand(inner, file, chain)]);
    if (named === undefined) return Object.fromEntries(siblings);

    let included: unknown = {};
    for (const name of [named].flat()) included = merge(included, await include(name, file, chain));
    if (siblings.length === 0) return included;
    if (!isObject(included))
      throw new Error(`$include ${JSON.stringify(named)} has keys beside it, so it must hold an object.`);
    return merge(included, Object.fromEntries(siblings));
  }

  async function include(name: unknown, from: string, chain: readonly string[]): Promise<unknown> {
    try {
      if (typeof name !== "string" || name === "") throw new Error("Give a path or a list of paths.");
      if (chain.length === MOST_LEVELS) throw new Error(`Includes may be nested ${MOST_LEVELS} deep at most.`);
      const file = resolve(dirname(from), name);
      const real = await realpath(file);
      if (chain.includes(real) || real === (await realpath(path))) throw new Error("The includes form a cycle.");
      if (!(await isInside(real, roots)))
        throw new Error(
          `${real} is outside the configuration's folder. Move it, or add its folder to OPENCLAW_INCLUDE_ROOTS.`,
        );
      return await read(file, [...chain, real]);
    } catch (cause) {
      throw new Error(`$include ${JSON.stringify(name)}: ${messageOf(cause)}`, { cause });
    }
  }

  return read(path, []);
}

/** The folders from which a configuration may include files. */
export function includeRoots(path: string, env: Record<string, string | undefined>): string[] {
  return [dirname(path), ...(env.OPENCLAW_INCLUDE_ROOTS ?? "").split(delimiter).filter(isAbsolute)];
}

async function isInside(file: string, roots: readonly string[]): Promise<boolean> {
  for (const root of roots) {
    // A listed folder need not exist.
    const way = relative(await realpath(root).catch(() => root), file);
    if (way.split(sep)[0] !== ".." && !isAbsolute(way)) return true;
  }
  return false;
}

/** As in OpenClaw: objects merge, lists are joined, and otherwise the later value wins. */
function merge(earlier: unknown, later: unknown): unknown {
  if (Array.isArray(earlier) && Array.isArray(later)) return [...earlier, ...later];
  if (!isObject(earlier) || !isObject(later)) return later;
  const merged = new Map(Object.entries(earlier));
  for (const [key, value] of Object.entries(later)) merged.set(key, merge(merged.get(key), value));
  return Object.fromEntries(merged);
}
