import { joinBytes } from "../../shared/bytes.js";
import type { JsonObject } from "../../shared/json.js";
import { decodeBase64, encodeBase64 } from "../../shared/platform/bytes.js";
import * as z from "../../shared/schema.js";
import { validate } from "../../shared/validate.js";
import { type Block, textOf } from "../../transcript/message.js";
import type { ClientCall } from "../shared/client-llm.js";
import { count, text, unfinishedStream } from "../shared/wire-answer.js";
import { extraContent, REASONING_FIELDS } from "./chat-reasoning.js";
import { messageSchema } from "./from-chat-completion.js";

const callPiece = z.object({
  index: count,
  id: text,
  function: z.object({ name: text, arguments: text }).nullish(),
  extra_content: extraContent,
});
const choiceSchema = z.object({
  index: count,
  finish_reason: text,
  error: z.unknown().optional(),
  // Kimi puts it here.
  usage: z.unknown().optional(),
  delta: messageSchema.extend({ tool_calls: z.array(callPiece).nullish() }).nullish(),
});
const chunkSchema = z.object({ id: text, choices: z.array(choiceSchema).nullish(), usage: z.unknown().optional() });

interface Call {
  index?: number | null;
  id?: string | null;
  function: { name: string; arguments: string };
  extra_content?: unknown;
}

/** The completion that a stream adds up to. The client's own helper refuses what compatible servers leave out. */
export class ChatStream {
  private readonly words: Record<string, string> = {};
  private readonly calls: Call[] = [];
  private readonly details: JsonObject[] = [];
  private readonly images: unknown[] = [];
  private readonly annotations: unknown[] = [];
  private readonly sound: Uint8Array[] = [];
  private transcript = "";
  private extra: unknown;
  private ending: z.infer<typeof choiceSchema> | undefined;
  private id: unknown;
  private usage: unknown;

  get hasEnded(): boolean {
    return this.ending !== undefined;
  }

  /** Returns the text that the chunk adds to the reply. */
  add(raw: unknown): string {
    const chunk = validate(chunkSchema, raw, "INVALID_MESSAGE", "chunk of the server's stream");
    const choice = chunk.choices?.find(({ index }) => !index);
    this.id ||= chunk.id;
    this.usage = chunk.usage ?? choice?.usage ?? this.usage;
    if (choice?.finish_reason) this.ending = choice;
    const delta = choice?.delta ?? {};
    const pieces = { ...delta, content: textOf({ content: (delta.content ?? "") as string | Block[] }) };
    for (const field of ["content", "refusal", ...REASONING_FIELDS] as const)
      if (typeof pieces[field] === "string") this.words[field] = (this.words[field] ?? "") + pieces[field];
    for (const piece of delta.tool_calls ?? []) addCall(this.calls, piece);
    for (const piece of delta.reasoning_details ?? []) addDetail(this.details, piece);
    this.images.push(...(delta.images ?? []));
    this.annotations.push(...(delta.annotations ?? []));
    this.extra = delta.extra_content ?? this.extra;
    // Each piece is base64 of its own.
    if (delta.audio?.data) this.sound.push(decodeBase64(delta.audio.data));
    this.transcript += delta.audio?.transcript ?? "";
    return pieces.content + (delta.refusal ?? "") + (delta.audio?.transcript ?? "");
  }

  completion(): JsonObject {
    const { id, usage, images, annotations, transcript } = this;
    const audio = { data: encodeBase64(joinBytes(this.sound)), transcript };
    const state = { reasoning_details: this.details, extra_content: this.extra };
    const message = { ...this.words, ...state, tool_calls: this.calls, images, annotations, audio };
    return { id, usage, choices: [{ ...this.ending, message }] };
  }
}

export async function readChatStream(chunks: AsyncIterable<unknown>, show: ClientCall["show"]): Promise<unknown> {
  const stream = new ChatStream();
  for await (const chunk of chunks) await show(stream.add(chunk));
  if (!stream.hasEnded) throw unfinishedStream();
  return stream.completion();
}

/** Some servers give every call the same index or none, so a new id also starts a new call. */
function addCall(calls: Call[], { index, id, function: piece, extra_content }: z.infer<typeof callPiece>): void {
  let call = calls.findLast((open) => open.index === index);
  if (!call || (id && call.id && id !== call.id)) {
    call = { index, function: { name: "", arguments: "" } };
    calls.push(call);
  }
  call.id ||= id;
  call.extra_content ??= extra_content;
  call.function.name ||= piece?.name ?? "";
  call.function.arguments += piece?.arguments ?? "";
}

/** Text and summaries come in pieces, and a signature closes the text that it covers. Encrypted details come whole. */
function addDetail(details: JsonObject[], piece: JsonObject): void {
  const field = piece.type === "reasoning.text" ? "text" : piece.type === "reasoning.summary" ? "summary" : undefined;
  const last = details.at(-1);
  if (
    !field ||
    !last ||
    last.type !== piece.type ||
    (piece.index ?? last.index) !== last.index ||
    (last.signature && piece[field])
  ) {
    details.push({ ...piece });
    return;
  }
  const words = `${last[field] ?? ""}${piece[field] ?? ""}`;
  for (const [name, value] of Object.entries(piece)) if (value) last[name] = value;
  last[field] = words;
}
