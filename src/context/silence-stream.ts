import { type SilenceOptions, silenceFilter } from "./silence.js";

/** The filter as a web stream, for `pipeThrough`. */
export function silenceTransform(options?: SilenceOptions): TransformStream<string, string> {
  const filter = silenceFilter(options);
  const show = (text: string, controller: TransformStreamDefaultController<string>): void => {
    if (text !== "") controller.enqueue(text);
  };
  return new TransformStream({
    transform: (chunk, controller) => show(filter.push(chunk), controller),
    flush: (controller) => show(filter.end(), controller),
  });
}

/** The filter over an iterable. If the source fails, what was held back is never shown. */
export async function* filterSilence(
  chunks: AsyncIterable<string> | Iterable<string>,
  options?: SilenceOptions,
): AsyncGenerator<string, void, undefined> {
  const filter = silenceFilter(options);
  for await (const chunk of chunks) {
    const text = filter.push(chunk);
    if (text !== "") yield text;
  }
  const rest = filter.end();
  if (rest !== "") yield rest;
}
