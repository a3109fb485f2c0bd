import { type Tool, tool } from "@openai/agents";
import { ThreadkeepError } from "../../index.js";
import { READY_TOOLS } from "../../recall/tools.js";
import { RunLink } from "./run-link.js";

/** The tools for search, recall and compaction. One set serves every conversation: a call works on its own turn's. */
export function recallTools<Context = unknown>(): Tool<Context>[] {
  return READY_TOOLS.map(({ name, description, parameters, run }) =>
    tool({
      name,
      description,
      strict: false,
      parameters: {
        type: "object",
        properties: {},
        required: [],
        ...structuredClone(parameters),
        additionalProperties: true,
      },
      async execute(input) {
        const link = RunLink.running();
        if (!link) throw new ThreadkeepError("INVALID_ARGUMENT", `${name} works only in a ThreadkeepSession's turn.`);
        const { text, isError } = await run(link.session, input, link.session.signal);
        // This SDK's results have no mark for an error.
        return isError ? `Error: ${text}` : text;
      },
    }),
  );
}
