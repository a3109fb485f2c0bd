import { basename, dirname } from "node:path";
import type { inMemory } from "./support.js";

/** What a power cut would leave: flushed content only, under flushed names or, on a kinder disk, the present ones. */
export function trackFlushes(site: ReturnType<typeof inMemory>) {
  const contents = new Map<number | undefined, string>();
  const present = new Set<string>();
  const idOf = (name: string) => site.fs.stat(`${site.dir}/${name}`)?.id;
  const presentNames = () => [...present].map((name) => [name, idOf(name)] as const).filter(([, id]) => id);
  let flushedNames: ReturnType<typeof presentNames> = [];
  let folderFlushed = false;
  return {
    note(operation: string, [path, to]: unknown[]) {
      if (operation === "open" || operation === "rename")
        present.add(basename(String(operation === "open" ? path : to)));
      if (operation === "sync") contents.set(idOf(basename(String(path))), site.read(basename(String(path))));
      if (operation === "syncDir" && path === site.dir) flushedNames = presentNames();
      if (operation === "syncDir" && path === dirname(site.dir)) folderFlushed = true;
    },
    survivors: () =>
      [folderFlushed ? flushedNames : [], presentNames()].map((names) =>
        names.filter(([name]) => !name.includes(".lock")).map(([name, id]) => [name, contents.get(id) ?? ""]),
      ),
  };
}
