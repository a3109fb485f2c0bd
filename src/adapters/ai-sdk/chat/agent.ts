import { asSchema, isStepCount, type ToolLoopAgentSettings, type UIMessage } from "ai";
import { ThreadkeepError } from "../../../index.js";
import type { Settings } from "../sdk-types.js";
import { Refusal } from "./refusal.js";

/** A `ToolLoopAgent`'s own limit. */
const AGENT_STEPS = 20;

/** The settings with which a `ToolLoopAgent` would call `streamText`. */
export async function settingsOfAgent(agent: object, given: unknown, last: UIMessage): Promise<Partial<Settings>> {
  const settings: ToolLoopAgentSettings<unknown> | undefined = Reflect.get(agent, "settings");
  if (!settings?.model)
    throw new ThreadkeepError("INVALID_ARGUMENT", "agent must be a ToolLoopAgent. Another agent runs its own loop.");
  const { prepareCall, callOptionsSchema, ...own } = settings;
  const parsed = given === undefined ? undefined : await asSchema(callOptionsSchema).validate?.(given);
  if (parsed?.success === false) throw new Refusal(400, "The agent's options do not match their schema.");

  const text =
    last.role === "user"
      ? last.parts.flatMap((part) => (part.type === "text" && typeof part.text === "string" ? part.text : []))
      : [];
  const call = { ...own, stopWhen: own.stopWhen ?? isStepCount(AGENT_STEPS) };
  const options = parsed ? parsed.value : given;
  const prepared = await prepareCall?.({ ...call, options, prompt: text.join("\n") } as never);
  // An agent's callbacks stay, whatever `prepareCall` returns.
  const callbacks = Object.entries(own).filter(([name]) => /^(experimental_)?on[A-Z]/.test(name));
  return { ...(prepared ?? call), ...Object.fromEntries(callbacks) } as Partial<Settings>;
}
