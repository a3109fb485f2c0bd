import { once, setMaxListeners } from "node:events";

export const EXIT = { ok: 0, failure: 1, usage: 2 } as const;

export interface Output {
  write(text: string): void;
  /** Resolves when the reader has caught up. Long output waits for it, so that memory stays flat. */
  drained?(): Promise<unknown>;
  isTTY?: boolean;
  columns?: number;
}

/** All that a command takes from its process, so that it can also run inside another program. */
export interface Io {
  stdout: Output;
  stderr: Output;
  env: Record<string, string | undefined>;
  /** Aborts on Ctrl-C, and when nobody reads stdout any more. */
  signal: AbortSignal;
  /** A command sets it to end in failure without throwing. */
  exitCode?: number;
}

/** The reason of `Io.signal` when stdout is gone, as after `head`. The command then ends with no more to say. */
export const PIPE_CLOSED: Error = new Error("The output was closed.");

export function processIo(): Io {
  const stop = new AbortController();
  // Many waits listen at once, which Node would report as a leak.
  setMaxListeners(0, stop.signal);
  const outputOf = (stream: NodeJS.WriteStream): Output => ({
    write: (text) => void stream.write(text),
    drained: async () => stream.writableNeedDrain && once(stream, "drain", { signal: stop.signal }),
    isTTY: stream.isTTY,
    columns: stream.columns,
  });
  process.stdout.on("error", (error: NodeJS.ErrnoException) => {
    if (error.code !== "EPIPE") {
      process.stderr.write(`threadkeep: Cannot write the output. ${error.message}\n`);
      process.exitCode = EXIT.failure;
    }
    stop.abort(PIPE_CLOSED);
  });
  process.stderr.on("error", () => {});
  // Only the first is caught, so a second Ctrl-C ends the process at once.
  process.once("SIGINT", () => stop.abort(new Error("Interrupted.")));
  return { stdout: outputOf(process.stdout), stderr: outputOf(process.stderr), env: process.env, signal: stop.signal };
}
