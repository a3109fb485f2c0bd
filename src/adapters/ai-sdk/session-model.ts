import { type LanguageModel, wrapLanguageModel } from "ai";
import type { LlmRequest, StepOptions } from "../../index.js";
import { requireModel } from "../shared/serves-model.js";
import { callOptionsFor, frameOf } from "./call-options.js";
import type { Recorder } from "./recorder.js";
import { resolveModel } from "./resolve-model.js";
import type { CallOptions, Generated, Model, Settings } from "./sdk-types.js";
import { streamStep } from "./stream-step.js";

interface Wiring {
  recorder: Recorder;
  spec: StepOptions["model"];
  download: Settings["experimental_download"];
}

/** A model of which each call is a step of the session. */
export function sessionModel(given: LanguageModel, { recorder, spec, download }: Wiring): Model {
  const model = resolveModel(given);
  const stepOptions = (params: CallOptions): StepOptions => ({
    ...frameOf(params),
    model: spec,
    signal: params.abortSignal,
  });
  const callFor = (request: LlmRequest, params: CallOptions): Promise<CallOptions> => {
    requireModel(request, model.modelId);
    return callOptionsFor(request, { ...params, abortSignal: request.signal }, model, download);
  };

  return wrapLanguageModel({
    model,
    middleware: {
      async wrapGenerate({ params }) {
        let result: Generated | undefined;
        await recorder.step(async (request) => {
          result = await model.doGenerate(await callFor(request, params));
          return result;
        }, stepOptions(params));
        return result as Generated;
      },
      wrapStream: ({ params }) =>
        streamStep(
          recorder,
          async (request) => model.doStream(await callFor(request, params)),
          stepOptions(params),
          // Structured output is data, which has to parse.
          params.responseFormat?.type !== "json",
        ),
    },
  });
}
