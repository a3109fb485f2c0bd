import type { Storage } from "./storage.js";

export async function* textsOf(storage: Storage, name: string, signal?: AbortSignal): AsyncGenerator<string, void> {
  for await (const batch of storage.readLog(name)) {
    signal?.throwIfAborted();
    for (const { text } of batch) yield text;
  }
}

export async function allTextsOf(storage: Storage, name: string): Promise<string[]> {
  const texts: string[] = [];
  for await (const text of textsOf(storage, name)) texts.push(text);
  return texts;
}
