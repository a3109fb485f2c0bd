import { existsSync, statSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { join, parse } from "node:path";
import { type ImportOptions, type ImportReport, importMessages, importOpenClaw, importPi } from "../../import/index.js";
import { findDatabases } from "../../import/openclaw/find-databases.js";
import { messageOf, ThreadkeepError } from "../../shared/error.js";
import { isObject } from "../../shared/json.js";
import { STORE } from "../../storage/files/names.js";
import type { Storage } from "../../storage/storage.js";
import { type StoreOptions, UsageError } from "../shared/options.js";

export interface ImportFlags extends StoreOptions {
  chat?: string;
  owner?: string;
  model?: string;
}

export interface Source {
  /** The agents that it has, if it knows of agents. */
  agents?: string[];
  run(to: Storage, options: ImportOptions): Promise<ImportReport>;
}

/** Tells from a path what is to be imported. */
export async function sourceAt(path: string, flags: ImportFlags): Promise<Source> {
  const refuse = (what: string, ...names: Array<keyof ImportFlags>): void => {
    const given = names.find((name) => flags[name] !== undefined);
    if (given) throw new UsageError(`--${given.replace("allAgents", "all-agents")} does not apply to ${what}.`);
  };
  const databases = await findDatabases(path);
  const [first] = databases;
  if (first) {
    refuse("OpenClaw's sessions, which keep their keys", "chat", "owner", "model");
    return {
      agents: databases.map(({ agent }) => agent),
      run: (to, options) => importOpenClaw(first.stateDir, to, options),
    };
  }
  if (!existsSync(path)) throw new ThreadkeepError("INVALID_ARGUMENT", `There is nothing to import at ${path}.`);
  if (
    parse(path).base === STORE ||
    [".", "sessions", "agents/main/sessions"].some((dir) => existsSync(join(path, dir, STORE)))
  )
    throw new UsageError(`${path} has a ${STORE}, so it needs no import. Open it as it is, or use threadkeep copy.`);
  const owner = flags.owner === undefined ? {} : { owner: flags.owner };
  if (statSync(path).isDirectory() || /\.jsonl$/i.test(path)) {
    refuse("pi's sessions", "allAgents", "chat", "model");
    return { run: (to, options) => importPi(path, to, { ...options, ...owner }) };
  }
  refuse("a file of messages", "allAgents");
  const messages = await messagesIn(path);
  const target = { chat: flags.chat ?? parse(path).name, ...owner };
  return { run: (to, options) => importMessages(messages, to, { ...options, target, model: flags.model }) };
}

/** An array, or a request's body that has one. */
async function messagesIn(path: string): Promise<unknown[]> {
  try {
    const document: unknown = JSON.parse(new TextDecoder("utf-8", { fatal: true }).decode(await readFile(path)));
    const messages = isObject(document) ? (document.messages ?? document.input) : document;
    if (Array.isArray(messages)) return messages;
    throw new Error("It is neither an array of messages nor an object with one under messages or input.");
  } catch (cause) {
    const message = `Cannot read ${path} as messages in UTF-8 JSON. ${messageOf(cause)}`;
    throw new ThreadkeepError("INVALID_ARGUMENT", message, { cause });
  }
}
