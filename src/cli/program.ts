import { createRequire } from "node:module";
import { Command, CommanderError } from "commander";
import { messageOf, ThreadkeepError } from "../shared/error.js";
import { registerCompact, registerExport, registerHistory } from "./conversation/command.js";
import { registerCopy } from "./copy/command.js";
import { registerDoctor } from "./doctor/command.js";
import { registerErase } from "./erase/command.js";
import { registerImport } from "./import/command.js";
import { registerInspect } from "./inspect/command.js";
import { registerAgents, registerSessions, registerStatus } from "./sessions/command.js";
import { EXIT, type Io, PIPE_CLOSED } from "./shared/io.js";
import { addExamples, UsageError } from "./shared/options.js";
import { safeText, warn } from "./shared/output.js";
import { redactArguments } from "./shared/redact.js";
import { registerSimulate } from "./simulate/command.js";

const COMMANDS = [
  registerStatus,
  registerSessions,
  registerHistory,
  registerExport,
  registerInspect,
  registerSimulate,
  registerCompact,
  registerCopy,
  registerImport,
  registerErase,
  registerAgents,
  registerDoctor,
];

const NOTES = `
Without --store, the store is session.store in the configuration, or else
<state>/agents/<agent>/sessions. <state> is $OPENCLAW_STATE_DIR or ~/.openclaw.

Exit codes: 0 done, 1 failed, 2 wrong usage.`;

/** Each command's file declares its arguments, and imports its work only when it runs, so that start-up is quick. */
function createProgram(io: Io, argv: readonly string[]): Command {
  const program = new Command("threadkeep")
    .description("Look into and look after an agent's sessions. Safe beside a running agent.")
    .version(createRequire(import.meta.url)("threadkeep/package.json").version)
    .exitOverride()
    .showHelpAfterError("(add --help for usage)")
    .configureOutput({
      writeOut: (text) => io.stdout.write(text),
      writeErr: (text) => io.stderr.write(safeText(redactArguments(text, argv))),
    });
  for (const register of COMMANDS) register(program, io);
  addExamples(program, "status --store ./sessions", "history agent:main:chat:42", "help export");
  program.addHelpText("after", NOTES);
  return program;
}

/** Runs one command, given the arguments after the program's name, and gives its exit code. */
export async function runCli(argv: readonly string[], io: Io): Promise<number> {
  try {
    await createProgram(io, argv).parseAsync(argv, { from: "user" });
    return io.exitCode ?? EXIT.ok;
  } catch (thrown) {
    if (thrown instanceof CommanderError) return thrown.exitCode === 0 ? EXIT.ok : EXIT.usage;
    if (io.signal.reason === PIPE_CLOSED) return io.exitCode ?? EXIT.ok;
    const error: unknown = io.signal.aborted ? io.signal.reason : thrown;
    const code = error instanceof ThreadkeepError ? `${error.code}: ` : "";
    warn(io, code + redactArguments(messageOf(error), argv));
    return error instanceof UsageError ? EXIT.usage : EXIT.failure;
  }
}
