import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { parseArgs } from "node:util";
import { chat } from "./chat.js";
import { replayFile } from "./replay-file.js";
import { runScenario } from "./scenario.js";

const USAGE = `Usage: npm run demo -- [transcript.jsonl | base URL] [--window TOKENS] [--model NAME] [--dir FOLDER]

  no argument       a long tool-using conversation, offline
  transcript.jsonl  replays an OpenClaw or pi transcript
  base URL          chats with a Chat Completions server, such as http://127.0.0.1:8080/v1 (reads OPENAI_API_KEY)
  --window          the context window (default 8192)
  --dir             keeps the sessions in this folder, instead of a temporary one`;

async function main(): Promise<void> {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: {
      window: { type: "string", default: "8192" },
      model: { type: "string", default: "default" },
      dir: { type: "string" },
      help: { type: "boolean", short: "h" },
    },
  });
  if (values.help) return console.log(USAGE);
  // npm runs scripts in the package's folder, and says where it was called from.
  const fromCaller = (path: string): string => resolve(process.env.INIT_CWD ?? "", path);
  const [source] = positionals;
  const dir = values.dir ? fromCaller(values.dir) : await mkdtemp(join(tmpdir(), "threadkeep-demo-"));
  const setting = { dir, contextWindow: Number(values.window) };
  try {
    if (source === undefined) await runScenario(setting);
    else if (/^https?:\/\//i.test(source)) await chat(setting, source, values.model);
    else await replayFile(setting, fromCaller(source));
  } finally {
    if (!values.dir) await rm(dir, { recursive: true });
  }
}

main().catch((error: Error) => {
  console.error(error.message);
  process.exitCode = 1;
});
