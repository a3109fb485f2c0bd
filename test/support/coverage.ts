import { type LlmRequest, type Message, type ModelMessage, textOf, toolCallsOf } from "threadkeep";

const piecesOf = (message: Message): string[] =>
  "content" in message ? [textOf(message), ...toolCallsOf(message).map((call) => JSON.stringify(call.arguments))] : [];

/** What the summariser read, with a message that was divided between calls joined up again. */
function readBy(requests: LlmRequest[]): string {
  const records = requests.map(({ messages }) => textOf(messages[0]).replace(/\n@\w{8} end\n.*$/, ""));
  return records.join("\n").replace(/\n@\w{8} [a-z ]+, continued\n/g, "");
}

/** Of a result that was too long for the model to see whole, the summariser has to read the two ends. */
function endsOf(result: Message & { role: "toolResult" }): Message[] {
  const text = textOf(result);
  const ends = text.length > 16_000 ? [text.slice(0, 9000), text.slice(-6000)] : [text];
  return ends.map((end) => ({ ...result, content: [{ type: "text", text: end }] }));
}

/** The beginnings of the texts and call arguments that are neither whole in the context nor were read by the summariser. */
export function unaccountedFor(messages: Message[], context: ModelMessage[], summaryRequests: LlmRequest[]): string[] {
  const seen = [readBy(summaryRequests), ...context.flatMap(piecesOf)].join("\n");
  // A result that is still in the context may be there in short.
  const shortened = context.filter((message) => piecesOf(message).join().includes("the middle was left out"));
  const kept = new Set(shortened.map(({ role, timestamp }) => `${role}${timestamp}`));
  return messages
    .filter(({ role, timestamp }) => !kept.has(`${role}${timestamp}`))
    .flatMap((message) => (message.role === "toolResult" ? endsOf(message) : message))
    .flatMap((message) =>
      message.role === "assistant" && /aborted|error/.test(message.stopReason ?? "")
        ? [textOf(message)]
        : piecesOf(message),
    )
    .filter((piece) => piece.trim() !== "" && !seen.includes(piece.toWellFormed()))
    .map((piece) => piece.slice(0, 80));
}
