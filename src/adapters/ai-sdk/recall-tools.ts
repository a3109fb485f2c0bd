import { jsonSchema, type ToolSet, tool } from "ai";
import { type Session, ThreadkeepError } from "../../index.js";
import { READY_TOOLS } from "../../recall/tools.js";

/** A turn puts its session here, in the options of each tool call. */
export const TURN_SESSION = Symbol("threadkeep.session");

/** The tools for search, recall and compaction. One set serves every conversation: a call works on its own turn's. */
export function recallTools(): ToolSet {
  const tools = READY_TOOLS.map(({ name, description, parameters, run }) => [
    name,
    tool({
      description,
      inputSchema: jsonSchema(structuredClone(parameters)),
      async execute(input, options) {
        const session: Session | undefined = Reflect.get(options, TURN_SESSION);
        if (!session)
          throw new ThreadkeepError("INVALID_ARGUMENT", `${name} works only in generateTurn or streamTurn.`);
        const { text, images, isError } = await run(session, input, options.abortSignal);
        // Throwing is how a tool gives this SDK an error result.
        if (isError) throw new ThreadkeepError("INVALID_ARGUMENT", text);
        return images.length > 0 ? { text, images } : text;
      },
      toModelOutput: ({ output }) =>
        typeof output === "string"
          ? { type: "text", value: output }
          : {
              type: "content",
              value: [
                { type: "text", text: output.text },
                ...output.images.map(({ data, mimeType }) => ({
                  type: "file" as const,
                  data: { type: "data" as const, data },
                  mediaType: mimeType,
                })),
              ],
            },
    }),
  ]);
  return Object.fromEntries(tools);
}
