#!/usr/bin/env node
import { runCli } from "./program.js";
import { processIo } from "./shared/io.js";

const exitCode = await runCli(process.argv.slice(2), processIo());
process.exitCode ||= exitCode;
