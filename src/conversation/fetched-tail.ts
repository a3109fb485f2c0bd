import type { LogLine, Storage } from "../storage/storage.js";

/** Reads a log backward, starting with its last lines if those came with the lock. */
export async function* backwardFrom(storage: Storage, name: string, tail: LogLine[] = []): AsyncGenerator<LogLine[]> {
  if (tail.length > 0) yield tail;
  yield* storage.readLogBackward(name, tail.at(-1)?.position);
}
