import type { AgentInputItem, Model, ModelRequest } from "@openai/agents";
import { type Llm, type LlmRequest, type Message, ThreadkeepError, type Tool } from "../../index.js";
import { isFinalAnswer } from "../../transcript/message.js";
import { callModel } from "./call-model.js";
import { nameOf, requireNamed } from "./model-name.js";
import type { RunLink } from "./run-link.js";
import { toItems } from "./to-items.js";
import type { ModelOutput } from "./to-messages.js";

/** One model call of the run as a step of the session. `call` gets the SDK's request with the session's context. */
export async function step<Output extends ModelOutput>(
  model: Model,
  link: RunLink,
  request: ModelRequest,
  call: (request: ModelRequest, prepared: LlmRequest) => Promise<Output>,
): Promise<Output> {
  if (request.conversationId || request.previousResponseId) {
    throw new ThreadkeepError(
      "INVALID_ARGUMENT",
      "With conversationId or previousResponseId the server would add a second copy of the history. Leave them out.",
    );
  }
  let response!: Output;
  let following: Message[] = [];
  const llm: Llm = async (prepared) => {
    requireNamed(prepared, nameOf(model));
    const context = toItems(prepared.messages);
    const { input, instructions } = await link.applyRunnerFilter({
      input: link.inputFor(context),
      instructions: prepared.system,
    });
    const filtered = instructions === prepared.system ? prepared : { ...prepared, system: instructions };
    const called = await callModel({
      model,
      request: withContext(request, filtered, input),
      prepared: filtered,
      isFiltered: input !== context,
      send: (sent) => call(sent, prepared),
    });
    const { answer } = called;
    ({ response, following } = called);
    link.lastOutput = response.output;
    await link.markApprovals(answer);
    // Output guardrails judge an answer only after this call has returned.
    return isFinalAnswer(answer) ? { ...answer, provisional: true } : answer;
  };
  const { systemInstructions: system, signal } = request;
  await link.onAnswer(await link.session.step(llm, { system, tools: toolsOf(request), signal }), following);
  return response;
}

/** Handoffs and an output schema take room in the window as tools do. */
function toolsOf({ tools, handoffs, outputType }: ModelRequest): Tool[] {
  return [
    ...tools.map((tool) =>
      tool.type === "function"
        ? { name: tool.name, description: tool.description, parameters: { ...tool.parameters } }
        : { name: tool.name },
    ),
    ...handoffs.map(({ toolName, toolDescription, inputJsonSchema }) => ({
      name: toolName,
      description: toolDescription,
      parameters: { ...inputJsonSchema },
    })),
    ...(outputType === "text" ? [] : [{ name: outputType.name, parameters: { ...outputType.schema } }]),
  ];
}

function withContext(
  request: ModelRequest,
  { system, maxTokens, signal }: LlmRequest,
  input: AgentInputItem[],
): ModelRequest & { input: AgentInputItem[] } {
  const own = request.modelSettings.maxTokens;
  return {
    ...request,
    signal,
    systemInstructions: system,
    input,
    modelSettings: {
      ...request.modelSettings,
      maxTokens: own && maxTokens ? Math.min(own, maxTokens) : (own ?? maxTokens),
    },
  };
}
