import type { Model, ModelProvider, ModelRequest, ModelResponse, StreamEvent } from "@openai/agents";
import { type LlmRequest, type Session, ThreadkeepError, type Tool } from "../../index.js";
import { messageOf } from "../../shared/error.js";
import { RunLink } from "./run-link.js";
import { toItems } from "./to-items.js";

const wrappers = new WeakSet<Model>();

/** Within a turn, sends the session's context, stores the answer and retries an overflow. Other calls pass through. */
export function threadkeepModel(model: Model): Model {
  if (typeof model?.getResponse !== "function") {
    throw new ThreadkeepError(
      "INVALID_ARGUMENT",
      "threadkeepModel needs a Model of @openai/agents. For models given by name, use threadkeepProvider.",
    );
  }
  if (wrappers.has(model)) return model;
  const wrapper: Model = {
    supportsPromptModelSelection: model.supportsPromptModelSelection,
    getRetryAdvice: (args) => model.getRetryAdvice?.(args),
    async getResponse(request) {
      const link = RunLink.claim(request);
      return link ? respond(model, link, request) : model.getResponse(request);
    },
    async *getStreamedResponse(request) {
      const link = RunLink.claim(request);
      yield* link ? stream(model, link, request) : model.getStreamedResponse(request);
    },
  };
  wrappers.add(wrapper);
  return wrapper;
}

/** Wraps every model that agents ask for by name. */
export function threadkeepProvider(provider: ModelProvider): ModelProvider {
  return { getModel: async (name) => threadkeepModel(await provider.getModel(name)) };
}

async function respond(model: Model, link: RunLink, request: ModelRequest): Promise<ModelResponse> {
  for (let prepared = await prepare(link.session, request); ; ) {
    try {
      const response = await model.getResponse(withContext(request, prepared));
      await link.record(response);
      return response;
    } catch (error) {
      prepared = await link.session.recover(error);
    }
  }
}

async function* stream(model: Model, link: RunLink, request: ModelRequest): AsyncIterable<StreamEvent> {
  const { session } = link;
  let prepared = await prepare(session, request);
  /** Text that the user has seen and that is not stored. */
  let shown = "";
  let errorMessage: string | undefined;
  try {
    for (;;) {
      try {
        for await (const event of model.getStreamedResponse(withContext(request, prepared))) {
          if (event.type === "output_text_delta" && event.delta) {
            shown += event.delta;
            session.markDelivered();
          } else if (event.type === "response_done") {
            shown = "";
            await link.record({ ...event.response, responseId: event.response.id });
          }
          yield event;
        }
        return;
      } catch (error) {
        if (shown && !request.signal?.aborted) errorMessage = messageOf(error);
        prepared = await session.recover(error);
      }
    }
  } finally {
    const stopReason = errorMessage === undefined ? "aborted" : "error";
    // The cause of the break must not be hidden. If this write fails, the turn's end reports it.
    if (shown) await session.record({ role: "assistant", content: shown, stopReason, errorMessage }).catch(() => {});
  }
}

async function prepare(session: Session, request: ModelRequest): Promise<LlmRequest> {
  if (request.conversationId || request.previousResponseId) {
    throw new ThreadkeepError(
      "INVALID_ARGUMENT",
      "With conversationId or previousResponseId the server would add a second copy of the history. Leave them out.",
    );
  }
  return session.prepare({ system: request.systemInstructions, tools: toolsOf(request), signal: request.signal });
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

function withContext(request: ModelRequest, { system, messages, maxTokens }: LlmRequest): ModelRequest {
  const own = request.modelSettings.maxTokens;
  return {
    ...request,
    systemInstructions: system,
    input: toItems(messages),
    modelSettings: {
      ...request.modelSettings,
      maxTokens: own && maxTokens ? Math.min(own, maxTokens) : (own ?? maxTokens),
    },
  };
}
