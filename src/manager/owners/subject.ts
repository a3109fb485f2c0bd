import { readId } from "../../routing/read-target.js";
import type { Address, Id, Target } from "../../routing/target.js";
import { isObject } from "../../shared/json.js";
import type { Runtime } from "../core/runtime.js";

/** One conversation, or all of one person's. */
export type Subject = Target | { owner: Id };
export type CheckedSubject = { address: Address } | { owner: string };

/** An owner that is `undefined` is a failed sign-in, and must not stand for everybody. */
export const readOwner = (owner: unknown): string => readId(owner, "owner");

/** Likewise, `{ owner, chat: undefined }` is a faulty target and not all of that owner's chats. */
export function checkSubject({ addressOf }: Runtime, subject: Subject): CheckedSubject {
  const given: unknown = subject;
  const isOwner = isObject(given) && Object.keys(given).join() === "owner";
  return isOwner ? { owner: readOwner(given.owner) } : { address: addressOf(subject as Target) };
}
