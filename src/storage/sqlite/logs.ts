import { ThreadkeepError } from "../../shared/error.js";
import { checkLogName } from "../files/names.js";
import { checkLine, type Logs } from "../rules.js";
import { encodeText } from "../sql/text.js";
import type { LogInfo, Storage } from "../storage.js";
import { BATCH_BYTES, BATCH_LINES, idOfLog, readLines } from "./lines.js";
import { createLog, deleteLog, discardLog, extendLog, findLogs, nameLog, statLog, tagLog } from "./log-table.js";
import type { Sql } from "./sql.js";
import type { Store } from "./store.js";
import { readTagged } from "./tags.js";

/** A blank line is never read back, so it is not stored. */
function storable(line: string): string[] {
  checkLine(line);
  return line.trim() === "" ? [] : [encodeText(line)];
}

const isBeingWritten = (sql: Sql, log: number): boolean =>
  sql.get("SELECT 1 FROM threadkeep_logs WHERE id = ? AND writer IS NOT NULL", log) !== undefined;

/** The log half of the storage. Names follow the rules for files, so that any log can be copied to a folder. */
export function sqliteLogs(store: Store, agent: string): Logs & Pick<Storage, "findLogs"> {
  const { database } = store;
  const tagged = { agent, table: "threadkeep_logs", retag: (sql: Sql, log: number) => tagLog(sql, agent, log) };

  function addPart(sql: Sql, draft: number | undefined, lines: readonly string[]): number {
    const log = draft ?? createLog(sql, agent, null, sql.driver.signature());
    if (!isBeingWritten(sql, log)) {
      throw new ThreadkeepError("STORAGE_FAILED", "The log was removed while it was being written. Write it again.");
    }
    extendLog(sql, agent, log, lines);
    return log;
  }

  return {
    async statLog(name) {
      checkLogName(name);
      return database.read((sql) => statLog(sql, agent, name));
    },

    listLogs: async () => (await database.read((sql) => findLogs(sql, agent, {}))) ?? [],

    async findLogs(query) {
      // An erasure that is repeated may find nothing left to delete, and so write nothing.
      await store.catchUp();
      return (await readTagged(database, tagged, (sql) => findLogs(sql, agent, query))) ?? [];
    },

    readLog: (name) => readLines(database, { agent, name }, "forward", -1),
    readLogBackward: (name, before = Number.MAX_SAFE_INTEGER) =>
      readLines(database, { agent, name }, "backward", before),

    async appendLog(name, lines, options) {
      checkLogName(name);
      const stored = lines.flatMap(storable);
      return store.change(options, (sql) => {
        extendLog(sql, agent, idOfLog(sql, agent, name) ?? createLog(sql, agent, name, null), stored);
        return statLog(sql, agent, name) as LogInfo;
      });
    },

    // Every write is committed durably before it resolves.
    syncLog: async (name) => checkLogName(name),

    /** No transaction can stay open while the lines arrive, so they go into a nameless draft in parts. */
    async writeLog(name, lines, options) {
      checkLogName(name);
      let draft: number | undefined;
      let part: string[] = [];
      let length = 0;
      try {
        for await (const line of lines) {
          part.push(...storable(line));
          length += line.length;
          if (length < BATCH_BYTES && part.length < BATCH_LINES) continue;
          draft = await store.change(options, (sql) => addPart(sql, draft, part));
          [part, length] = [[], 0];
        }
        return await store.change(options, (sql) => {
          const log = addPart(sql, draft, part);
          deleteLog(sql, agent, name);
          nameLog(sql, log, name);
          return statLog(sql, agent, name) as LogInfo;
        });
      } catch (error) {
        const log = draft;
        // If this fails too, a purge removes the draft once this process has ended.
        if (log)
          await store.change(undefined, (sql) => isBeingWritten(sql, log) && discardLog(sql, log)).catch(() => {});
        throw error;
      }
    },

    async renameLog(name, newName, options) {
      checkLogName(name);
      checkLogName(newName);
      await store.change(options, (sql) => {
        const log = idOfLog(sql, agent, name);
        if (log === undefined || name === newName) return;
        if (idOfLog(sql, agent, newName) !== undefined) {
          throw new ThreadkeepError("STORAGE_FAILED", `Cannot rename ${name}: ${newName} exists. Choose another name.`);
        }
        nameLog(sql, log, newName);
      });
    },

    async deleteLog(name, options) {
      checkLogName(name);
      await store.change(options, (sql) => deleteLog(sql, agent, name));
    },
  };
}
