import * as z from "zod";
import { validate } from "../../shared/validate.js";
import { textOf } from "../../transcript/message.js";
import type { ClientCall } from "../shared/client-llm.js";
import { count, text, unfinishedStream } from "../shared/wire-answer.js";
import { chatContent } from "./from-chat-completion.js";
import { REASONING_FIELDS } from "./reasoning-fields.js";

const callPiece = z.object({ index: count, id: text, function: z.object({ name: text, arguments: text }).nullish() });
const choiceSchema = z.object({
  index: count,
  finish_reason: text,
  error: z.unknown().optional(),
  delta: z
    .object({
      content: chatContent,
      refusal: text,
      reasoning_content: text,
      reasoning: text,
      tool_calls: z.array(callPiece).nullish(),
    })
    .nullish(),
});
const chunkSchema = z.object({ id: text, choices: z.array(choiceSchema).nullish(), usage: z.unknown().optional() });

interface Call {
  index?: number | null;
  id?: string | null;
  function: { name: string; arguments: string };
}

/** The completion that a stream adds up to. The client's own helper refuses what compatible servers leave out. */
export async function readChatStream(chunks: AsyncIterable<unknown>, show: ClientCall["show"]): Promise<unknown> {
  const message = { content: "", refusal: "", reasoning_content: "", reasoning: "", tool_calls: [] as Call[] };
  let ending: z.infer<typeof choiceSchema> | undefined;
  let id: unknown;
  let usage: unknown;
  for await (const raw of chunks) {
    const chunk = validate(chunkSchema, raw, "INVALID_MESSAGE", "chunk of the server's stream");
    id ||= chunk.id;
    usage = chunk.usage ?? usage;
    const choice = chunk.choices?.find(({ index }) => !index);
    if (choice?.finish_reason) ending = choice;
    const { content, refusal, tool_calls: pieces, ...reasoning } = choice?.delta ?? {};
    const said = textOf({ content: content ?? "" });
    message.content += said;
    message.refusal += refusal ?? "";
    for (const field of REASONING_FIELDS) message[field] += reasoning[field] ?? "";
    for (const piece of pieces ?? []) addTo(message.tool_calls, piece);
    await show(said + (refusal ?? ""));
  }
  if (!ending) throw unfinishedStream();
  return { id, usage, choices: [{ ...ending, message }] };
}

/** Some servers give every call the same index or none, so a new id also starts a new call. */
function addTo(calls: Call[], { index, id, function: piece }: z.infer<typeof callPiece>): void {
  let call = calls.findLast((open) => open.index === index);
  if (!call || (id && call.id && id !== call.id)) {
    call = { index, function: { name: "", arguments: "" } };
    calls.push(call);
  }
  call.id ||= id;
  call.function.name ||= piece?.name ?? "";
  call.function.arguments += piece?.arguments ?? "";
}
