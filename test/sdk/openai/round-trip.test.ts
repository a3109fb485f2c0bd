import fc from "fast-check";
import { expect, test } from "vitest";
import { chatServer, completion } from "../../support/chat-server.js";
import { makeLlm as chat } from "./chat-driver.js";
import { makeLlm as responses } from "./responses-driver.js";
import { args, base64, image, RUNS, storeAndResend, words } from "./round-trip.js";

const urlOf = ({ mimeType, data }) => `data:${mimeType};base64,${data}`;
const file = fc.record({ filename: words, file_data: base64 });
const phase = fc.constantFrom("commentary", "final_answer");
const sample = fc.record({
  image,
  file,
  args,
  phase,
  said: words,
  thought: words,
  secret: base64,
  stream: fc.boolean(),
});

test("Responses: images, files, reasoning, item ids and phase return from storage as they came", async () => {
  let output = [];
  const { baseURL, bodies } = await chatServer(({ stream }) => {
    const done = output.map((item, output_index) => ({ type: "response.output_item.done", item, output_index }));
    const end = { type: "response.completed", response: { status: "completed", output: [] } };
    return stream ? { events: [...done, end] } : { body: { object: "response", status: "completed", output } };
  });
  const property = fc.asyncProperty(sample, async ({ image, file, args, phase, said, thought, secret, stream }) => {
    const part = { type: "output_text", text: said, annotations: [{ type: "url_citation", title: thought }] };
    output = [
      { type: "reasoning", id: "rs_1", summary: [{ type: "summary_text", text: thought }], encrypted_content: secret },
      { type: "web_search_call", id: "ws_1", status: "completed", action: { type: "search", query: said } },
      { type: "message", id: "msg_1", role: "assistant", status: "completed", phase, content: [part, part] },
      { type: "function_call", id: "fc_1", call_id: "call_1", name: "read", arguments: JSON.stringify(args) },
    ];
    const model = { id: "openai/gpt-5", api: "openai-responses" };
    await storeAndResend(model, responses(baseURL, { stream }), [image, { type: "input_file", ...file }]);
    const content = [
      { type: "input_image", image_url: urlOf(image), detail: "auto" },
      { type: "input_file", ...file },
    ];
    expect(bodies.at(-1)).toMatchObject({ store: false, include: ["reasoning.encrypted_content"] });
    expect(bodies.at(-1).input).toEqual([
      { role: "user", content },
      ...output,
      { type: "function_call_output", call_id: "call_1", output: content },
    ]);
  });
  await fc.assert(property, RUNS);
});

test("Chat Completions: images, files and reasoning return from storage as they came", async () => {
  let message = {};
  const { baseURL, bodies } = await chatServer(({ stream }) =>
    stream ? { events: [{ choices: [{ delta: message, finish_reason: "tool_calls" }] }] } : completion(message),
  );
  const property = fc.asyncProperty(sample, async ({ image, file, args, said, thought, stream }) => {
    const call = { id: "call_1", type: "function", function: { name: "read", arguments: JSON.stringify(args) } };
    message = { role: "assistant", content: said, reasoning_content: thought, tool_calls: [call] };
    await storeAndResend({ id: "openai/gpt-4o" }, chat(baseURL, { stream }), [image, { type: "file", file }]);
    const content = [
      { type: "image_url", image_url: { url: urlOf(image) } },
      { type: "file", file },
    ];
    const [asked, answered, , attached] = bodies.at(-1).messages;
    expect([asked.content, answered, attached.content.slice(1)]).toEqual([content, message, content]);
  });
  await fc.assert(property, RUNS);
});
