import { isObject, type JsonObject } from "../shared/json.js";
import type { Entry } from "./entry.js";
import type { HostEntry } from "./host-entry.js";
import type { Message } from "./message.js";

// A chat UI has ids of its own, and shows more than a model is sent. A message names its UI message in `ui.id`.
// What is known only once an answer has ended goes in a record with that id, wherever the transcript then stands.

export const UI_RECORD = "ui-message";

export function uiOf(message: Message): (JsonObject & { id: string }) | undefined {
  const ui: unknown = Reflect.get(message, "ui");
  return isObject(ui) && typeof ui.id === "string" ? (ui as JsonObject & { id: string }) : undefined;
}

/** The UI message that an entry is a part or a record of. */
export function uiIdOf(entry: Entry): string | undefined {
  if (entry.type === "message") return isObject(entry.message) ? uiOf(entry.message)?.id : undefined;
  const data = entry.type === "custom" && entry.customType === UI_RECORD ? entry.data : undefined;
  return isObject(data) && typeof data.id === "string" ? data.id : undefined;
}

/** A message of the active branch, with what a UI needs besides. */
export interface UiSource {
  /** The id of its entry. */
  id: string;
  message: Message;
  /** The newest record of its UI message. */
  record?: unknown;
  /** If it has alternatives: the last entry of each one's branch, and which is its own. */
  versions?: { ids: string[]; current: number };
}

/** What an adapter needs of a session for a UI. Each id is a UI's or an entry's. */
export interface UiReader {
  page(limit: number, before: string | undefined): Promise<UiSource[]>;
  /** The first message of each id that is stored, on whichever branch. The active one is preferred. */
  find(ids: readonly string[]): Promise<Map<string, UiSource & { isRetracted: boolean }>>;
  /** Appends the entries of each id that is not stored. No other writer comes between the look and the write. */
  appendNew(entries: ReadonlyMap<string, ReadonlyArray<Message | HostEntry>>): Promise<void>;
  /** Gives the manager's `waitUntil` work that may outlast both its turn and its response. */
  keepHostAlive(work: Promise<void>): void;
}

export const UI_READER: unique symbol = Symbol("UI reader");
