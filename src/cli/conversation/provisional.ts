import { isObject } from "../../shared/json.js";
import type { Storage } from "../../storage/storage.js";
import { parseRecord } from "../../transcript/parse-line.js";

/**
 * A storage that marks the compactions written to it as provisional. To a manager the offline summariser is a choice
 * and its summary final; here it stands in for the agent's own model, which should redo the work from the originals.
 */
export function markingProvisional(storage: Storage): Storage {
  return {
    ...storage,
    forAgent: undefined,
    appendLog: (name, lines, options) => storage.appendLog(name, lines.map(marked), options),
  };
}

function marked(line: string): string {
  const record = parseRecord(line);
  if (record?.type !== "compaction" || !isObject(record.details) || !isObject(record.details.threadkeep)) return line;
  record.details.threadkeep.provisional = true;
  return JSON.stringify(record);
}
