// These adapters are handed a client and never load its package, so they serve older versions as well.
import Anthropic from "@anthropic-ai/sdk";
import OpenAI from "openai";
import { createSessionManager, memoryStorage } from "threadkeep";
import { anthropicLlm } from "threadkeep/anthropic";
import { openaiLlm } from "threadkeep/openai";
import "threadkeep/postgres";

const answering = (body) => ({ apiKey: "none", baseURL: "http://127.0.0.1", fetch: async () => Response.json(body) });
const content = [{ type: "text", text: "Hello." }];
const usage = { input_tokens: 9, output_tokens: 2 };
const choices = [{ message: { role: "assistant", content: "Hello." }, finish_reason: "stop" }];
const llms = [
  anthropicLlm(new Anthropic(answering({ role: "assistant", content, stop_reason: "end_turn", usage }))),
  openaiLlm(new OpenAI(answering({ choices }))),
];

const model = { id: "example/model", contextWindow: 8192 };
const sessions = createSessionManager({ storage: memoryStorage(), model, llm: "offline" });
for (const llm of llms) console.log((await sessions.turn("chat", "Hi.", (session) => session.step(llm))).text);
await sessions.close();
