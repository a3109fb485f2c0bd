import { type Llm, toolCallsOf } from "threadkeep";
import type { Driver } from "../support/driver.js";

export type MakeLlm = (baseURL: string, options?: { model?: string; onText?: (text: string) => unknown }) => Llm;

const parameters = { type: "object", properties: { query: { type: "string" } }, required: ["query"] };
const tools = [{ name: "lookup", description: "Looks something up.", parameters }];

/** A plain loop of `turn` and `step`. When it streams, its reply is the text that was streamed. */
export function stepDriver(makeLlm: MakeLlm): Driver {
  return {
    summariser: (baseURL) => makeLlm(baseURL, { model: "summary" }),
    agent:
      ({ baseURL, sessions, stream, lookup }) =>
      async (text) => {
        const shown: string[] = [];
        const llm = makeLlm(baseURL, stream ? { onText: (piece) => shown.push(piece) } : {});
        const result = await sessions.turn("chat", text, async (session) => {
          for (let steps = 0; steps < 30; steps++) {
            const answer = await session.step(llm, { system: "Be brief.", tools });
            if (answer.stopReason !== "toolUse") return;
            for (const { id, arguments: args } of toolCallsOf(answer))
              await session.append({ role: "toolResult", toolCallId: id, content: await lookup(String(args.query)) });
          }
        });
        return stream ? shown.join("") : result.text;
      },
  };
}
