import { type CompactionProvider, createSessionManager, memoryStorage, textOf } from "threadkeep";
import { scriptedLlm } from "threadkeep/testing";

/** Keeps the last ten things that the user asked for. A real plugin would call a model here, with `signal`. */
const requestLog: CompactionProvider = {
  id: "request-log",
  label: "Request log",
  async summarize({ messages, previousSummary }) {
    const requests = messages.filter(({ role }) => role === "user").map((message) => `- ${textOf(message)}`);
    return [...(previousSummary?.split("\n") ?? []), ...requests].slice(-10).join("\n");
  },
};

const sessions = createSessionManager({
  storage: memoryStorage(),
  model: { id: "demo/model", contextWindow: 8192 },
  llm: "offline", // takes over if the plugin fails
  config: { compaction: { provider: "request-log" } },
});
sessions.registerCompactionProvider(requestLog);

const llm = scriptedLlm(() => "Done.");
for (const text of ["Book a table for two.", "Move it to Friday."]) {
  await sessions.turn("demo", text, (session) => session.step(llm));
}
const { summary } = await sessions.open("demo").compact();
console.log(summary);
await sessions.close();
