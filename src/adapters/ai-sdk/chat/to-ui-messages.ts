import type { UIMessage } from "ai";
import { type Message, type Session, type SessionStatus, ThreadkeepError } from "../../../index.js";
import * as z from "../../../shared/schema.js";
import { validate } from "../../../shared/validate.js";
import { UI_READER, type UiReader, type UiSource, uiOf } from "../../../transcript/ui-record.js";
import { answerOf } from "./answer.js";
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

type Group = [UiSource, ...UiSource[]];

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
    const groups = grouped(sources).slice(isAll ? 0 : 1);
    const asking = groups.findLast((group) => group[0].message.role === "user" || hasPendingCall(group, status));
    const loaded = groups
      .map((group) => toLoaded(group, group === asking ? status : undefined))
      .filter(({ shown }) => shown.parts.some((part) => !isBlank(part)));
    if (isAll || loaded.length >= limit) return loaded.slice(-limit);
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

/** A user's message stands alone. The steps and results of an answer go together. */
function grouped(sources: readonly UiSource[]): Group[] {
  const groups: Group[] = [];
  let answer: Group | undefined;
  for (const source of sources) {
    const { message } = source;
    if (message.role === "toolResult") answer?.push(source);
    else if (message.role === "user") {
      groups.push([source]);
      answer = undefined;
    } else if (message.role === "assistant") {
      if (answer && continues(answer, message)) answer.push(source);
      else {
        answer = [source];
        groups.push(answer);
      }
    }
  }
  return groups;
}

const idOf = ([first]: Group): string => uiOf(first.message)?.id ?? first.id;

function continues(answer: Group, step: Message): boolean {
  const id = uiOf(step)?.id;
  return id === undefined ? answer.at(-1)?.message.role === "toolResult" : id === idOf(answer);
}

function toLoaded(group: Group, status: SessionStatus | undefined): Loaded {
  const [{ id, message, versions }] = group;
  const messages = group.map((source) => source.message);
  const record = group.find((source) => source.record)?.record;
  const shown = message.role === "user" ? questionOf(id, message) : answerOf(idOf(group), messages, record, status);
  return { shown: { ...shown, ...(versions && { versions }) }, messages };
}
