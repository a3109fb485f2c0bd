import { type Model, ModelBehaviorError, type ModelRequest, type StreamEvent } from "@openai/agents";
import { type LlmRequest, silenceFilter } from "../../index.js";
import { eitherSignal, onAbort } from "../../shared/abort.js";
import { messageOf } from "../../shared/error.js";
import { ChatStream } from "../openai/read-chat-stream.js";
import { isChatModel } from "./call-model.js";
import { step } from "./model-step.js";
import type { RunLink } from "./run-link.js";
import type { ModelOutput } from "./to-messages.js";

type TextDelta = Extract<StreamEvent, { type: "output_text_delta" }>;

/** A streamed model call as one step. If it breaks off, the text so far is stored. */
export async function* streamStep(
  model: Model,
  wrapper: Model,
  link: RunLink,
  request: ModelRequest,
): AsyncIterable<StreamEvent> {
  let events!: ReadableStreamDefaultController<StreamEvent>;
  const queue = new ReadableStream<StreamEvent>({
    start: (controller) => {
      events = controller;
    },
  });
  const left = new AbortController();
  /** The SDK acts on the response, so it and what follows it are held until the answer is stored. */
  let ending: StreamEvent[] = [];
  /** Text that the user has seen and that is not stored. */
  let shown = "";
  let errorMessage: string | undefined;

  const call = async (prepared: ModelRequest, { markDelivered, silence }: LlmRequest): Promise<ModelOutput> => {
    let response: ModelOutput | undefined;
    // Structured output is data, which has to parse.
    const filter = request.outputType === "text" ? silenceFilter(silence) : undefined;
    let lastDelta: TextDelta | undefined;
    const show = (event: TextDelta, delta: string): void => {
      if (delta === "") return;
      shown += delta;
      markDelivered?.();
      events.enqueue({ ...event, delta });
    };
    const chunks = isChatModel(model) ? new ChatStream() : undefined;
    ending = [];
    for await (const event of model.getStreamedResponse(prepared)) {
      prepared.signal?.throwIfAborted();
      if (event.type === "model") chunks?.add(event.event);
      if (event.type === "response_done") response = { ...event.response, responseId: event.response.id };
      if (response) ending.push(event);
      else if (event.type === "output_text_delta") {
        lastDelta = event;
        show(event, filter?.push(event.delta) ?? event.delta);
      } else events.enqueue(event);
    }
    if (!response) throw new ModelBehaviorError("The model's stream ended without a response.");
    if (filter && lastDelta) show(lastDelta, filter.end());
    shown = "";
    return chunks ? { ...response, providerData: chunks.completion() } : response;
  };

  const keepShown = async (): Promise<void> => {
    const content = shown;
    shown = "";
    if (!content) return;
    link.hasAnswer = true;
    link.unjudged = "partial";
    const stopReason = errorMessage === undefined ? "aborted" : "error";
    // The cause of the break must not be hidden. If this write fails, the turn's end reports it.
    await link.session.record({ role: "assistant", content, stopReason, errorMessage }).catch(() => {});
  };

  // A stopped turn takes only the writes that are made as its signal aborts.
  const stopListening = onAbort([link.session.signal], () => void keepShown());
  const signal = eitherSignal(request.signal, left.signal);
  const stepped = step(wrapper, link, { ...request, signal }, call);
  const settled = stepped
    .catch((error: unknown) => {
      if (!signal?.aborted) errorMessage = messageOf(error);
    })
    .finally(() => events.close());
  try {
    yield* queue.values({ preventCancel: true });
    await stepped;
    yield* ending;
  } finally {
    left.abort();
    await settled;
    stopListening();
    await keepShown();
  }
}
