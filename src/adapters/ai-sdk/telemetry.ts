import { generateText, type Telemetry, type TelemetryOptions } from "ai";
import type { CallOptions, Generated, Model } from "./sdk-types.js";

type Event = Record<string, unknown>;
type Wrapper = (event: Event) => PromiseLike<unknown>;

const STARTS = ["onStart", "onStepStart", "onLanguageModelCallStart"];
const ENDS = ["onEnd", "onError", "onAbort"];

/** The SDK announces a call with the prompt that it made, before the session has put its own in that one's place. */
export class PromptTelemetry {
  /** The settings to call the SDK with. Unset if nobody listens. */
  readonly options: TelemetryOptions | undefined;
  private readonly relays: Relay[];

  constructor(given: TelemetryOptions | undefined) {
    const integrations = given?.isEnabled === false ? [] : (given?.integrations ?? registered());
    this.relays = [integrations].flat().map((integration) => new Relay(integration));
    if (this.relays.length > 0) this.options = { ...given, integrations: this.relays.map((relay) => relay.stand()) };
  }

  /** Announces the call with the prompt that is sent, and sends it in each integration's context. */
  async send<Result>(call: CallOptions, send: () => PromiseLike<Result>): Promise<Result> {
    for (const relay of this.relays) await relay.announce(call);
    return this.relays.reduce((inner, relay) => relay.around(call, inner), send)();
  }
}

/** Where the SDK's `registerTelemetry` keeps them. */
const registered = (): Telemetry[] => Reflect.get(globalThis, "AI_SDK_TELEMETRY_INTEGRATIONS") ?? [];

/** Holds one integration's events about the start of a call until the prompt is known. */
class Relay {
  private held: Array<[name: string, event: Event]> = [];
  private callStart: Event | undefined;
  private context: Event | undefined;

  constructor(private readonly integration: Telemetry) {}

  /** What the SDK is given in the integration's place. */
  stand(): Telemetry {
    const get = (_: object, name: string | symbol): unknown => {
      const own: unknown = Reflect.get(this.integration, name);
      if (typeof name !== "string") return own;
      // What is held must come out even if no call is made, and the integration does not listen for the end.
      if (typeof own !== "function") return ENDS.includes(name) ? () => this.announce(undefined) : own;
      if (name === "executeLanguageModelCall")
        return ({ execute, ...context }: Event & { execute(): unknown }): unknown => {
          this.context = context;
          return execute();
        };
      if (!/^((experimental_)?on|execute)[A-Z]/.test(name)) return own.bind(this.integration);
      if (STARTS.includes(name)) return (event: Event): void => void this.held.push([name, event]);
      return async (event: Event): Promise<unknown> => {
        // The step failed before anything was sent, or an approved tool runs first.
        await this.announce(undefined);
        return own.call(this.integration, event);
      };
    };
    return new Proxy({}, { get });
  }

  async announce(call: CallOptions | undefined): Promise<void> {
    const held = this.held.splice(0);
    // A call that is made again, as after an overflow, has another prompt.
    if (call && held.length === 0 && this.callStart) held.push(["onLanguageModelCallStart", this.callStart]);
    for (const [name, event] of held) {
      if (name === "onLanguageModelCallStart") this.callStart = event;
      try {
        await Reflect.get(this.integration, name).call(this.integration, call ? withPrompt(event, call) : event);
      } catch {
        // As in the SDK, a listener's failure is not the call's.
      }
    }
  }

  around<Result>(call: CallOptions, execute: () => PromiseLike<Result>): () => PromiseLike<Result> {
    const { context, integration } = this;
    const wrap = integration.executeLanguageModelCall as Wrapper | undefined;
    if (!wrap || !context) return execute;
    return () => wrap.call(integration, { ...withPrompt(context, call), execute }) as PromiseLike<Result>;
  }
}

function withPrompt(event: Event, { prompt, maxOutputTokens }: CallOptions): Event {
  if (event.recordInputs === false) return event;
  const system = prompt.filter(({ role }) => role === "system");
  const sent: Event = {
    instructions: event.instructions ?? (system.length > 0 ? system : undefined),
    messages: prompt.filter(({ role }) => role !== "system"),
    promptMessages: prompt,
    maxOutputTokens,
  };
  return { ...event, ...Object.fromEntries(Object.entries(sent).filter(([name]) => name in event)) };
}

/** `doGenerate`, as an operation that the SDK's telemetry hears of. The result and any error are the model's own. */
export async function generateObserved(model: Model, call: CallOptions, given: TelemetryOptions): Promise<Generated> {
  const telemetry = new PromptTelemetry(given);
  if (!telemetry.options) return model.doGenerate(call);
  let sent: Promise<Generated> | undefined;
  const { specificationVersion, provider, modelId } = model;
  const doGenerate = (): Promise<Generated> => {
    sent = telemetry.send(call, () => model.doGenerate(call));
    return sent;
  };
  const observed = { specificationVersion, provider, modelId, supportedUrls: {}, doGenerate } as unknown as Model;
  await generateText({ model: observed, prompt: "-", maxRetries: 0, telemetry: telemetry.options }).catch(
    (error: unknown) => {
      if (!sent) throw error;
    },
  );
  return sent as Promise<Generated>;
}
