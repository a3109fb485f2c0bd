import type { LlmRequest, StepOptions } from "../../index.js";
import { type Recorder, resumes } from "./recorder.js";
import type { Reply, Streamed, StreamPart } from "./sdk-types.js";
import { SilentParts } from "./silent-parts.js";
import { isBlank, StreamedReply } from "./streamed-reply.js";
import { addUsage } from "./usage.js";

/** A streamed step. It resolves once there is something to show, so until then the session can retry unseen. */
export function streamStep(
  recorder: Recorder,
  open: (request: LlmRequest) => Promise<Streamed & Pick<Reply, "cacheLife">>,
  options: StepOptions,
  isProse: boolean,
): Promise<Streamed> {
  return new Promise((resolve, reject) => {
    let output: ReadableStreamDefaultController<StreamPart>;
    const stream = new ReadableStream<StreamPart>({
      start(controller) {
        output = controller;
      },
    });
    let source: Streamed;
    let held: StreamPart[] = [];
    let isShown = false;
    /** Of the calls whose parts the SDK gets. */
    let usage: Reply["usage"];

    function passOn(): void {
      isShown = true;
      resolve({ ...source, stream });
      for (const part of held.splice(0)) output.enqueue(part);
    }

    async function call(request: LlmRequest): Promise<Reply> {
      const streamed = new StreamedReply();
      const filter = isProse ? new SilentParts(request.silence) : undefined;
      // A paused answer loses only its finish, which would end the SDK's step.
      held = resumes(request) ? held.filter(({ type }) => type !== "finish") : [];
      const before = resumes(request) ? usage : undefined;
      const { cacheLife, ...opened } = await open(request);
      source = opened;
      streamed.reply.cacheLife = cacheLife;
      const write = (part: StreamPart): void => {
        if (part.type === "finish") usage = before ? addUsage(before, part.usage) : part.usage;
        const summed = part.type === "finish" && usage ? { ...part, usage } : part;
        const parts = streamed.isSummaryText(part) ? [] : (filter?.push(summed) ?? [summed]);
        held.push(...parts);
        if (part.type === "error") throw part.error;
        streamed.add(part);
        // Tools start when the SDK sees the finish, so that waits until the answer is stored.
        if (streamed.reply.finishReason || (!isShown && parts.every(isBlank))) return;
        request.markDelivered?.();
        recorder.unfinished = streamed.reply;
        passOn();
      };
      await source.stream.pipeTo(new WritableStream({ write }), { signal: request.signal });
      held.push(...(filter?.end() ?? []));
      return streamed.reply;
    }

    async function run(): Promise<void> {
      try {
        await recorder.step(call, options);
      } catch (error) {
        // An error that the provider sent as a part goes on as one, behind the text.
        if (!isShown || held.at(-1)?.type !== "error") throw error;
        // No finish may precede it, or tools would start for an answer that is not stored.
        held = held.slice(-1);
      }
      passOn();
      output.close();
    }

    run().catch((error: unknown) => (isShown ? output.error(error) : reject(error)));
  });
}
