import { textOf } from "threadkeep";
import { expect } from "vitest";
import { textsOf } from "../storage/support.js";
import { labelsIn, type OpenFolder, type Report } from "./workload.js";

interface Chat {
  /** Acknowledged in the present session. */
  live: string[];
  /** Acknowledged in sessions that have been reset or deleted. */
  archived: string[];
  fields: string[];
  /** A reset or delete has started, and may or may not have happened. */
  isEnding: boolean;
}

/** What has been acknowledged, by chat. */
export type Ledger = Record<string, Chat>;

function archive(chat: Chat) {
  chat.archived.push(...chat.live.splice(0));
}

/** With `durableOnly`, it notes only what is promised to outlast a power cut. */
export function note(ledger: Ledger, { chat: name, operation, label, done }: Report, durableOnly = false) {
  ledger[name] ??= { live: [], archived: [], fields: [], isEnding: false };
  const chat = ledger[name];
  if (["/new", "reset", "delete"].includes(operation)) {
    chat.isEnding = !done;
    if (done) archive(chat);
  }
  if (!done) return;
  if (operation === "turn") chat.live.push(`@${label}@`, `@${label}_answer@`);
  if (durableOnly) return;
  if (operation === "update") chat.fields.push(label);
  if (operation === "append" || operation === "pin") chat.live.push(`@${label}@`);
}

/** Checks the folder against the ledger, and settles the resets that were in doubt. */
export async function expectKept({ sessions, storage }: OpenFolder, ledger: Ledger, where: string) {
  const rows = await sessions.list();
  const stored = new Set<string>();
  for (const { name } of await storage.listLogs())
    for (const label of labelsIn((await textsOf(storage.readLog(name))).join())) stored.add(label);

  for (const [name, chat] of Object.entries(ledger)) {
    const { messages } = await sessions.open(name).context();
    const shown = new Set(labelsIn(messages.map(textOf).join()));
    if (chat.isEnding && shown.size === 0) archive(chat);
    chat.isEnding = false;
    const row = rows.find(({ key }) => key === `agent:main:chat:${name}-row`);
    const faults = {
      lost: chat.live.filter((label) => !shown.has(label)),
      revived: chat.archived.filter((label) => shown.has(label)),
      notArchived: chat.archived.filter((label) => !stored.has(label)),
      lostFields: chat.fields.filter((field) => !row?.[field]),
    };
    expect(faults, `${name}, ${where}`).toEqual({ lost: [], revived: [], notArchived: [], lostFields: [] });
  }
}
