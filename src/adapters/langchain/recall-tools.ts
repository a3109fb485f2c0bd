import { ToolMessage } from "@langchain/core/messages";
import { type StructuredToolInterface, type ToolRunnableConfig, tool } from "@langchain/core/tools";
import { READY_TOOLS } from "../../recall/tools.js";
import { toDataUrl } from "../shared/data-url.js";
import { sessionIn } from "./middleware.js";
import { outsideRun } from "./run-callbacks.js";

/** The tools for search, recall and compaction. One set serves every conversation: a call works on its own run's. */
export function recallTools(): StructuredToolInterface[] {
  return READY_TOOLS.map(({ name, description, parameters, run }) =>
    tool(
      async (input: unknown, config: ToolRunnableConfig) => {
        const session = sessionIn(config);
        // A summary that is written meanwhile must not show up in the agent's stream.
        const { text, images, isError } = await outsideRun(() => run(session, input, config.signal));
        const status = isError ? "error" : "success";
        const parts = images.map((image) => ({ type: "image_url", image_url: { url: toDataUrl(image) } }));
        const content = parts.length > 0 ? [{ type: "text", text }, ...parts] : text;
        return new ToolMessage({ tool_call_id: config.toolCall?.id ?? "", name, status, content });
      },
      { name, description, schema: structuredClone(parameters) },
    ),
  );
}
