import { type Llm, type ModelMessage, textOf, toolCallsOf } from "threadkeep";
import { scriptedLlm, toolCall, toolCallAnswer } from "threadkeep/testing";

/** Stands in for a model. It answers from its request alone, so the scene shows what the model was told. */
export const llm: Llm = scriptedLlm(({ messages }) => {
  const all = messages.map(textOf).join("\n");
  const lastAnswer = messages.findLastIndex(isFinalAnswer);
  const news = messages.slice(lastAnswer + 1);
  const asked = news.flatMap((message) => (message.role === "user" ? textOf(message) : [])).join("\n");
  const latest = news.map(textOf).at(-1) ?? "";

  if (latest.includes("Heartbeat"))
    return all.includes("Remind me") && !all.includes("Reminder:") ? "Reminder: water the plants." : "NO_REPLY";
  if (latest.includes("Remind me")) return "I will.";
  if (latest.includes("Did you finish")) return /stopped/i.test(asked) ? "No, you stopped me." : "Yes.";
  if (latest.includes("every train")) return toolCallAnswer(toolCall("search", { for: "every train" }));
  if (latest.includes("who is driving")) return `${/\[From (.*?)\] I can drive/.exec(all)?.[1] ?? "Nobody"} is.`;

  const day = asked.match(/\w+day/g)?.at(-1);
  if (day)
    return latest.startsWith("Found") && latest.includes(day)
      ? latest
      : toolCallAnswer(toolCall("search", { for: `a table on ${day}` }));
  return `Added ${[...asked.matchAll(/add (\w+)/gi)].map(([, item]) => item).join(", ")}.`;
});

function isFinalAnswer(message: ModelMessage): boolean {
  return message.role === "assistant" && toolCallsOf(message).length === 0;
}
