import { isObject } from "../../shared/json.js";

/** The SDK makes its text stream, UI stream and responses from the first two. */
const STREAMS = ["stream", "fullStream", "partialOutputStream", "experimental_partialOutputStream", "elementStream"];

/**
 * Makes the streams of a `streamText` result end only once `turn` has settled. A serverless host is frozen at a response's
 * last byte, and a turn that still had its key would then keep the next message waiting.
 */
export function holdEnd(result: object, turn: Promise<unknown>): void {
  const ended = turn.catch(() => {});
  const original = Object.getPrototypeOf(result);
  for (const name of STREAMS) {
    const get = (): ReadableStream => endingAfter(Reflect.get(original, name, result), ended);
    if (name in original) Object.defineProperty(result, name, { get, configurable: true });
  }
}

function endingAfter(source: ReadableStream, ended: Promise<unknown>): ReadableStream {
  const reader = source.getReader();
  async function pull(output: ReadableStreamDefaultController): Promise<void> {
    const { done, value } = await reader.read().catch(async (error: unknown) => {
      await ended;
      throw error;
    });
    // A reader may take the finish for the end.
    if (done || (isObject(value) && value.type === "finish" && "totalUsage" in value)) await ended;
    if (done) output.close();
    else output.enqueue(value);
  }
  // Cancelling one branch of the SDK's stream settles only with the other, and must not stop the turn.
  const cancel = (reason: unknown): void => void reader.cancel(reason).catch(() => {});
  return new ReadableStream({ pull, cancel }, { highWaterMark: 0 });
}
