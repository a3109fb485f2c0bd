import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Options } from "tsup";

type Plugin = NonNullable<Options["plugins"]>[number];

function licenceOf(folder: string): string {
  const { name, version } = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
  const file = readdirSync(folder).find((entry) => /^licen[cs]e/i.test(entry));
  if (!file) throw new Error(`${name} has no licence file, so it cannot be bundled.`);
  return `${name} ${version}\n\n${readFileSync(join(folder, file), "utf8").trim()}\n`;
}

/** Writes the licence of each package that has code in the build. esbuild marks that code with its path. */
export const licences: Plugin = {
  name: "licences",
  buildEnd({ writtenFiles }) {
    const code = writtenFiles.map(({ name }) => readFileSync(name, "utf8")).join("\n");
    const folders = new Set(code.match(/(?<=^\/\/ )\S*node_modules\/(?:@[^/]+\/)?[^/]+/gm));
    const text = [...folders, "node_modules/@secretlint/secretlint-rule-preset-recommend"]
      .sort()
      .map(licenceOf)
      .join(`\n${"-".repeat(80)}\n\n`);
    writeFileSync(join(this.options.outDir, "THIRD-PARTY-LICENCES.txt"), text);
  },
};
