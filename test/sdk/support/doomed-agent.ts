import { appendFileSync } from "node:fs";
import { type Driver, managerFor } from "./driver.js";

// Runs one turn, and is killed in its third tool call.
const [module, baseURL, dir, stream, runsFile, text] = process.argv.slice(2);
const driver: Driver = (await import(module)).default;
let calls = 0;

async function lookup(query: string): Promise<string> {
  appendFileSync(runsFile, `${query}\n`);
  if (++calls === 3) process.kill(process.pid, "SIGKILL");
  return `The result of ${query}.`;
}

await driver.agent({ baseURL, sessions: managerFor(driver, baseURL, dir), stream: stream === "true", lookup })(text);
