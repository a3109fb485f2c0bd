import { randomUUID } from "../../shared/platform/crypto.js";
import { checkLogName } from "../files/names.js";
import { checkLine, type Logs } from "../rules.js";
import { encodeText } from "../sql/text.js";
import type { AppendOptions, LogInfo } from "../storage.js";
import type { Database } from "./database.js";
import { tokenOf } from "./locks.js";
import { readLines } from "./log-reader.js";
import { logTagValues } from "./tagging.js";

const PART_LENGTH = 1024 * 1024;
const INFO = "SELECT threadkeep_info(logs) AS info FROM threadkeep_logs AS logs WHERE agent = $1";

/** A line as the SQL functions take it. A blank one is never read back, so it is not stored. */
function storable(line: string): string {
  checkLine(line);
  return line.trim() === "" ? "" : `${encodeText(line)}\n`;
}

/** What `threadkeep_append` takes after the agent. */
export function appendValues(
  agent: string,
  name: string,
  lines: readonly string[],
  options: AppendOptions | undefined,
): unknown[] {
  checkLogName(name);
  const text = lines.map(storable).join("");
  // A log that the writer has seen has its first line. If it was empty, the next query tags it.
  const firstLine = options?.ifUnchanged ? undefined : lines.find((line) => line.trim() !== "");
  return [name, randomUUID(), text, ...logTagValues(agent, firstLine)];
}

/** The log half of the storage. Names follow the rules for files, so that any log can be copied to a folder. */
export function databaseLogs(database: Database, agent: string): Logs {
  async function infos(condition: string, ...values: string[]): Promise<LogInfo[]> {
    const found = await database.read<{ info: string }>(`${INFO} AND ${condition}`, [agent, ...values]);
    return found.map(({ info }) => JSON.parse(info));
  }

  return {
    async statLog(name) {
      checkLogName(name);
      return (await infos("name = $2", name))[0];
    },

    listLogs: () => infos("name IS NOT NULL"),
    readLog: (name) => readLines(database, { agent, name }, "forward", -1),
    readLogBackward: (name, before = Number.MAX_SAFE_INTEGER) =>
      readLines(database, { agent, name }, "backward", before),

    async appendLog(name, lines, options) {
      const values = [agent, ...appendValues(agent, name, lines, options)];
      return { ...(await database.writeOnce<LogInfo>(tokenOf(options), "threadkeep_append", values)), name };
    },

    // Every write is committed durably before it resolves.
    syncLog: async (name) => checkLogName(name),

    /** The lines may come from this same pool, so they go in as nameless parts rather than in one transaction. */
    async writeLog(name, lines, options) {
      checkLogName(name);
      const token = tokenOf(options);
      const id = randomUUID();
      let parts = 0;
      let text = "";
      let tags: ReturnType<typeof logTagValues> | undefined;
      const send = (finalName: string | null): Promise<LogInfo> => {
        const values = [agent, finalName, id, parts++ === 0, text, token, ...(tags ?? logTagValues(agent, undefined))];
        return database.writeOnce(token, "threadkeep_write_part", values);
      };
      try {
        for await (const line of lines) {
          text += storable(line);
          if (text !== "") tags ??= logTagValues(agent, line);
          if (text.length < PART_LENGTH) continue;
          await send(null);
          text = "";
        }
        return { ...(await send(name)), name };
      } catch (error) {
        const discard = "DELETE FROM threadkeep_logs WHERE id = $1 AND name IS NULL";
        // If this fails too, a sweep removes the parts.
        if (parts > 0) database.change((query) => query(discard, [id])).catch(() => {});
        throw error;
      }
    },

    async renameLog(name, newName, options) {
      checkLogName(name);
      checkLogName(newName);
      await database.writeOnce(tokenOf(options), "threadkeep_rename", [agent, name, newName]);
    },

    async deleteLog(name, options) {
      checkLogName(name);
      await database.writeOnce(tokenOf(options), "threadkeep_delete", [agent, name]);
    },
  };
}
