import { generateText, type OutputInterface, type streamText, type ToolSet } from "ai";
import type { SessionManager, Target, TurnResult } from "../../index.js";
import { holdEnd } from "./hold-end.js";
import { type AiSdkTurnOptions, runTurn } from "./run-turn.js";
import type { Settings } from "./sdk-types.js";
import { type WatchedStream, watchStream } from "./watch-stream.js";

type Context = Record<string, unknown>;

/** The SDK's options, with or without a prompt. `Omit` hides the fields that types are inferred from, so they are repeated. */
type AiSdkSettings<Options, Tools, Runtime, Output> =
  | Options
  | (Omit<Options, "prompt" | "messages"> & {
      prompt?: undefined;
      messages?: undefined;
      tools?: Tools;
      runtimeContext?: Runtime;
      output?: Output;
    });

/**
 * `generateText` as one turn of a conversation. `prompt` or `messages` holds only the new message, if there is one.
 *
 * @example
 * ```ts
 * import { generateTurn } from "threadkeep/ai-sdk";
 *
 * const result = await generateTurn(sessions, "chat-42", { model: "anthropic/claude-sonnet-4-5", prompt: text });
 * ```
 */
export async function generateTurn<
  Tools extends ToolSet,
  Runtime extends Context = Context,
  Output extends OutputInterface = OutputInterface<string, string>,
>(
  sessions: SessionManager,
  target: Target,
  settings: AiSdkSettings<Parameters<typeof generateText<Tools, Runtime, Output>>[0], Tools, Runtime, Output>,
  options: AiSdkTurnOptions = {},
): Promise<Awaited<ReturnType<typeof generateText<Tools, Runtime, Output>>> & { turn: TurnResult }> {
  type Result = ReturnType<typeof generateText<Tools, Runtime, Output>>;
  const generate = (wired: Settings): Result => generateText(wired) as unknown as Result;
  let result: Result | undefined;
  const { turn, withoutModel } = await runTurn(sessions, target, settings as Settings, options, async (wired) => {
    result = generate(wired);
    await result;
  });
  return Object.assign(await (withoutModel ? generate(withoutModel) : (result as Result)), { turn });
}

/**
 * `streamText` as one turn of a conversation. It resolves when the turn has begun, and runs to the end whether or not
 * anyone reads the stream. `turn` settles when the turn has ended; a failure also goes to `onError`.
 *
 * @example
 * ```ts
 * import { streamTurn } from "threadkeep/ai-sdk";
 *
 * const result = await streamTurn(sessions, "chat-42", { model: "anthropic/claude-sonnet-4-5", prompt: text });
 * for await (const piece of result.textStream) await send(piece);
 * await result.turn;
 * ```
 */
export async function streamTurn<
  Tools extends ToolSet,
  Runtime extends Context = Context,
  Output extends OutputInterface = OutputInterface<string, string, never>,
>(
  sessions: SessionManager,
  target: Target,
  settings: AiSdkSettings<Parameters<typeof streamText<Tools, Runtime, Output>>[0], Tools, Runtime, Output>,
  options: AiSdkTurnOptions = {},
): Promise<ReturnType<typeof streamText<Tools, Runtime, Output>> & { turn: Promise<TurnResult> }> {
  let begin: (stream: WatchedStream) => void;
  const begun = new Promise<WatchedStream>((resolve) => {
    begin = resolve;
  });
  const turn = runTurn(sessions, target, settings as Settings, options, (wired) => {
    const stream = watchStream(wired);
    begin(stream);
    return stream.ended;
  }).then(async ({ turn, withoutModel }) => {
    if (withoutModel) {
      const stream = watchStream(withoutModel);
      begin(stream);
      await stream.ended;
    }
    return turn;
  });
  const { result, report } = await Promise.race([begun, turn.then(() => begun)]);
  turn.catch(report).catch(() => {});
  // `send` is part of the turn, and may itself wait for the end of the stream.
  if (!options.send) holdEnd(result, turn);
  return Object.assign(result as unknown as ReturnType<typeof streamText<Tools, Runtime, Output>>, { turn });
}
