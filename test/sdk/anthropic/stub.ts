import Anthropic from "@anthropic-ai/sdk";
import { anthropicLlm } from "threadkeep/anthropic";

export const text = (said) => ({ type: "text", text: said });
export const answer = (content, stop_reason = "end_turn", usage = {}, rest = {}) => ({
  id: "msg_1",
  role: "assistant",
  content,
  stop_reason,
  usage: { input_tokens: 50, output_tokens: 10, ...usage },
  ...rest,
});

function streamOf({ content, stop_reason, usage, context_management, ...message }) {
  const events = [
    { type: "message_start", message: { ...message, content: [], usage: { input_tokens: 1, output_tokens: 0 } } },
    ...content.flatMap((content_block, index) => [
      { type: "content_block_start", index, content_block },
      { type: "content_block_stop", index },
    ]),
    { type: "message_delta", delta: { stop_reason }, usage, context_management },
    { type: "message_stop" },
  ];
  return new Response(events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join(""));
}

/** The real beta client over a stub fetch. */
export function stubbed(serve = (_body, _nth) => answer([text("Hi")]), options = {}) {
  const bodies = [];
  const fetch = async (_url, { body }) => {
    const given = serve(JSON.parse(body), bodies.push(JSON.parse(body)));
    return bodies.at(-1).stream ? streamOf(given) : Response.json(given);
  };
  const client = new Anthropic({ apiKey: "test", baseURL: "http://127.0.0.1:1", fetch, maxRetries: 0 });
  return { llm: anthropicLlm(client.beta, options), bodies };
}
