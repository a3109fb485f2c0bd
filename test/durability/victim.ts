// Works on two chats at once until it is killed, and prints what it starts and what is acknowledged.
import { writeSync } from "node:fs";
import { createRequire } from "node:module";
import { nodeFileSystem } from "threadkeep";
import { type SqliteDatabase, sqliteStorage } from "threadkeep/sqlite";
import { intercept } from "../storage/intercept.js";
import { type Operation, openFolder, openStorage, perform } from "./workload.js";

export interface Orders {
  /** A folder, or a SQLite file that ends in `.db`. */
  path: string;
  round: number;
  /** For each chat, the operations to repeat. */
  plans: Operation[][];
  /** It kills itself at this statement or file operation, in the middle if that is a write. */
  dieAt: number;
}

const { path, round, plans, dieAt }: Orders = JSON.parse(process.argv[2]);
let count = 0;
const fs = intercept(nodeFileSystem(), (name, args, run) => {
  if (++count !== dieAt) return run(...args);
  if (name === "write") run(args[0], (args[1] as Buffer).subarray(0, (args[1] as Buffer).length / 2));
  return process.kill(process.pid, "SIGKILL");
});

function dyingDatabase(): SqliteDatabase {
  const db: SqliteDatabase = new (createRequire(import.meta.url)("node:sqlite").DatabaseSync)(path);
  const counted = (result: unknown) => (++count === dieAt ? process.kill(process.pid, "SIGKILL") : result);
  return {
    exec: (sql) => db.exec(sql),
    prepare(sql) {
      const statement = db.prepare(sql);
      return { all: (...values) => statement.all(...values), run: (...values) => counted(statement.run(...values)) };
    },
  };
}
const folder = path.endsWith(".db") ? openStorage(sqliteStorage(dyingDatabase())) : openFolder(path, fs);

plans.forEach(async (plan, chat) => {
  for (let index = 0; ; index++) {
    const step = { chat: `chat${chat}`, operation: plan[index % plan.length], label: `r${round}c${chat}n${index}` };
    await perform(folder, step, (report) => writeSync(1, `${JSON.stringify(report)}\n`));
  }
});
