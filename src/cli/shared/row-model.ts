import type { ModelSpec } from "../../budget/model.js";
import type { Config } from "../../config/config.js";
import type { SessionEntry } from "../../store/session-entry.js";

/** What the configuration says about windows. */
export type StatedWindows = Pick<Config, "models" | "contextTokens">;

export const ASSUMED_WINDOW = 200_000;

/** The id of the model that last answered in a session. */
export function modelIdOf(row: SessionEntry | undefined): string | undefined {
  if (typeof row?.model !== "string" || row.model === "") return undefined;
  return typeof row.modelProvider === "string" ? `${row.modelProvider}/${row.model}` : row.model;
}

/** The window that the row or else the configuration states. */
export function windowOf(row: SessionEntry | undefined, windows: StatedWindows): number | undefined {
  const stated = [row?.contextTokens, windows.models[modelIdOf(row) ?? ""]?.contextWindow, windows.contextTokens];
  return stated.find((tokens) => Number.isSafeInteger(tokens) && Number(tokens) > 0);
}

/** A session's model, as far as its row and the configuration tell. */
export function modelOf(row: SessionEntry | undefined, windows: StatedWindows): ModelSpec {
  return { id: modelIdOf(row) ?? "unknown/unknown", contextWindow: windowOf(row, windows) ?? ASSUMED_WINDOW };
}
