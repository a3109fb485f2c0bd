import type { ResponseStreamEvent } from "openai/resources/responses/responses";
import type { ClientCall } from "../shared/client-llm.js";
import { throwIfFailure, unfinishedStream } from "../shared/wire-answer.js";

/** The response that ends a stream. */
export async function readResponseStream(
  events: AsyncIterable<ResponseStreamEvent>,
  show: ClientCall["show"],
): Promise<unknown> {
  const finished: unknown[] = [];
  let response: { output?: unknown[] } | undefined;
  for await (const event of events) {
    switch (event.type) {
      case "response.output_text.delta":
      case "response.refusal.delta":
        await show(event.delta);
        break;
      case "response.output_item.done":
        finished[event.output_index] = event.item;
        break;
      case "error":
        throwIfFailure({ error: event });
        break;
      case "response.completed":
      case "response.incomplete":
      case "response.failed":
        response = event.response;
    }
  }
  if (!response) throw unfinishedStream();
  // The encrypted reasoning to send back is that of an item's own last event.
  return { ...response, output: Object.values({ ...response.output, ...finished }) };
}
