import { type LanguageModel, wrapLanguageModel } from "ai";
import type { StepOptions } from "../../index.js";
import { callOptionsFor, frameOf } from "./call-options.js";
import type { Recorder } from "./recorder.js";
import { resolveModel } from "./resolve-model.js";
import type { CallOptions, Model, Settings, Streamed, StreamPart } from "./sdk-types.js";
import { isBlank, StreamedReply } from "./streamed-reply.js";

interface Wiring {
  recorder: Recorder;
  spec: StepOptions["model"];
  download: Settings["experimental_download"];
}

/** A model that is sent the session's context, is asked again after an overflow, and whose answers are stored. */
export function sessionModel(given: LanguageModel, { recorder, spec, download }: Wiring): Model {
  const { session } = recorder;
  const model = resolveModel(given);

  async function withRecovery<T>(params: CallOptions, attempt: (call: CallOptions) => Promise<T>): Promise<T> {
    const signal = params.abortSignal;
    recorder.startCall();
    let request = await session.prepare({ ...frameOf(params), model: spec, signal });
    for (;;) {
      const call = await callOptionsFor(request, params, model, download);
      try {
        return await attempt(call);
      } catch (error) {
        request = await session.recover(error, { signal });
      }
    }
  }

  return wrapLanguageModel({
    model,
    middleware: {
      wrapGenerate: ({ params }) =>
        withRecovery(params, async (call) => {
          const result = await model.doGenerate(call);
          await recorder.saveAnswer(result);
          return result;
        }),
      wrapStream: ({ params }) =>
        withRecovery(params, async (call) => recordStream(await model.doStream(call), recorder)),
    },
  });
}

/** Resolves once the stream has something to show. Until then a failure is thrown, and so can be retried unseen. */
async function recordStream(result: Streamed, recorder: Recorder): Promise<Streamed> {
  const reader = result.stream.getReader();
  const streamed = new StreamedReply();
  const ready: StreamPart[] = [];
  let delivered = false;

  async function read(): Promise<StreamPart | undefined> {
    const { value: part } = await reader.read();
    if (!part) return undefined;
    streamed.add(part);
    if (part.type === "error") {
      if (!delivered) throw part.error;
      recorder.streamError = { error: part.error };
      // This makes room for the next turn, and then rethrows the error, which the stream reports itself.
      await recorder.session.recover(part.error).catch(() => {});
    }
    // Tools start when the SDK sees this part, so the answer is stored first.
    if (part.type === "finish") await recorder.saveAnswer(streamed.reply);
    return part;
  }

  try {
    for (let part = await read(); part; part = await read()) {
      ready.push(part);
      if (!isBlank(part)) break;
    }
  } catch (error) {
    reader.cancel(error).catch(() => {});
    throw error;
  }
  delivered = true;
  if (!streamed.reply.finishReason) {
    recorder.unfinished = streamed.reply;
    recorder.session.markDelivered();
  }
  const stream = new ReadableStream<StreamPart>({
    start(controller) {
      for (const part of ready) controller.enqueue(part);
    },
    async pull(controller) {
      const part = await read();
      if (part) controller.enqueue(part);
      else controller.close();
    },
    cancel: (reason) => reader.cancel(reason),
  });
  return { ...result, stream };
}
