import type { Session, TurnOptions, TurnResult } from "threadkeep";
import { textAnswer, toolCall, toolCallAnswer } from "threadkeep/testing";
import { textIn } from "../support/harness.js";
import { type Call, pick } from "./call.js";
import { mentionsIn, originalsIn, unrecalled, type Written } from "./ledger.js";
import { ticks } from "./world.js";

const MODEL_DOWN = new Error("The model is down.");
const CHANNEL_DOWN = new Error("The channel is down.");
const TOOLS = [{ name: "read", description: "Reads.", parameters: { type: "object" } }];

type Work = (call: Call, session: Session) => Promise<unknown>;

/** One model call. */
export async function step(call: Call, session: Session, callId?: string): Promise<Written> {
  const { world, ledger, key, size, choice } = call;
  const answer = ledger.write("message", key, size);
  let read: string[] = [];
  const model = world.provider("a request", key, async (request) => {
    read = mentionsIn(unrecalled(textIn(request)));
    await ticks(choice % 20);
    return callId ? toolCallAnswer(answer.text, toolCall("read", {}, callId)) : textAnswer(answer.text);
  });
  await ledger.track(answer, session.step(model, { system: "Be brief.", tools: TOOLS }));
  if (callId) return answer;
  if (call.turn?.send) answer.due = "send";
  if (!call.turn?.source) for (const written of ledger.named(read)) written.isAnswered = true;
  return answer;
}

export async function toolRounds(call: Call, session: Session): Promise<void> {
  const { ledger, key, size, choice } = call;
  for (let round = 0; round <= choice % 3; round++) {
    const toolCallId = `call_${ledger.now()}`;
    const { label } = await step(call, session, toolCallId);
    await ticks(choice % 30);
    const result = ledger.write("message", key, size, { calledBy: label });
    await ledger.track(result, session.append({ role: "toolResult", toolCallId, content: result.text }));
  }
  await step(call, session);
}

export async function failingStep({ world, key }: Call, session: Session): Promise<void> {
  await session.step(world.provider("a request", key, [MODEL_DOWN]));
}

/** A channel, which puts what it takes on record. */
export function sender({ world, ledger }: Pick<Call, "world" | "ledger">, mood: "quick" | "slow" | "failing") {
  const since = ledger.now();
  return async ({ key, text }: TurnResult): Promise<void> => {
    ledger.sightings.push({ where: "a send", key, since, text });
    await ticks(mood === "slow" ? 60 : 1);
    if (mood === "failing") {
      world.count("failed send");
      throw CHANNEL_DOWN;
    }
    for (const written of ledger.named(originalsIn(text))) written.isSent = true;
  };
}

/** A message that has its label for a `messageId`. */
export const newInput = ({ ledger, key, size, speaker }: Call, more: Partial<Written> = {}): Written =>
  ledger.write("message", key, size, { deliveries: [], speaker, ...more });

export function redeliverable(call: Call): Written | undefined {
  const inputs = [...call.ledger.written.values()].filter(({ key, deliveries }) => key === call.key && deliveries);
  return pick(inputs.slice(-4), call);
}

/** Notes that a turn may be stopped by its signal, from now until the world rests. */
export function noteSignal({ world, ledger, key, signal }: Call): () => void {
  const note = () => void world.deferred.push(ledger.move("stop", key));
  signal?.addEventListener("abort", note);
  return () => signal?.removeEventListener("abort", note);
}

export async function turn(call: Call, work: Work, options: TurnOptions = {}, input: Written | null = newInput(call)) {
  const { world, ledger, sessions, target, signal } = call;
  const delivery = ledger.span();
  input?.deliveries?.push(delivery);
  const run = (session: Session) => {
    if (input) ledger.acknowledge(input);
    return work({ ...call, turn: options }, session);
  };
  const forget = noteSignal(call);
  const running = sessions.turn(target, input?.text ?? null, run, { messageId: input?.label, signal, ...options });
  try {
    const { kind } = await ledger.track(input ?? delivery, ledger.track(delivery, running));
    if (kind === "duplicate") world.count("duplicate");
    return kind !== "idle";
  } catch (error) {
    if (error !== MODEL_DOWN && error !== CHANNEL_DOWN) throw error;
    return true;
  } finally {
    forget();
  }
}
