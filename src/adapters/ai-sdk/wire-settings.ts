import type { ToolSet } from "ai";
import { type StepOptions, ThreadkeepError } from "../../index.js";
import { saveRequests } from "./approvals.js";
import { TURN_SESSION } from "./recall-tools.js";
import type { Recorder } from "./recorder.js";
import type { Settings } from "./sdk-types.js";
import { sessionModel } from "./session-model.js";
import { PromptTelemetry } from "./telemetry.js";
import { outputOf } from "./tool-output.js";

/** The settings that tie the SDK's loop to the session. Each of the host's own callbacks still runs. */
export function wireSettings(settings: Settings, recorder: Recorder, spec: StepOptions["model"]): Partial<Settings> {
  const { tools, experimental_download: download } = settings;
  const telemetry = new PromptTelemetry(settings.telemetry ?? settings.experimental_telemetry);
  return {
    ...(telemetry.options && { telemetry: telemetry.options }),
    tools: tools && guarded(tools, recorder),

    async prepareStep(step) {
      // What became of the approvals is in no step.
      if (step.stepNumber === 0) await recorder.write(() => recorder.saveResultsIn(step.responseMessages));
      recorder.throwIfFailed();
      const own = await settings.prepareStep?.(step);
      if (own?.messages && own.messages !== step.messages) {
        throw new ThreadkeepError(
          "INVALID_ARGUMENT",
          "prepareStep may not return messages, since the session supplies them. Use instructions, or the session's append or pin.",
        );
      }
      return { ...own, model: sessionModel(own?.model ?? step.model, { recorder, spec, download, telemetry }) };
    },

    async onToolExecutionEnd(event) {
      const { toolOutput: ended } = event;
      const { toolCallId, toolName, providerMetadata: providerOptions } = ended;
      await recorder.write(async () => {
        const output = await outputOf(ended, tools?.[toolName]);
        await recorder.saveResult({ type: "tool-result", toolCallId, toolName, output, providerOptions });
      });
      await (settings.onToolExecutionEnd ?? settings.experimental_onToolCallFinish)?.(event);
    },

    async onStepEnd(step) {
      await recorder.write(async () => {
        await recorder.saveResultsIn(step.response.messages);
        await saveRequests(recorder.session, step.response.messages);
      });
      await (settings.onStepEnd ?? settings.onStepFinish)?.(step);
    },
  };
}

/** Gives each call the session. After a failed write no tool starts, since nothing would show that it had run. */
function guarded(tools: ToolSet, recorder: Recorder): ToolSet {
  const guard = (tool: ToolSet[string]): ToolSet[string] => {
    const { execute } = tool;
    if (!execute) return tool;
    const checked = (input: unknown, options: object): unknown => {
      recorder.throwIfFailed();
      return Reflect.apply(execute, tool, [input, { ...options, [TURN_SESSION]: recorder.session }]);
    };
    return { ...tool, execute: checked } as ToolSet[string];
  };
  return Object.fromEntries(Object.entries(tools).map(([name, tool]) => [name, guard(tool)]));
}
