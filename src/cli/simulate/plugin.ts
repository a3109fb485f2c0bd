import { pathToFileURL } from "node:url";
import type { CompactionProvider } from "../../index.js";
import { messageOf, ThreadkeepError } from "../../shared/error.js";

/** Runs the module at `path`, and gives the compaction plugin that is its default export. */
export async function loadPlugin(path: string): Promise<CompactionProvider> {
  const { default: plugin }: { default?: Partial<CompactionProvider> } = await import(pathToFileURL(path).href).catch(
    (cause: unknown) => {
      throw new ThreadkeepError("INVALID_ARGUMENT", `Cannot load the plugin ${path}. ${messageOf(cause)}`, { cause });
    },
  );
  if (typeof plugin?.id !== "string" || plugin.id === "" || typeof plugin.summarize !== "function")
    throw new ThreadkeepError(
      "INVALID_ARGUMENT",
      `${path} is not a plugin. Give it \`export default { id, summarize }\`.`,
    );
  return plugin as CompactionProvider;
}
