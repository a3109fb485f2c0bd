import type { Command } from "commander";
import type { Io } from "../shared/io.js";
import { addExamples, addStoreOptions } from "../shared/options.js";
import type { DoctorOptions } from "./doctor.js";

export function registerDoctor(program: Command, io: Io): void {
  const command = program
    .command("doctor")
    .summary("find, explain and repair damage")
    .description(
      "Check the store, the transcripts, the locks and the configuration. Without --fix nothing is changed. " +
        "The exit code is 1 if something needs attention.",
    )
    .option("--fix", "repair what is not in use, keeping the originals");
  addStoreOptions(command).action(async (options: DoctorOptions) => {
    const { doctor } = await import("./doctor.js");
    await doctor(io, options);
  });
  addExamples(command, "doctor --store ./sessions", "doctor --all-agents --fix");
}
