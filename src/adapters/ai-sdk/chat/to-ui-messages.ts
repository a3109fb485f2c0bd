import type { UIMessage } from "ai";
import { type Message, type Session, type SessionStatus, ThreadkeepError } from "../../../index.js";
import * as z from "../../../shared/schema.js";
import { validate } from "../../../shared/validate.js";
import { UI_READER, type UiReader, type UiSource } from "../../../transcript/ui-record.js";
import { answerOf } from "./answer.js";
import { type Group, grouped, idOf } from "./groups.js";
import { questionOf } from "./question.js";

/** A UI message as it is loaded. */
export type StoredUIMessage<Shown extends UIMessage = UIMessage> = Shown & {
  /** Set if it has alternatives, oldest first. `session.branch(ids[n])` goes to the end of one. */
  versions?: { ids: string[]; current: number };
};

/** A UI message, and the stored messages that it stands for. */
export interface Loaded {
  shown: StoredUIMessage;
  messages: Message[];
}

const pageSchema = z.lazy(() =>
  z.strictObject({ limit: z.int().positive().optional(), before: z.string().min(1).optional() }),
);

/** The last `limit` (100) messages as `useChat` had them, or those before the message `before`, oldest first. */
export async function toUIMessages<Shown extends UIMessage = UIMessage>(
  session: Session,
  page: { limit?: number; before?: string } = {},
): Promise<Array<StoredUIMessage<Shown>>> {
  const { limit = 100, before } = validate(pageSchema, page, "INVALID_ARGUMENT", "page");
  return (await load(session, limit, before)).map(({ shown }) => shown as StoredUIMessage<Shown>);
}

export function readerOf(session: Session): UiReader {
  const reader: UiReader | undefined = Reflect.get(Object(session), UI_READER);
  if (!reader) throw new ThreadkeepError("INVALID_ARGUMENT", "Give a session, such as sessions.open(target).");
  return reader;
}

export async function load(session: Session, limit: number, before?: string): Promise<Loaded[]> {
  const reader = readerOf(session);
  const status = before === undefined ? await session.status() : undefined;
  let sources: UiSource[] = [];
  // An answer is any number of messages, so the oldest one that has been read may lack its first steps.
  for (let size = Math.min(2 * limit + 2, 1000); ; size *= 2) {
    const older = await reader.page(size, sources[0]?.id ?? before);
    sources = [...older, ...sources];
    const isAll = older.length < size;
    const { groups, whole, within } = grouped(sources);
    const asking = groups.findLast((group) => group[0].message.role === "user" || hasPendingCall(group, status));
    const loaded = groups
      .slice(isAll ? 0 : whole)
      .map((group) => ({ ...toLoaded(group, group === asking ? status : undefined), isWithin: within.has(group) }))
      .filter(({ shown }) => shown.parts.some((part) => !isBlank(part)));
    // The page before one that began within an answer would lack the end of that answer.
    const start = loaded.findLastIndex(({ isWithin }, at) => !isWithin && at <= loaded.length - limit);
    if (isAll || start >= 0) return loaded.slice(Math.max(0, start));
  }
}

/** The last answer, or the one with this id, unless the user has written since. */
export async function recentAnswer(session: Session, id?: string): Promise<Loaded | undefined> {
  for (let limit = 1; ; limit *= 8) {
    const loaded = await load(session, limit);
    const found = loaded.findLast(({ shown }) => shown.role === "user" || shown.id === (id ?? shown.id));
    if (found || loaded.length < limit) return found?.shown.role === "assistant" ? found : undefined;
  }
}

const isBlank = (part: UIMessage["parts"][number]): boolean =>
  part.type === "step-start" || (part.type === "text" && part.text === "");

function hasPendingCall(group: Group, status: SessionStatus | undefined): boolean {
  const ids = status?.pendingCalls.map(({ id }) => id) ?? [];
  return group.some(
    ({ message }) =>
      message.role === "assistant" && message.content.some((block) => ids.includes(Reflect.get(block, "id"))),
  );
}

function toLoaded(group: Group, status: SessionStatus | undefined): Loaded {
  const [{ id, message, versions }] = group;
  const messages = group.map((source) => source.message);
  const record = group.find((source) => source.record)?.record;
  const shown = message.role === "user" ? questionOf(id, message) : answerOf(idOf(group), messages, record, status);
  return { shown: { ...shown, ...(versions && { versions }) }, messages };
}
