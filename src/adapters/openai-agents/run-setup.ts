import { type Agent, type CallModelInputFilter, type RunConfig, Runner } from "@openai/agents";

/** What a run was started with. */
export interface RunSetup {
  config: RunConfig;
  /** The agent that began the run, whose input guardrails count. */
  agent: Agent;
}

const ON_SETUP = Symbol("threadkeep.onSetup");
const WRAPPED = Symbol("threadkeep.wrapped");

/**
 * Calls `listener` when a run starts with `filter` in its options. The SDK shows a runner's guardrails and filters to
 * no hook, session or model, so `Runner.prototype.run` is wrapped, once. It changes nothing about any run.
 */
export function onRunSetup(filter: CallModelInputFilter, listener: (setup: RunSetup) => void): void {
  Reflect.set(filter, ON_SETUP, listener);
  if (WRAPPED in Runner.prototype) return;
  Object.defineProperty(Runner.prototype, WRAPPED, { value: true });
  Runner.prototype.run = new Proxy(Runner.prototype.run, {
    apply(run, runner: Runner, args) {
      const [agent, , options] = args;
      options?.callModelInputFilter?.[ON_SETUP]?.({ config: runner.config, agent });
      return Reflect.apply(run, runner, args);
    },
  });
}

/** A run whose setup is not known may have some. */
export function hasInputGuardrails(setup: RunSetup | undefined): boolean {
  return !setup || inputGuardrailsOf(setup).length > 0;
}

export function inputGuardrailsOf({ config, agent }: RunSetup): Agent["inputGuardrails"] {
  return [...(config.inputGuardrails ?? []), ...agent.inputGuardrails];
}
