// Writes src/compaction/key-shapes.ts from secretlint's rules. The rules themselves need Node, and are slow to load.
import { writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { rules } from "@secretlint/secretlint-rule-preset-recommend";

/** These read files, or match more than the secret: a whole URL or line, or an id that is no secret. */
const LEFT_OUT = /-(?:aws|gcp|basicauth|database-connection-string|privatekey|filter-comments)$/;
const MATCHES_CONTEXT = /^https|^_authToken/;

/** The patterns that the rules search a text with. They are not exported, so each rule is given a text that takes note. */
export async function keyShapes(): Promise<string[]> {
  const shapes = new Set<string>();
  const matchAll = ({ source }: RegExp): never[] => {
    // A key may touch a word in a script without spaces, and the names of groups would clash in one pattern.
    shapes.add(source.replace(/^\(\?<!\\p\{L\}\)/, "").replace(/\(\?<\w+>/g, "(?:"));
    return [];
  };
  const context = { createTranslator: () => () => "", report: () => {} };
  const source = { content: Object.assign(Object(""), { matchAll }), filePath: "", ext: "" };
  for (const rule of rules.filter(({ meta }) => !LEFT_OUT.test(meta.id)))
    await rule.create(context as never, {}).file?.(source as never);
  return [...shapes].filter((shape) => !MATCHES_CONTEXT.test(shape));
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const heading = "// From secretlint (MIT). To renew: npx tsx scripts/key-shapes.ts && npm run format";
  const code = `export const SECRETLINT_SHAPES: readonly string[] = ${JSON.stringify(await keyShapes())};`;
  writeFileSync(new URL("../src/compaction/key-shapes.ts", import.meta.url), `${heading}\n${code}\n`);
}
