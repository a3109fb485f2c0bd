import {
  Agent,
  imageGenerationTool,
  OpenAIChatCompletionsModel,
  OpenAIResponsesModel,
  run,
  setTracingDisabled,
  tool,
  user,
  webSearchTool,
} from "@openai/agents";
import { agentsLlm, ThreadkeepSession, threadkeepModel } from "threadkeep/openai-agents";
import { openaiClient } from "./clients.js";
import { type Attachment, type Connection, isImage, LOOKUP, MAX_STEPS, type Route, urlOf } from "./route.js";

setTracingDisabled(true);

const partOf = (file: Attachment) =>
  isImage(file)
    ? { type: "input_image" as const, image: urlOf(file) }
    : {
        type: "input_file" as const,
        ...(file.fileId ? { file: { id: file.fileId } } : { file: urlOf(file), filename: "report.pdf" }),
      };

const settingsOf = ({ toolParameters, compactAt }: Connection) => ({
  ...(toolParameters && { toolChoice: "auto", parallelToolCalls: false }),
  ...(compactAt && { contextManagement: [{ type: "compaction", compactThreshold: compactAt }] }),
});

function route(api: Route["api"], Model: typeof OpenAIResponsesModel | typeof OpenAIChatCompletionsModel): Route {
  const modelOf = (connection: Connection) => new Model(openaiClient(connection), connection.name);
  return {
    name: `Agents SDK (${api})`,
    api,
    summariser: (connection) => agentsLlm(modelOf(connection), settingsOf(connection)),
    async turn(connection, { sessions, key, system, lookup }, { text, file }) {
      const agent = new Agent({
        name: "Clerk",
        instructions: system,
        model: threadkeepModel(modelOf(connection)),
        modelSettings: settingsOf(connection),
        tools: [
          tool({ name: LOOKUP.name, description: LOOKUP.description, parameters: LOOKUP.schema, execute: lookup }),
          ...(connection.webSearch ? [webSearchTool()] : []),
          ...(connection.imageGeneration ? [imageGenerationTool()] : []),
        ],
      });
      const item = user([...(file ? [partOf(file)] : []), { type: "input_text", text }]);
      const result = await new ThreadkeepSession(sessions, key).turn(item, async (options) => {
        if (!connection.stream) return run(agent, [item], { ...options, maxTurns: MAX_STEPS });
        const streamed = await run(agent, [item], { ...options, maxTurns: MAX_STEPS, stream: true });
        await streamed.toTextStream({ compatibleWithNodeStreams: true }).toArray();
        return streamed;
      });
      return result.text;
    },
  };
}

export const agentsRoutes: Route[] = [
  route("responses", OpenAIResponsesModel),
  route("openai", OpenAIChatCompletionsModel),
];
