import { type LanguageModel, wrapLanguageModel } from "ai";
import type { LlmRequest, StepOptions } from "../../index.js";
import { requireModel } from "../shared/serves-model.js";
import { callModel, frameOf } from "./call-options.js";
import { withoutSummary } from "./compactions.js";
import { type Recorder, resumes } from "./recorder.js";
import { resolveModel } from "./resolve-model.js";
import type { CallOptions, Generated, Model, SendTo, Settings } from "./sdk-types.js";
import { streamStep } from "./stream-step.js";
import type { PromptTelemetry } from "./telemetry.js";
import { addUsage } from "./usage.js";

interface Wiring {
  recorder: Recorder;
  spec: StepOptions["model"];
  download: Settings["experimental_download"];
  telemetry: PromptTelemetry;
}

/** A model of which each call is a step of the session. */
export function sessionModel(given: LanguageModel, { recorder, spec, download, telemetry }: Wiring): Model {
  const model = resolveModel(given);
  const stepOptions = (params: CallOptions): StepOptions => ({
    ...frameOf(params),
    model: spec,
    signal: params.abortSignal,
  });
  function callFor<Result>(request: LlmRequest, params: CallOptions, send: SendTo<Result>): Promise<Result> {
    requireModel(request, model.modelId);
    const observed: SendTo<Result> = (to, call) => telemetry.send(call, () => send(to, call));
    return callModel(request, { ...params, abortSignal: request.signal }, model, observed, download);
  }

  return wrapLanguageModel({
    model,
    middleware: {
      async wrapGenerate({ params }) {
        let result: Generated | undefined;
        await recorder.step(async (request) => {
          const paused = resumes(request) ? result : undefined;
          const reply = await callFor(request, params, (to, call) => to.doGenerate(call));
          const content = [...(paused?.content ?? []), ...reply.content.map(withoutSummary)];
          result = { ...reply, content, usage: paused ? addUsage(paused.usage, reply.usage) : reply.usage };
          return reply;
        }, stepOptions(params));
        return result as Generated;
      },
      wrapStream: ({ params }) =>
        streamStep(
          recorder,
          (request) => callFor(request, params, (to, call) => to.doStream(call)),
          stepOptions(params),
          // Structured output is data, which has to parse.
          params.responseFormat?.type !== "json",
        ),
    },
  });
}
