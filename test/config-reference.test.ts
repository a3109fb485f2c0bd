import { readFileSync } from "node:fs";
import { resolveConfig } from "threadkeep";
import { expect, test } from "vitest";
import { budgetFor } from "../src/budget/budget.js";
import { pruningFor } from "../src/budget/model-defaults.js";
import { flushThreshold } from "../src/compaction/memory-plan.js";
import { configSchema } from "../src/config/schema.js";
import { settingPaths } from "../src/config/schema-keys.js";

const page = readFileSync(new URL("../docs/configuration.md", import.meta.url), "utf8");
const sections = page.split(/^## /m).map((text) => ({
  title: text.slice(0, text.indexOf("\n")).trim(),
  rows: Array.from(text.matchAll(/^\| `(\S+)` +\| (.+?) +\|/gm), ([, key, shown]) => ({ key, shown })),
}));
const policyFields = sections.find(({ title }) => title === "Reset policy")?.rows ?? [];

/** Each key's full path, with what the page gives as its default. A reset policy stands for its fields. */
const documented = sections
  .filter(({ rows }) => rows !== policyFields)
  .flatMap(({ title, rows }) =>
    rows.flatMap(({ key, shown }) => {
      const path = title.startsWith("`") ? `${title.slice(1, -1)}.${key}` : key;
      return /^session\.reset($|By)/.test(path)
        ? policyFields.map((field) => ({ path: `${path}.${field.key}`, shown: field.shown }))
        : [{ path, shown }];
    }),
  );

const resolve = (input: unknown) => resolveConfig(input, {}).config;
const valueAt = (config: object, path: string) => path.split(".").reduce((value, key) => Object(value)[key], config);
const resolveWith = (path: string, value: unknown) =>
  resolve(path.split(".").reduceRight((inner, key) => ({ [key]: inner }), value));
const shownFor = (wanted: string) => documented.find(({ path }) => path === wanted)?.shown ?? "";

test("the reference has every key of the schema once, and no other", () => {
  expect(documented.map(({ path }) => path).sort()).toEqual(settingPaths(configSchema).sort());
});

test("each default in the reference is the schema's, and a key shown without one has none", () => {
  for (const { path, shown } of documented) {
    const literal = /^`(.+)`$/.exec(shown);
    const expected = literal ? valueAt(resolveWith(path, JSON.parse(literal[1])), path) : undefined;
    expect(valueAt(resolve({}), path), path).toEqual(expected);
  }
});

test("the defaults that depend on the window are the ones in use", () => {
  const numbersIn = (key: string) => Array.from(shownFor(`compaction.${key}`).matchAll(/\d+/g), Number);
  for (const contextWindow of [4000, 200_000]) {
    const stated = (key: string) => Math.min(numbersIn(key)[0], contextWindow / numbersIn(key)[1]);
    const budget = (compaction: object) => budgetFor({ contextWindow }, resolve({ compaction }));
    expect(contextWindow - budget({ reserveTokensFloor: 0 }).threshold).toBe(stated("reserveTokens"));
    expect(contextWindow - budget({ reserveTokens: 0 }).threshold).toBe(stated("reserveTokensFloor"));
    expect(budget({}).keepRecent).toBe(stated("keepRecentTokens"));
  }
  const large = budgetFor({ contextWindow: 200_000 }, resolve({}));
  const margin = large.threshold - flushThreshold(large, resolve({}).compaction.memoryFlush);
  expect([margin]).toEqual(numbersIn("memoryFlush.softThresholdTokens"));
});

test.each(["mode", "ttl"] as const)("the defaults of contextPruning.%s are the ones in use", (key) => {
  const path = `contextPruning.${key}`;
  const stated = Array.from(shownFor(path).matchAll(/`(.+?)`/g), ([, text]) => valueAt(resolveWith(path, text), path));
  const inUse = ["other/m", "anthropic/m"].map((id) => pruningFor(resolve({}), { id, contextWindow: 1 })[key]);
  expect(inUse).toEqual(stated);
});
