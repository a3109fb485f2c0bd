import type { Handle } from "../../conversation/handle.js";
import type { Runtime } from "../core/runtime.js";
import { LEAST_STORED_CHARS } from "./out-of-view.js";

/** After a compaction: indexes what has left the view, so that the next turn need not. */
export async function indexSoon(runtime: Runtime, handle: Handle): Promise<void> {
  const { key, log } = handle.conversation;
  const isSmall = (log?.info?.bytes ?? 0) < LEAST_STORED_CHARS && log?.reader.header?.parentSession === undefined;
  if (!runtime.config.recall.auto || isSmall) return;
  const { indexOf } = await import("./on-demand.js");
  indexOf(runtime, key).updateLater();
}
