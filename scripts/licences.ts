import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Options } from "tsup";

type Plugin = NonNullable<Options["plugins"]>[number];

const SOURCE = "node_modules/@secretlint/secretlint-rule-preset-recommend";

/** Writes the licence of the rules from which `key-shapes.ts` is made. No other package has a part in the build. */
export const licences: Plugin = {
  name: "licences",
  buildEnd() {
    const { name, version } = JSON.parse(readFileSync(join(SOURCE, "package.json"), "utf8"));
    const text = `${name} ${version}\n\n${readFileSync(join(SOURCE, "LICENSE"), "utf8").trim()}\n`;
    writeFileSync(join(this.options.outDir, "THIRD-PARTY-LICENCES.txt"), text);
  },
};
