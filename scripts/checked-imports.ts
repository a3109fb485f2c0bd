import { readFile } from "node:fs/promises";
import { dirname, relative, sep } from "node:path";
import type { Plugin } from "esbuild";

const ADAPTER = /^.*[\\/]src[\\/]adapters[\\/](?:ai-sdk|langchain|openai-agents)[\\/]/;
const SDK_IMPORT = /^import \{([^}]*)\} from ("(?:ai|@langchain\/core\/[^"]+|@openai\/agents)");/gm;

/**
 * A named import that an SDK lacks is a SyntaxError before any of our code has run, and stops a bundler. So the adapters'
 * imports are built as namespaces, and what is taken from each goes through the adapter's `sdk-version.ts`.
 */
export const checkedImports: Plugin = {
  name: "checked-imports",
  setup({ onLoad }) {
    onLoad({ filter: ADAPTER }, async ({ path }) => {
      const source = await readFile(path, "utf8");
      let count = 0;
      const checked = source.replace(SDK_IMPORT, (_, list: string, specifier: string) => {
        const names = list.split(",").map((name) => name.trim());
        const values = names.filter((name) => name !== "" && !name.startsWith("type "));
        const fields = `{ ${values.map((name) => name.replace(" as ", ": ")).join(", ")} }`;
        const sdk = `sdk${++count}`;
        return `import * as ${sdk} from ${specifier}; const ${fields} = ${sdk}; requireServed(${fields});`;
      });
      if (count === 0) return undefined;
      const check = relative(dirname(path), `${ADAPTER.exec(path)?.[0]}sdk-version.js`).replaceAll(sep, "/");
      return { contents: `import { requireServed } from "./${check}";\n${checked}`, loader: "ts" };
    });
  },
};

/** `sdk-version.ts` imports a package.json, which Node refuses without the attribute that esbuild would drop. */
export const KEEP_ATTRIBUTES = { "import-attributes": true };
