import { type ErrorCode, ThreadkeepError } from "../../../index.js";
import { ERROR_TEXT } from "./parts.js";

/** A request that is turned down. Its message is for the client. */
export class Refusal extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

export const nothingWaits = (): Refusal =>
  new Refusal(409, "No call waits for that approval or result: it is unknown, was answered, or has lapsed.");

const BAD_CHAT = new Map<ErrorCode, [status: number, text: string]>([
  ["INVALID_TARGET", [400, "The chat's id is not valid."]],
  ["UNSAFE_ID", [400, "The chat's id is not valid."]],
  ["MESSAGE_TOO_LARGE", [413, "The message is too large for the model."]],
  ["CONTEXT_OVERFLOW", [413, "The request is too large for the model."]],
  ["SESSION_BUSY", [409, "The chat is busy with another message. Try again."]],
  ["LIMIT_EXCEEDED", [429, "The chat has reached a limit. Try again later."]],
  ["TURN_ABORTED", [409, "The answer was stopped."]],
  ["MANAGER_CLOSED", [503, "The server is shutting down. Try again."]],
]);

/** What a client may know of a failure. Our own messages name keys and paths, so they are not passed on either. */
export function refusalOf(error: unknown): Refusal {
  if (error instanceof Refusal) return error;
  const [status, text] = (error instanceof ThreadkeepError && BAD_CHAT.get(error.code)) || [500, ERROR_TEXT];
  return new Refusal(status, text);
}

/** Plain text, which `useChat` gives as its error's message. */
export function responseTo({ status, message }: Refusal): Response {
  const headers = { "content-type": "text/plain; charset=utf-8", "x-content-type-options": "nosniff" };
  return new Response(message, { status, headers });
}
