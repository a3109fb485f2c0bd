import { isObject } from "../shared/json.js";
import * as z from "../shared/schema.js";
import type { SessionEntry } from "./session-entry.js";

// What a conversation still has to do, as its row records it. The row can be changed without the key's lock, outlasts
// a reset, and can be listed without opening a transcript.

// Schemas that a start-up does not need are lazy, since building them is a part of the time to import.
const flag = z.boolean().optional();
const text = z.string().optional();
const route = z.lazy(() =>
  z
    .object({ channel: text, to: text, accountId: text, threadId: z.union([z.string(), z.number()]).optional() })
    .optional(),
);

/** A turn that has begun and not ended. With `send`, it holds what is needed to deliver its answer after a crash. */
const turnMark = z.lazy(() =>
  z.object({ id: z.string(), send: z.object({ route, background: flag }).optional(), stop: flag }),
);

/** A received message that has not entered the transcript. Its content is in a log of its own. */
const inboxItem = z.lazy(() =>
  z.object({
    id: z.uuid(),
    messageId: text,
    bytes: z.number(),
    answer: z.boolean(),
    command: z.enum(["reset", "compact", "status", "refused"]).optional(),
    /** Set where chats of different people share the session. */
    chat: text,
  }),
);

const unsentAnswer = z.lazy(() =>
  z.object({
    id: z.string(),
    kind: z.enum(["reply", "command"]),
    text: z.string(),
    sessionId: z.string(),
    route,
    entryIds: z.array(z.string()),
    cutShort: flag,
  }),
);

/** Input in the transcript that waits for a turn: whether it came by `receive`, and whether a turn failed on it. */
const unanswered = z.lazy(() => z.object({ received: flag, failed: flag }));

export type TurnMark = z.infer<typeof turnMark>;
export type InboxItem = z.infer<typeof inboxItem>;
export type UnsentAnswer = z.infer<typeof unsentAnswer>;

// A row can be edited by hand, and one damaged item must not cost the others.
const one = <T>(schema: z.ZodType<T>, value: unknown): T | undefined =>
  value === undefined ? undefined : schema.safeParse(value).data;
const many = <T>(schema: z.ZodType<T>, value: unknown): T[] =>
  Array.isArray(value) ? value.flatMap((item) => one(schema, item) ?? []) : [];

/** Each part is checked when it is read, since most callers want one and an inbox can be long. */
export class Pending {
  constructor(private readonly row: SessionEntry | undefined) {}

  get openTurn(): TurnMark | undefined {
    return one(turnMark, this.row?.openTurn);
  }

  get unanswered(): z.infer<typeof unanswered> | undefined {
    return one(unanswered, this.row?.unanswered);
  }

  get inbox(): InboxItem[] {
    return many(inboxItem, this.row?.inbox);
  }

  get unsent(): UnsentAnswer[] {
    return many(unsentAnswer, this.row?.unsent);
  }

  /** Whether the mark is there, and is not this turn's. */
  hasTurnBesides(id: string): boolean {
    const mark = this.row?.openTurn;
    return isObject(mark) && mark.id !== id && this.openTurn !== undefined;
  }
}

export const pendingOf = (row: SessionEntry | undefined): Pending => new Pending(row);

export const NOTHING_PENDING = { openTurn: undefined, unanswered: undefined, inbox: undefined, unsent: undefined };

/** The fields that belong to the key rather than to one of its sessions. */
export function pendingPastReset({ inbox, unsent }: SessionEntry): Partial<SessionEntry> {
  return { ...(inbox !== undefined && { inbox }), ...(unsent !== undefined && { unsent }) };
}

/** Whether removing the row would lose a message that was received, or an answer that is to be sent. */
export function owesDelivery(row: SessionEntry): boolean {
  const { openTurn, unanswered, inbox, unsent } = pendingOf(row);
  return Boolean(openTurn?.send || unanswered?.received) || inbox.length + unsent.length > 0;
}

const orNone = <T>(list: T[]): T[] | undefined => (list.length > 0 ? list : undefined);

export function withoutInboxItems(row: SessionEntry, taken: ReadonlyArray<{ id: string }>): Partial<SessionEntry> {
  const ids = new Set(taken.map(({ id }) => id));
  return { inbox: orNone(pendingOf(row).inbox.filter(({ id }) => !ids.has(id))) };
}

export function withUnsent(row: SessionEntry, answer: UnsentAnswer | undefined): Partial<SessionEntry> {
  return answer ? { unsent: [...pendingOf(row).unsent.filter(({ id }) => id !== answer.id), answer] } : {};
}

export function withoutUnsent(row: SessionEntry, ids: readonly string[]): Partial<SessionEntry> {
  return { unsent: orNone(pendingOf(row).unsent.filter(({ id }) => !ids.includes(id))) };
}

export function inboxLogName({ id }: Pick<InboxItem, "id">): string {
  return `${id}.inbox.jsonl`;
}

/** The logs that a row's inbox names, even in an item that is otherwise damaged. */
export function inboxLogNames({ inbox }: SessionEntry): string[] {
  return Array.isArray(inbox) ? inbox.filter((item) => /^[\da-f-]{36}$/i.test(item?.id)).map(inboxLogName) : [];
}
