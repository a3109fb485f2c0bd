import {
  type ConfigInput,
  createSessionManager,
  type LlmRequest,
  type MessageInput,
  memoryStorage,
  type SessionEvents,
  type SessionManagerOptions,
  textOf,
} from "threadkeep";
import { type Script, scriptedLlm, strictProvider, testClock, toolCall, toolCallAnswer } from "threadkeep/testing";
import { onTestFinished } from "vitest";

/** Four bytes to a token: far quicker than a tokenizer, and it makes sizes easy to state. */
export const cheapCount = (text: string): number => Math.ceil(Buffer.byteLength(text) / 4);

/** About `tokens` of text by `cheapCount`, which starts with `<label>`. */
export const filler = (tokens: number, label: string | number = "x"): string => `<${label}> ${"the ".repeat(tokens)}`;

export const image = (bytes: number) => ({ type: "image", data: "A".repeat(bytes), mimeType: "image/png" });

/** Finished exchanges, in which each message takes about `tokens`. */
export const exchanges = (count: number, tokens: number, prefix = ""): MessageInput[] =>
  Array.from({ length: count }, (_, index): MessageInput[] => [
    { role: "user", content: filler(tokens, `${prefix}q${index}`) },
    { role: "assistant", content: filler(tokens, `${prefix}a${index}`) },
  ]).flat();

/** One answer that makes a call for each text, and the results. */
export function toolRound(...results: string[]): MessageInput[] {
  const calls = results.map(() => toolCall("read"));
  return [
    toolCallAnswer(...calls),
    ...calls.map(({ id }, index): MessageInput => ({ role: "toolResult", toolCallId: id, content: results[index] })),
  ];
}

export const textIn = (...requests: Pick<LlmRequest, "messages">[]): string =>
  requests.flatMap(({ messages }) => messages.map(textOf)).join("\n");

/** The labels of the fillers in some requests or contexts, in order. */
export const labelsIn = (...requests: Pick<LlmRequest, "messages">[]): string[] =>
  Array.from(textIn(...requests).matchAll(/<(\w+)> the/g), (match) => match[1]);

export interface HarnessOptions extends Partial<Omit<SessionManagerOptions, "config">> {
  window?: number;
  summarise?: Script;
  reply?: Script;
  compaction?: ConfigInput["compaction"];
  config?: ConfigInput;
  provider?: Partial<Parameters<typeof strictProvider>[0]>;
}

const EVENTS = ["fit", "overflow", "before_compaction", "after_compaction", "compaction_failed"] as const;

/** One conversation in memory, with a strict provider, a scripted summariser and a record of the events. */
export function harness(options: HarnessOptions = {}) {
  const { window = 8000, summarise, reply, compaction, config, provider: limits, ...rest } = options;
  const clock = testClock();
  const storage = options.storage ?? memoryStorage();
  const summariser = scriptedLlm(summarise ?? (() => "Goal: A good summary."));
  const model = scriptedLlm(reply ?? (() => "OK."));
  const provider = strictProvider({ contextWindow: window, countTokens: cheapCount, reply: model, ...limits });
  const sessions = createSessionManager({
    model: { id: "test/model", contextWindow: window },
    llm: summariser,
    tokenCounter: cheapCount,
    now: clock.now,
    // Safeguard's quotations and retries, and work in the background, would blur what most tests count.
    config: { compaction: { mode: "default", background: false, ...compaction }, ...config },
    ...rest,
    storage,
  });
  onTestFinished(() => sessions.close());
  const events: Array<{ name: keyof SessionEvents } & Record<string, unknown>> = [];
  for (const name of EVENTS) sessions.on(name, (event) => events.push({ name, ...event }));
  return {
    sessions,
    session: sessions.open("chat"),
    storage,
    clock,
    summariser,
    provider,
    /** The requests that the provider accepted. */
    sent: model.requests,
    events,
    eventsNamed: (wanted: keyof SessionEvents) => events.filter(({ name }) => name === wanted),
    say: (input: string | MessageInput, step = {}) =>
      sessions.turn("chat", input, async (session) => void (await session.step(provider, step))),
  };
}
