// Answers Chat Completions requests by a few fixed rules, in this process, so that the app runs with no key.
import { setTimeout } from "node:timers/promises";
import { countTokens } from "threadkeep";

interface SentMessage {
  role: string;
  content: string | null | { type: string; text?: string }[];
}

type Reply = string | { name: string; arguments: string };

function partsOf({ content }: SentMessage): { type: string; text?: string }[] {
  return Array.isArray(content) ? content : [{ type: "text", text: content ?? "" }];
}

function textOf(message: SentMessage): string {
  return partsOf(message)
    .map((part) => part.text ?? "")
    .join("\n")
    .trim();
}

function replyTo(messages: SentMessage[]): Reply {
  const last = messages.at(-1) ?? { role: "user", content: "" };
  const text = textOf(last);
  // A note that was just pinned comes after the tool's result.
  const sinceAnswer = messages.slice(messages.findLastIndex(({ role }) => role === "assistant") + 1);
  const result = sinceAnswer.find(({ role }) => role === "tool");
  if (result && (result === last || text.startsWith("[Pinned]"))) return `The tool answered: ${textOf(result)}`;

  const note = /^remember (?:that )?(.+)/im.exec(text)?.[1];
  if (note) return { name: "pinNote", arguments: JSON.stringify({ note }) };
  if (/what time/i.test(text)) return { name: "currentTime", arguments: "{}" };
  const count = /^count to (\d{1,4})\b/im.exec(text)?.[1];
  if (count) return Array.from({ length: Number(count) }, (_, index) => index + 1).join(", ");

  const files = partsOf(last).filter((part) => part.type !== "text").length;
  const quote = text.length > 200 ? `…${text.slice(-200)}` : text;
  return (
    `You wrote “${quote}”${files ? ` and attached ${files} ${files > 1 ? "files" : "file"}.` : ""}\n\n` +
    `I am a stand-in, so I can only repeat you. This answer was written at ${new Date().toISOString().slice(11, 23)} UTC.`
  );
}

async function* chunksFor(messages: SentMessage[], signal?: AbortSignal): AsyncGenerator<object> {
  const reply = replyTo(messages);
  if (typeof reply === "string") {
    for (const content of reply.split(/(?<= )/)) {
      await setTimeout(20, undefined, { signal });
      yield { choices: [{ delta: { content } }] };
    }
  } else {
    yield { choices: [{ delta: { tool_calls: [{ index: 0, id: `call_${crypto.randomUUID()}`, function: reply }] } }] };
  }
  yield {
    choices: [{ delta: {}, finish_reason: typeof reply === "string" ? "stop" : "tool_calls" }],
    usage: {
      prompt_tokens: 100 + countTokens(messages.map(textOf).join("\n")),
      completion_tokens: countTokens(JSON.stringify(reply)),
    },
  };
}

export const standIn: typeof fetch = async (_url, request) => {
  const { messages }: { messages: SentMessage[] } = JSON.parse(String(request?.body));
  const chunks = chunksFor(messages, request?.signal ?? undefined);
  const events = new ReadableStream<string>({
    async pull(controller) {
      const { done, value } = await chunks.next();
      controller.enqueue(`data: ${done ? "[DONE]" : JSON.stringify(value)}\n\n`);
      if (done) controller.close();
    },
  });
  return new Response(events.pipeThrough(new TextEncoderStream()), {
    headers: { "content-type": "text/event-stream" },
  });
};
