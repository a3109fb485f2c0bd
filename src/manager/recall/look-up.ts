import { excerptOf } from "../../recall/excerpt.js";
import {
  type MessageFacts,
  originalText,
  type Recalled,
  type RecallOptions,
  type SearchHit,
  type SearchOptions,
  searchedText,
} from "../../recall/original.js";
import { pageOf } from "../../recall/pages.js";
import { Ranking } from "../../recall/ranking.js";
import { termsOf } from "../../recall/terms.js";
import { ThreadkeepError } from "../../shared/error.js";
import { pacer } from "../../shared/pacer.js";
import { headOf } from "../../shared/text.js";
import type { ModelMessage } from "../../transcript/message.js";
import { modelMessageOf } from "../../transcript/model-message.js";
import { withoutCompactions } from "../../transcript/shown-message.js";
import type { Task } from "../core/task.js";
import { type EntryLocation, entryAt, locationOf } from "./catalogue.js";
import { pastOf } from "./past.js";

const LEAST_PREFIX = 4;

export async function search(
  { runtime, handle, signal }: Task,
  query: string,
  { limit = 10, excerptLength = 240 }: SearchOptions,
): Promise<SearchHit[]> {
  const pace = pacer(signal);
  const ranking = new Ranking<EntryLocation>(termsOf(query));
  for await (const { catalogue, cards } of pastOf(runtime, await handle.current(signal), pace))
    await catalogue.eachText(cards, pace, (card, folded) => ranking.add(locationOf(catalogue, card), folded));
  const hits: SearchHit[] = [];
  for (const { ref, score } of ranking.best(limit)) {
    const found = await originalAt(ref);
    if (found)
      hits.push({ ...found.facts, ...excerptOf(searchedText(found.message), ranking.weighted, excerptLength), score });
    await pace();
  }
  return hits;
}

export async function recall(
  task: Task,
  id: string,
  { page = 1, pageLength = 8000 }: RecallOptions,
): Promise<Recalled> {
  const location = await find(task, id.trim());
  const found = location && (await originalAt(location));
  if (!found) {
    throw new ThreadkeepError(
      "INVALID_ARGUMENT",
      `This conversation has no message ${JSON.stringify(headOf(id, 64))}. Give an id from a search or a placeholder, or at least its first ${LEAST_PREFIX} characters.`,
    );
  }
  const { text, pages } = pageOf(originalText(found.message), page, pageLength);
  if (page <= pages) return { ...found.facts, text, page, pages, message: found.message };
  throw new ThreadkeepError("INVALID_ARGUMENT", `That message has no page ${page}. Its last page is ${pages}.`);
}

/** The newest message with this very id, or else the only one whose id begins with it. */
async function find({ runtime, handle, signal }: Task, id: string): Promise<EntryLocation | undefined> {
  const prefix = id.toLowerCase();
  const candidates = new Map<string, EntryLocation>();
  for await (const { catalogue, cards } of pastOf(runtime, await handle.current(signal), pacer(signal))) {
    for (const card of cards) {
      if (card.link.id === id) return locationOf(catalogue, card);
      if (prefix.length >= LEAST_PREFIX && candidates.size < 5 && card.link.id.toLowerCase().startsWith(prefix))
        candidates.set(card.link.id, locationOf(catalogue, card));
    }
  }
  if (candidates.size <= 1) return [...candidates.values()][0];
  throw new ThreadkeepError(
    "INVALID_ARGUMENT",
    `Several ids begin with ${JSON.stringify(id)}. Give a whole one, such as: ${[...candidates.keys()].join(", ")}.`,
  );
}

async function originalAt(
  location: EntryLocation,
): Promise<{ facts: MessageFacts; message: ModelMessage } | undefined> {
  const entry = await entryAt(location);
  const message = entry && modelMessageOf(entry);
  if (!entry || !message) return undefined;
  const tool = message.role === "toolResult" && typeof message.toolName === "string" && { toolName: message.toolName };
  const time = new Date(entry.timestamp).toJSON() ?? "";
  return { facts: { id: entry.id, role: message.role, time, ...tool }, message: withoutCompactions(message) };
}
