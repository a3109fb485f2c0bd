import { type Command, InvalidArgumentError } from "commander";
import type { Io } from "../shared/io.js";
import {
  addExamples,
  addStoreOptions,
  agentId,
  configOption,
  jsonOption,
  KEY_HELP,
  nonEmpty,
  positiveInteger,
  storeOption,
  UsageError,
} from "../shared/options.js";

function minutes(text: string): number {
  if (!(Number(text) > 0 && Number.isFinite(Number(text)))) throw new InvalidArgumentError("Use a number above 0.");
  return Number(text);
}

const limit = (text: string): number | "all" => (text.toLowerCase() === "all" ? "all" : positiveInteger(text));

export function registerStatus(program: Command, io: Io): void {
  const command = program
    .command("status")
    .description("show where the store is and what it holds, or how full one session is")
    .argument("[key]", KEY_HELP, nonEmpty)
    .action(async (key, options) => (await import("./status.js")).showStatus(io, key, options));
  addExamples(addStoreOptions(command), "status --all-agents", "status agent:main:chat:42 --store ./sessions");
}

export function registerSessions(program: Command, io: Io): void {
  const sessions = program
    .command("sessions")
    .description("list sessions, newest first, or clean them up")
    .option("--active <minutes>", "only those updated in the last minutes", minutes)
    .option("--owner <owner>", "only those of one person", nonEmpty)
    .option("--limit <n|all>", "how many to show (default: 100)", limit)
    .option("--verbose", "add session ids, compaction counts and labels")
    .action(async (options) => (await import("./list.js")).listSessions(io, options));
  addExamples(addStoreOptions(sessions), "sessions --store ./sessions --active 60", "sessions --limit all --json");

  const cleanup = sessions
    .command("cleanup")
    .description("run maintenance now, with the limits in the configuration")
    .option("--dry-run", "report what would go, and remove nothing")
    .option("--enforce", 'act even if session.maintenance.mode is "warn"')
    .option("--active-key <key>", "keep this session as if it were in use", nonEmpty)
    .option("--fix-missing", "also remove rows whose transcript is absent or empty")
    .option("--fix-dm-scope", 'also remove single peers\' direct rows, if dmScope is "main"')
    .action(async () => {
      // The parent parses the options that both have, wherever they stand.
      const stray = ["active", "limit", "owner"].find((name) => name in sessions.opts());
      if (stray) throw new UsageError(`--${stray} belongs to "sessions", and does not narrow a cleanup.`);
      await (await import("./cleanup.js")).cleanUp(io, cleanup.optsWithGlobals());
    });
  addExamples(addStoreOptions(cleanup), "sessions cleanup --dry-run", "sessions cleanup --all-agents --enforce --json");
}

export function registerAgents(program: Command, io: Io): void {
  const command = program
    .command("agents")
    .description("delete an agent's sessions")
    .command("delete")
    .description("remove an agent's rows, and archive their transcripts")
    .argument("<id>", "the agent", agentId)
    .option("--dry-run", "list the sessions, and remove nothing")
    .addOption(storeOption())
    .addOption(configOption())
    .addOption(jsonOption())
    .action(async (agent, options) => (await import("./delete-agent.js")).deleteAgent(io, { ...options, agent }));
  addExamples(command, "agents delete support --dry-run", "agents delete support");
}
