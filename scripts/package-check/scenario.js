// What every bundler and runtime runs. It uses nothing of Node's, and what it returns must be the same everywhere.
import { countTokens, createSessionManager } from "threadkeep";
import { generateTurn } from "threadkeep/ai-sdk";

const TEXT = "Order A-1042 ships to Zürich on Friday. 注文は金曜日に発送されます。 👩‍👩‍👧 <|endoftext|> ";

const llm = async ({ messages }) => ({ role: "assistant", content: [{ type: "text", text: `${messages.length}` }] });

const model = {
  specificationVersion: "v4",
  provider: "example",
  modelId: "model",
  supportedUrls: {},
  async doGenerate({ prompt }) {
    // Lets requests that run at once overlap.
    await new Promise((resolve) => setTimeout(resolve, 10));
    return {
      content: [{ type: "text", text: `${prompt.length}` }],
      finishReason: { unified: "stop" },
      usage: { inputTokens: {}, outputTokens: {} },
      warnings: [],
    };
  },
};

export const manager = (options) =>
  createSessionManager({ model: { id: "example/model", contextWindow: 32_000 }, llm: "offline", ...options });

/** Two turns, a compaction, and a turn that sees the summary. Each reply says how many messages the model was sent. */
export async function converse(sessions, chat) {
  const first = await sessions.turn(chat, TEXT.repeat(150), (session) => session.step(llm));
  const second = await generateTurn(sessions, chat, { model, prompt: TEXT.repeat(20) });
  const { compacted, tokensBefore, tokensAfter } = await sessions.open(chat).compact({ keepRecent: false });
  const third = await generateTurn(sessions, chat, { model, prompt: "When does it ship?" });
  const replies = [first.text, second.text, third.text];
  return { replies, compacted, tokensBefore, tokensAfter, tokens: countTokens(TEXT) };
}

/** The same, in a manager of its own. */
export async function converseOnce(options) {
  const sessions = manager(options);
  try {
    return await converse(sessions, "chat");
  } finally {
    await sessions.close();
  }
}
