import { excerptOf } from "../../recall/excerpt.js";
import type { Found } from "../../recall/found.js";
import { LEAST_PREFIX } from "../../recall/index-format/columns.js";
import {
  type MessageFacts,
  originalText,
  type Recalled,
  type RecallOptions,
  type SearchHit,
  type SearchOptions,
} from "../../recall/original.js";
import { pageOf } from "../../recall/pages.js";
import { queryOf } from "../../recall/query.js";
import { ThreadkeepError } from "../../shared/error.js";
import { headOf } from "../../shared/text.js";
import type { Task } from "../core/task.js";
import { openBeyond } from "./beyond.js";
import { findAll, findById, type Searched } from "./find.js";
import type { Original } from "./originals.js";

export async function search(
  task: Task,
  text: string,
  { limit = 10, excerptLength = 240 }: SearchOptions,
): Promise<SearchHit[]> {
  const query = queryOf(text, task.runtime.now(), { isSearch: true });
  return (await findAll(task, query, { limit, perMessage: true })).map((found) => ({
    ...factsOf(found),
    ...excerptOf(found.text, query, found, excerptLength),
    score: found.score,
  }));
}

export async function recall(
  task: Task,
  id: string,
  { page = 1, pageLength = 8000 }: RecallOptions,
): Promise<Recalled> {
  const { runtime, handle, signal } = task;
  const { key, row, usableLog: log } = await handle.current(signal);
  const messagesIn = (chat: Searched): Promise<Original[]> => findById(runtime, chat, id.trim(), signal);
  const own = await messagesIn({ key, row, log });
  const candidates = own.length > 0 ? own : await openBeyond(task, { key, row }, id.trim(), messagesIn);
  const [found] = candidates;
  if (!found) {
    throw new ThreadkeepError(
      "INVALID_ARGUMENT",
      `This conversation has no message ${JSON.stringify(headOf(id, 64))}. Give an id from a search or a placeholder, or at least its first ${LEAST_PREFIX} characters.`,
    );
  }
  if (candidates.length > 1) {
    throw new ThreadkeepError(
      "INVALID_ARGUMENT",
      `Several ids begin with ${JSON.stringify(id.trim())}. Give a whole one, such as: ${candidates.map((one) => one.id).join(", ")}.`,
    );
  }
  const { text, pages } = pageOf(originalText(found.message), page, pageLength);
  if (page <= pages) return { ...factsOf(found), text, page, pages, message: found.message };
  throw new ThreadkeepError("INVALID_ARGUMENT", `That message has no page ${page}. Its last page is ${pages}.`);
}

function factsOf({
  id,
  role,
  time,
  toolName,
  speaker,
  key,
  file,
}: Omit<Found, "start" | "end" | "score">): MessageFacts {
  return {
    id,
    role,
    time: time === 0 ? "" : new Date(time).toISOString(),
    ...(toolName !== undefined && { toolName }),
    ...(speaker !== undefined && { speaker }),
    ...(key !== undefined && { key }),
    ...(file !== undefined && { file }),
  };
}
