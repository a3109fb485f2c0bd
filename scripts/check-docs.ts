import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";

// Type-checks each TypeScript block of the manual and of the comments in src as a module of its own, and checks the
// links between the pages.
// The names that the blocks take for granted are declared in docs-globals.d.ts, or in a "given" comment before one.
const folder = "temp/docs";
const pages = ["README.md", ...readdirSync("docs").map((name) => `docs/${name}`)];
rmSync(folder, { recursive: true, force: true });
mkdirSync(folder, { recursive: true });

function anchorsOf(page: string): string[] {
  const headings = [...readFileSync(page, "utf8").matchAll(/^#+ (.*)$/gm)];
  return headings.map(([, title = ""]) =>
    title
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );
}

for (const page of pages) {
  const text = readFileSync(page, "utf8");
  for (const block of text.matchAll(/(?:^<!-- given (.*) -->\n)?^```ts\n([\s\S]*?)^```$/gm)) {
    // Blank lines in front make the compiler's line numbers those of the page.
    const line = text.slice(0, block.index).split("\n").length;
    writeFileSync(
      `${folder}/${basename(page)}-${line}.ts`,
      `${block[1] ?? ""}${"\n".repeat(line + (block[1] ? 1 : 0))}${block[2]}\nexport {};\n`,
    );
  }
  for (const [link, path, anchor] of text.matchAll(/\]\((?!https?:)([\w./-]*)(?:#([\w-]+))?\)/g)) {
    const target = path ? join(dirname(page), path) : page;
    if (existsSync(target) && (!anchor || anchorsOf(target).includes(anchor))) continue;
    console.error(`${page}: the link ${link} leads nowhere.`);
    process.exitCode = 1;
  }
}

for (const file of readdirSync("src", { recursive: true, encoding: "utf8" }).filter((name) => name.endsWith(".ts"))) {
  const text = readFileSync(join("src", file), "utf8");
  for (const { 1: code, index } of text.matchAll(/^ +\* @example\b.*\n(?: +\* ```ts\n([\s\S]*?)^ +\* ```$)?/gm)) {
    const line = text.slice(0, index).split("\n").length;
    if (code === undefined) throw new Error(`src/${file}:${line}: an @example must begin with a ts block.`);
    writeFileSync(
      `${folder}/${file.replace(/[\\/]/g, "-")}-${line}.ts`,
      `${"\n".repeat(line + 1)}${code.replace(/^ +\* ?/gm, "")}\nexport {};\n`,
    );
  }
}

const compilerOptions = { noUnusedLocals: false, noUnusedParameters: false };
const project = {
  extends: "../../tsconfig.json",
  compilerOptions,
  include: [".", "../../scripts/docs-globals.d.ts"],
  exclude: [],
};
writeFileSync(`${folder}/tsconfig.json`, JSON.stringify(project));
execFileSync("tsc", ["--project", folder], { stdio: "inherit" });
