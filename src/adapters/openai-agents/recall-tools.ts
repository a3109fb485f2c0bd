import { type Tool, tool } from "@openai/agents";
import { ThreadkeepError } from "../../index.js";
import { READY_TOOLS } from "../../recall/tools.js";
import { toDataUrl } from "../shared/data-url.js";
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
        const { text, images, isError } = await run(link.session, input, link.session.signal);
        // This SDK's results have no mark for an error.
        if (isError) return `Error: ${text}`;
        const parts = images.map((image) => ({ type: "image", image: toDataUrl(image) }));
        return parts.length > 0 ? [{ type: "text", text }, ...parts] : text;
      },
    }),
  );
}
