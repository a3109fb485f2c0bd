import { Handle } from "../../conversation/handle.js";
import { parseJson } from "../../shared/json.js";
import type { Lock, LogInfo } from "../../storage/storage.js";
import { textsOf } from "../../storage/texts-of.js";
import { logsFound, originOfLog, rowsFound } from "../../storage/traces.js";
import { transcriptNamesIn } from "../../store/row-references.js";
import { TAG } from "../../store/tags.js";
import type { Entry } from "../../transcript/entry.js";
import { resumePointName } from "../../transcript/log-name.js";
import { type RecallBlock, recallBlockOf } from "../../transcript/recall-entry.js";
import type { Runtime } from "../core/runtime.js";

/** The entry stays, since the next one names it as its parent. */
function emptied(line: string): string {
  const entry: { data: RecallBlock } = JSON.parse(line);
  return JSON.stringify({ ...entry, data: { ...entry.data, text: "", sources: [] } });
}

/** The other conversations that a line quotes, if it is a recalled block. */
function quotedBy(line: string): string[] {
  const entry = line.includes('"threadkeep.recall"') ? (parseJson(line) as Entry | undefined) : undefined;
  return (entry && recallBlockOf(entry)?.sources.flatMap(({ key }) => key ?? [])) ?? [];
}

/** Takes what was recalled from erased chats out of their owner's other transcripts. Each is read once, unless it changes. */
export class RecalledCopies {
  private readonly read = new Map<string, Pick<LogInfo, "version"> & { quoted: Set<string> }>();

  constructor(
    private readonly runtime: Runtime,
    private readonly signal: AbortSignal | undefined,
  ) {}

  async remove(owner: string, erased: ReadonlySet<string>): Promise<void> {
    const { storage, conversations } = this.runtime;
    for (const [name, rowKey] of await this.logsOf(owner)) {
      if (![...(await this.quotedIn(name))].some((key) => erased.has(key))) continue;
      const key = rowKey ?? (await originOfLog(storage, name)).key ?? name;
      // An ordinary write would move the chat to the top of its owner's list.
      await Handle.use(conversations, key, { mode: "shared", signal: this.signal }, async ({ conversation }) => {
        const { lock, release } = await conversation.keyLock.hold(this.signal);
        try {
          await conversation.write(lock, async () => {
            await this.rewrite(name, erased, lock);
            conversation.log = undefined;
            await conversation.reload();
          });
        } finally {
          await release();
        }
      });
    }
  }

  /** With the key of the row that names each. A chat that was given its owner later has headers that do not show it. */
  private async logsOf(owner: string): Promise<Map<string, string | undefined>> {
    const { storage } = this.runtime;
    const logs = new Map<string, string | undefined>();
    for await (const name of logsFound(storage, { tag: TAG.owner(owner) })) logs.set(name, undefined);
    for await (const [key, row] of rowsFound(storage, { tags: [TAG.owner(owner)] })) {
      const names = transcriptNamesIn(key, row);
      if (!names.every((name) => logs.has(name)))
        for await (const name of logsFound(storage, { tag: TAG.key(key) })) logs.set(name, key);
      for (const name of names) logs.set(name, key);
    }
    return logs;
  }

  private async quotedIn(name: string): Promise<Set<string>> {
    const { storage } = this.runtime;
    const info = await storage.statLog(name);
    const known = this.read.get(name);
    if (known && known.version === info?.version) return known.quoted;
    const quoted = new Set<string>();
    if (!info) return quoted;
    for await (const line of textsOf(storage, name, this.signal)) for (const key of quotedBy(line)) quoted.add(key);
    this.read.set(name, { version: info.version, quoted });
    return quoted;
  }

  private async rewrite(name: string, erased: ReadonlySet<string>, lock: Lock): Promise<void> {
    const { storage } = this.runtime;
    if (!(await storage.statLog(name))) return;
    const lines: string[] = [];
    for await (const line of textsOf(storage, name, this.signal))
      lines.push(quotedBy(line).some((key) => erased.has(key)) ? emptied(line) : line);
    await storage.deleteLog(resumePointName(name), { lock });
    await storage.writeLog(name, lines, { lock });
  }
}
