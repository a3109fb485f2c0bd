import { readFile } from "node:fs/promises";
import {
  type AssistantMessage,
  createSessionManager,
  type Llm,
  type Logger,
  type Message,
  memoryStorage,
  type SessionManager,
  type StepOptions,
  type Target,
  type UserMessage,
} from "../../index.js";
import { ThreadkeepError } from "../../shared/error.js";

/** A user's message and all that followed it. */
export interface RecordedTurn {
  input: UserMessage;
  rest: Message[];
}

const REPLAYED = ["assistant", "toolResult", "bashExecution", "custom"];

/** The messages of a transcript, by turn, with the times at which they were stored. It reads a copy in memory. */
export async function readTurns(path: string, logger: Logger = console): Promise<RecordedTurn[]> {
  const storage = memoryStorage();
  const key = "agent:main:main";
  await storage.writeLog("recorded.jsonl", (await readFile(path, "utf8")).split("\n"));
  await storage.updateRow(key, () => ({ sessionId: "recorded", updatedAt: 0 }));
  const reader = createSessionManager({ storage, model: { id: "none", contextWindow: 1 }, llm: "offline" });
  reader.on("damage", ({ problem }) => logger.warn?.(`${path}: ${problem}`));
  const entries = await reader
    .open({ key })
    .history({ limit: Infinity })
    .catch((error) => {
      // The user knows the file by its own path, and not by that of our copy.
      if (!(error instanceof ThreadkeepError)) throw error;
      throw new ThreadkeepError(
        error.code,
        error.message.replaceAll(storage.locate("recorded.jsonl"), () => path),
      );
    });
  await reader.close();

  const turns: RecordedTurn[] = [];
  for (const entry of entries) {
    if (entry.type !== "message" || entry.appendMode === "side") continue;
    const message = { ...entry.message, timestamp: Date.parse(entry.timestamp) || entry.message.timestamp };
    if (message.role === "user") turns.push({ input: message, rest: [] });
    else if (REPLAYED.includes(message.role)) turns.at(-1)?.rest.push(message);
  }
  return turns;
}

/** Plays recorded turns through a manager. Each recorded answer becomes the model's answer to a real request. */
export class Player {
  private next: AssistantMessage = { role: "assistant", content: [] };
  private time = 0;
  /** The recorded answer that is being played. */
  recorded: Message = this.next;
  /** Called when a step, and any summary that it set off, is done. */
  afterStep: (() => void) | undefined;
  /** Give this to a stand-in provider as its `reply`. */
  readonly reply: Llm = async () => this.next;
  /** The recording's own clock. It never runs backwards. */
  readonly now = (): number => this.time;

  async play(
    sessions: SessionManager,
    target: Target,
    { input, rest }: RecordedTurn,
    llm: Llm,
    options?: StepOptions,
  ): Promise<void> {
    this.reach(input);
    await sessions.turn(target, input, async (session) => {
      for (const message of rest) {
        this.reach(message);
        if (message.role === "assistant") {
          // An overflow in the recording says nothing about the request that is made now.
          const { errorMessage: _error, rawStopReason: _reason, ...answer } = message;
          this.next = answer;
          this.recorded = message;
          await session.step(llm, options);
          // A recording has no record of how long a summary would take, so each is done by the next step.
          await sessions.settle();
          this.afterStep?.();
        } else await session.append(message);
      }
    });
    await sessions.settle();
  }

  private reach({ timestamp }: Message): void {
    this.time = Math.max(this.time, Number(timestamp) || 0);
  }
}
