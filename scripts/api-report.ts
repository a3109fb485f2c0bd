import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { Extractor, ExtractorConfig } from "@microsoft/api-extractor";

// API Extractor takes one entry point, so it runs once for each subpath. With --update it rewrites the reports in etc/.
const { exports } = JSON.parse(readFileSync("package.json", "utf8")) as { exports: Record<string, { types?: string }> };
const configPath = resolve("api-extractor.json");

for (const [subpath, { types }] of Object.entries(exports)) {
  if (!types) continue;
  const configObject = ExtractorConfig.loadFile(configPath);
  configObject.mainEntryPointFilePath = resolve(types);
  configObject.apiReport = {
    enabled: true,
    ...configObject.apiReport,
    reportFileName: subpath.replace(".", "threadkeep").replace("/", "-"),
  };
  const config = ExtractorConfig.prepare({
    configObject,
    configObjectFullPath: configPath,
    packageJsonFullPath: resolve("package.json"),
  });
  if (!Extractor.invoke(config, { localBuild: process.argv.includes("--update") }).succeeded) process.exitCode = 1;
}
if (process.exitCode) console.error("If the change to the API is intended, run: npm run api:update");
