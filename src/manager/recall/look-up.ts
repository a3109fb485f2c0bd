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
import { findAll, findById } from "./find.js";

export async function search(
  task: Task,
  text: string,
  { limit = 10, excerptLength = 240 }: SearchOptions,
): Promise<SearchHit[]> {
  const query = queryOf(text, task.runtime.now());
  return (await findAll(task, query, { limit, perMessage: true })).map((found) => ({
    ...factsOf(found),
    ...excerptOf(found.text, query, found, excerptLength),
    score: found.score,
  }));
}

export async function recall(
  { runtime, handle, signal }: Task,
  id: string,
  { page = 1, pageLength = 8000 }: RecallOptions,
): Promise<Recalled> {
  const { key, row, usableLog: log } = await handle.current(signal);
  const candidates = await findById(runtime, { key, row, log }, id.trim(), signal);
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

function factsOf({ id, role, time, toolName }: Pick<Found, "id" | "role" | "time" | "toolName">): MessageFacts {
  return {
    id,
    role: role as MessageFacts["role"],
    time: time === 0 ? "" : new Date(time).toISOString(),
    ...(toolName !== undefined && { toolName }),
  };
}
