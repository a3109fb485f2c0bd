import { build } from "esbuild";
import { expect, test } from "vitest";
import { resolveConfig } from "../src/index.js";

/** The files and packages that importing `entry` loads at once. */
async function loadedBy(entry: string) {
  const { metafile } = await build({
    entryPoints: [entry],
    bundle: true,
    format: "esm",
    platform: "node",
    packages: "external",
    write: false,
    metafile: true,
  });
  const loaded = new Set([entry]);
  for (const file of loaded)
    for (const { kind, path } of metafile.inputs[file]?.imports ?? [])
      if (kind === "import-statement") loaded.add(path);
  return [...loaded];
}

test("importing the core loads only the light entry points of its packages, and no rarely used part", async () => {
  const loaded = await loadedBy("src/index.ts");
  const light = ["image-meta", "json5/dist/index.min.mjs", "lru-cache", "p-queue", "zod/v3"];
  expect(loaded.filter((path) => !/^(src\/|node:|\.)/.test(path) && !light.includes(path))).toEqual([]);
  expect(loaded).toContain("src/manager/turn/turn.ts");
  expect(
    loaded.filter((path) =>
      /\/(compact-now|summarise|memory-job|look-up|sweep|erase|export|includes)\.ts$|^node:util/.test(path),
    ),
  ).toEqual([]);
});

test("an empty configuration gives what the schema gives, with records that have no prototype", () => {
  const { config } = resolveConfig({}, {});
  expect(config).toStrictEqual(resolveConfig({ cron: {} }, {}).config);
  for (const record of [config.models, config.session.identityLinks, config.session.resetByChannel])
    expect(Object.getPrototypeOf(record)).toBeNull();
});
