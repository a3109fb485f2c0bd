import { parseJson } from "../../shared/json.js";
import { textsOf } from "../../storage/texts-of.js";
import { isDerivedName } from "../../transcript/log-name.js";
import type { Runtime } from "../core/runtime.js";
import { Family } from "./family.js";
import { notesOf } from "./notes.js";
import { logsOf } from "./own-logs.js";
import type { CheckedSubject } from "./subject.js";

/** What `erase` would remove, as pieces of one JSON document. It holds one batch of lines at a time. */
export async function* exportJson(
  runtime: Runtime,
  subject: CheckedSubject,
  signal: AbortSignal | undefined,
): AsyncGenerator<string, void> {
  const { storage } = runtime;
  // A reader may walk away at any time, so `close` does not wait for it.
  runtime.conversations.startWork()();
  const family = new Family(runtime, signal);
  const written = new Set<string>();

  async function* logText(name: string): AsyncGenerator<string, void> {
    yield `{"name":${JSON.stringify(name)},"lines":[`;
    let comma = "";
    for await (const line of textsOf(storage, name, signal)) {
      yield comma + (parseJson(line) === undefined ? JSON.stringify(line) : line);
      comma = ",\n";
    }
    yield "]}";
  }

  yield '{"conversations":[';
  let count = 0;
  for await (const member of family.of(subject)) {
    const { key, owner, isWhole } = member;
    const row = isWhole ? await storage.getRow(key) : undefined;
    const names = (await logsOf(storage, member, row, family.keys)).filter(
      (name) => !written.has(name) && !isDerivedName(name),
    );
    const notes = isWhole ? notesOf(runtime, key, row) : undefined;
    let note = await notes?.next();
    if (!row && names.length === 0 && !note?.value) continue;
    yield `${count++ > 0 ? ",\n" : ""}${JSON.stringify({ key, owner, row: row ?? null }).slice(0, -1)},"logs":[`;
    for (const [index, name] of names.entries()) {
      written.add(name);
      if (index > 0) yield ",";
      yield* logText(name);
    }
    yield '],"notes":[';
    for (let comma = ""; note?.value; comma = ",", note = await notes?.next()) yield comma + JSON.stringify(note.value);
    yield "]}";
  }
  yield "]}\n";
}
