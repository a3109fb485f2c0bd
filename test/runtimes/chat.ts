import { countTokens, createSessionManager, loadConfig, memoryStorage, nodeFileSystem } from "threadkeep";

const model = { id: "example/model", contextWindow: 8192 };
const llm = async ({ messages }) => ({
  role: "assistant",
  content: [{ type: "text", text: `I see ${messages.length}.` }],
});

/** Turns, a compaction, a restart, a search, a reset and an erasure, with nothing but the core. */
export async function chat(storage = memoryStorage()) {
  const options = { storage, model, llm: "offline", config: { compaction: { keepRecentTokens: 50 } } };
  const target = { owner: "zoë", chat: "1" };
  let sessions = createSessionManager(options);
  const say = async (text) => (await sessions.turn(target, text, (session) => session.step(llm))).text;
  const replies = [
    await say(`The café's door code is 4711. ${"天气很好 🎉 ".repeat(300)}`),
    await say("More. ".repeat(99)),
  ];
  await sessions.open(target).compact();
  await sessions.close();
  sessions = createSessionManager(options);
  replies.push(await say("And now?"));
  const { row } = await sessions.open(target).status();
  const found = (await sessions.open(target).search("cafe door")).length > 0;
  await say("/new");
  await sessions.erase({ owner: "zoë" });
  // An erased chat leaves a mark with no text.
  const left = (await storage.listLogs()).filter(({ name }) => !name.endsWith(".mark")).length;
  await sessions.close();
  return { replies, compactions: row.compactionCount, found, left, tokens: countTokens("Größenwahn 今天 wonderful") };
}

export function refusals() {
  const uses = [
    () => createSessionManager({ dir: "sessions", model, llm }),
    () => createSessionManager({ storage: memoryStorage(), workspace: "work", model, llm }),
    () => loadConfig("config.json5"),
    () => nodeFileSystem(),
  ];
  return Promise.all(uses.map((use) => (async () => use())().catch(({ code, message }) => `${code}: ${message}`)));
}
