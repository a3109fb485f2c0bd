import { isRuntimeContext, markHousekeeping } from "../../context/housekeeping.js";
import type { Source } from "../../recall/corpus.js";
import { ColumnsBuilder } from "../../recall/index-format/columns.js";
import { searchedText } from "../../recall/original.js";
import type { Pace } from "../../shared/pacer.js";
import type { Entry } from "../../transcript/entry.js";
import type { ModelMessage } from "../../transcript/message.js";
import { modelMessageOf } from "../../transcript/model-message.js";
import { entryOn, type Gap, type Missing } from "./gap.js";
import { type Snapshot, StaleIndex, segmentOf } from "./snapshot.js";

export function sourceOf({ timestamp }: Entry, message: ModelMessage): Source {
  return {
    role: message.role,
    text: searchedText(message),
    time: new Date(timestamp).getTime() || 0,
    ...(message.role === "user" && typeof message.speaker === "string" && { speaker: message.speaker }),
    ...(message.role === "toolResult" && typeof message.toolName === "string" && { toolName: message.toolName }),
  };
}

/** Indexes a gap, oldest first, about `chars` at a time. */
export class Extension {
  private done = 0;

  constructor(
    private readonly gap: Gap,
    private readonly pace: Pace,
  ) {}

  /** `snapshot` is the gap's base, or holds the same messages as the one that this gave last. */
  async next(snapshot: Snapshot, chars: number): Promise<Snapshot> {
    const { gap, pace } = this;
    const batch: Missing[] = [];
    let taken = 0;
    for (let one = gap.missing[this.done]; one && (taken < chars || batch.at(-1)?.isOpen); ) {
      batch.push(one);
      taken += one.chars;
      one = gap.missing[++this.done];
    }
    const entries = await entriesOf(batch, pace);
    const items = [...entries].map(([one, entry], index) => ({ one, entry, index, isLeftOut: false }));
    markHousekeeping(items);
    const builder = new ColumnsBuilder();
    for (const { one, entry, isLeftOut } of items) {
      const message = isLeftOut || isRuntimeContext(entry) ? null : modelMessageOf(entry);
      await builder.add(entry.id, one.position, one.next, message ? sourceOf(entry, message) : undefined, pace);
    }
    const body = await builder.finish(pace);
    const isComplete = this.done === gap.missing.length;
    return {
      ...snapshot,
      segments: batch.length > 0 ? [...snapshot.segments, segmentOf(body)] : snapshot.segments,
      tip: isComplete ? gap.tip : undefined,
      isComplete,
      unsavedChars: snapshot.unsavedChars + taken,
    };
  }
}

/** In the order of the batch, with one pass over each transcript. */
async function entriesOf(batch: readonly Missing[], pace: Pace): Promise<Map<Missing, Entry>> {
  const entries: Array<[Missing, Entry]> = [];
  const left = [...batch];
  for (let one = left.at(-1); one; one = left.at(-1)) {
    if (one.entry) {
      entries.push([one, one.entry]);
      left.pop();
      continue;
    }
    const { reader } = one;
    reading: for await (const lines of reader.backward(one.next || undefined)) {
      for (const line of lines) {
        if (line.position > one.position) continue;
        const entry = line.position === one.position && entryOn(line);
        if (!entry) break reading;
        entries.push([one, entry]);
        left.pop();
        one = left.at(-1);
        if (one?.reader !== reader) break reading;
      }
      await pace();
    }
    if (one?.reader === reader) throw new StaleIndex(`${reader.name} changed while it was indexed.`);
  }
  return new Map(entries.reverse());
}
