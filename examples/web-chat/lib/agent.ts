import { isStepCount, tool } from "ai";
import { createSessionManager, type Target } from "threadkeep";
import { aiSdkLlm } from "threadkeep/ai-sdk";
import { z } from "zod";
import { contextWindow, isStandIn, model } from "./model";

export const sessions = createSessionManager({
  dir: process.env.SESSIONS_DIR || "./sessions",
  model: { id: model.modelId, contextWindow },
  // The stand-in cannot write a summary, so the built-in summariser does.
  llm: isStandIn ? "offline" : aiSdkLlm(model),
});

/** The settings of `streamText` for one chat. */
export function agentFor(chat: Target) {
  return {
    model,
    instructions: "You are a helpful assistant. Answer in plain text, without Markdown.",
    tools: {
      currentTime: tool({
        description: "Gives the date and time in UTC.",
        inputSchema: z.object({}),
        execute: async () => new Date().toUTCString(),
      }),
      pinNote: tool({
        description: "Keeps a note word for word for the rest of this chat. Use it when asked to remember something.",
        inputSchema: z.object({ note: z.string().min(1).max(500) }),
        execute: async ({ note }) => {
          await sessions.open(chat).pin(note);
          return "Pinned.";
        },
      }),
    },
    toolApproval: { pinNote: "user-approval" as const },
    stopWhen: isStepCount(8),
  };
}
