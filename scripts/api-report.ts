import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { Extractor, ExtractorConfig, ExtractorLogLevel } from "@microsoft/api-extractor";

// Checks that every export has a comment and that the API matches the reports in etc/. With --update it rewrites them.
const { exports } = JSON.parse(readFileSync("package.json", "utf8")) as { exports: Record<string, { types?: string }> };
const configPath = resolve("api-extractor.json");
const CORE = "threadkeep";

function fail(message: string): void {
  console.error(message);
  process.exitCode = 1;
}

/** One entry point's report, as paragraphs. Each declaration is one. */
function extract(name: string, types: string): string[] {
  const configObject = ExtractorConfig.loadFile(configPath);
  configObject.mainEntryPointFilePath = resolve(types);
  configObject.apiReport = { enabled: true, ...configObject.apiReport, reportFileName: name };
  const config = ExtractorConfig.prepare({
    configObject,
    configObjectFullPath: configPath,
    packageJsonFullPath: resolve("package.json"),
  });
  mkdirSync(config.reportFolder, { recursive: true });
  const { errorCount, warningCount } = Extractor.invoke(config, {
    localBuild: true,
    messageCallback(message) {
      // These are about its own copy, which is only a draft.
      if (message.messageId.startsWith("console-api-report")) message.logLevel = ExtractorLogLevel.None;
    },
  });
  if (errorCount + warningCount > 0) fail(`${name}: API Extractor found the faults above.`);
  return readFileSync(resolve(config.reportFolder, `${name}.api.md`), "utf8").split("\n\n");
}

const isExported = (declaration: string): boolean => /^export /m.test(declaration);

/** A declaration apart from whether it is exported, and from the suffixes that keep names apart in one report. */
const shapeOf = (declaration: string): string => declaration.replace(/\nexport \{.*|^export |[_$]\d+\b/gm, "");

const reports = new Map(
  Object.entries(exports).flatMap(([subpath, { types }]) => {
    const name = subpath.replace(".", CORE).replace("/", "-");
    return types ? [[name, extract(name, types)] as const] : [];
  }),
);
const inCore = new Set(
  reports
    .get(CORE)
    ?.filter((part) => part.startsWith("// @"))
    .map(shapeOf),
);

for (const [name, parts] of reports) {
  for (const part of parts.filter(isExported)) {
    const bare = /^\/\/ @.*\(undocumented\)\n(.*)/m.exec(part);
    if (bare) fail(`${name}: this export needs a comment: ${bare[1]}`);
  }
  const report = parts.filter((part) => name === CORE || isExported(part) || !inCore.has(shapeOf(part))).join("\n\n");
  const path = `etc/${name}.api.md`;
  if (process.argv.includes("--update")) writeFileSync(path, report);
  else if (!existsSync(path) || readFileSync(path, "utf8") !== report)
    fail(`${path} does not match the API. If the change is intended, run: npm run api:update`);
}
