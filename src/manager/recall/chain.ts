import { archiveBefore, isOwnParent, parentNameOf } from "../../conversation/ancestry.js";
import { TranscriptReader } from "../../conversation/transcript-reader.js";
import { fileNameOf } from "../../shared/text.js";
import type { LogInfo } from "../../storage/storage.js";
import { originOf } from "../../store/log-origin.js";
import type { SessionEntry } from "../../store/session-entry.js";
import { LIVE_LOG, liveNameOf } from "../../transcript/log-name.js";
import type { Runtime } from "../core/runtime.js";
import { seesBehind } from "./out-of-view.js";

export interface Keyed {
  key: string;
  row: SessionEntry;
}

export interface Link {
  reader: TranscriptReader;
  /** From before it was read, so that a write which races with the reading shows up as a change. */
  info: LogInfo;
  /** A reset ended it. Otherwise the next one, if any, began as a copy of one of its branches. */
  wasReset: boolean;
}

/** Damage is reported when a transcript is loaded to be used. */
export const readerOf = ({ storage }: Runtime, name: string): Promise<TranscriptReader> =>
  TranscriptReader.open(storage, name, () => {});

/** A key's transcripts, newest first, back to a wall. It ends before another key's part of a fork. */
export async function* chainOf(runtime: Runtime, keyed: Keyed, info: LogInfo): AsyncGenerator<Link> {
  const visited = new Set<string>();
  let link: Link | undefined = { reader: await readerOf(runtime, info.name), info, wasReset: false };
  while (link && !visited.has(link.info.name)) {
    visited.add(link.info.name);
    yield link;
    link = await linkBefore(runtime, keyed, link.reader);
  }
}

async function linkBefore(runtime: Runtime, keyed: Keyed, { header }: TranscriptReader): Promise<Link | undefined> {
  const { storage } = runtime;
  const parent = parentNameOf(header);
  const archive =
    parent === undefined && seesBehind(runtime, header) ? await archiveBefore(storage, header) : undefined;
  // An archive keeps its live name if the reset was cut short.
  const names = archive ? [archive, liveNameOf(archive)].map(fileNameOf) : (parent?.match(LIVE_LOG) ?? []);
  for (const name of names) {
    const info = LIVE_LOG.test(liveNameOf(name)) && (await storage.statLog(name));
    if (!info) continue;
    const reader = await readerOf(runtime, name);
    const [owner, earlier] = [header, reader.header].map((its) => originOf(JSON.stringify(its ?? null)).owner);
    const hasChangedHands = archive !== undefined && owner !== undefined && earlier !== undefined && owner !== earlier;
    if (hasChangedHands || !(await isOwnParent(storage, keyed, header, reader))) return undefined;
    return { reader, info, wasReset: archive !== undefined };
  }
  return undefined;
}
