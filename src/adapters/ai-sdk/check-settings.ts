import { ThreadkeepError } from "../../index.js";
import type { Settings } from "./sdk-types.js";

/** They add messages behind the session's back, which the model would then never see. */
const UNSUPPORTED = ["experimental_steering", "experimental_toolCallers"];

/** The SDK's mark on a provider's wait tool. Only with such a tool do calls go on running across steps. */
const WAIT_TOOL = Symbol.for("vercel.ai.tool.asyncToolExecution");

/** Refuses the settings with which a turn would lose messages. */
export function checkSettings(settings: Settings): void {
  if (!settings?.model || UNSUPPORTED.some((option) => Reflect.get(settings, option) !== undefined)) {
    throw new ThreadkeepError(
      "INVALID_ARGUMENT",
      `Give the options of generateText or streamText, with a model and without ${UNSUPPORTED.join(" or ")}. The session's append adds a message to a running turn.`,
    );
  }
  for (const [name, tool] of Object.entries(settings.tools ?? {})) {
    if (!(WAIT_TOOL in tool)) continue;
    throw new ThreadkeepError(
      "INVALID_ARGUMENT",
      `The tool ${JSON.stringify(name)} lets calls run across steps. A session sends one result for each call, so the model would never see the late one. Leave that tool out, and each call is awaited in its own step.`,
    );
  }
}
