import { readFile } from "node:fs/promises";
import {
  type AssistantMessage,
  createSessionManager,
  type Llm,
  type Message,
  memoryStorage,
  type SessionManager,
  type StepOptions,
  type Target,
  type UserMessage,
} from "threadkeep";

/** A user's message and all that followed it. */
export interface RecordedTurn {
  input: UserMessage;
  rest: Message[];
}

/** The messages of a transcript, by turn. The file is copied into memory, so nothing can change it. */
export async function readTurns(path: string): Promise<RecordedTurn[]> {
  const storage = memoryStorage();
  const key = "agent:main:main";
  await storage.writeLog("recorded.jsonl", (await readFile(path, "utf8")).split("\n"));
  await storage.updateRow(key, () => ({ sessionId: "recorded", updatedAt: 0 }));
  const reader = createSessionManager({
    storage,
    model: { id: "none", contextWindow: 1 },
    llm: "offline",
    logger: console,
  });
  const entries = await reader.open({ key }).history({ limit: Infinity });
  await reader.close();

  const turns: RecordedTurn[] = [];
  for (const entry of entries) {
    if (entry.type !== "message" || entry.appendMode === "side") continue;
    const { message } = entry;
    if (message.role === "user") turns.push({ input: message, rest: [] });
    else if (["assistant", "toolResult", "bashExecution", "custom"].includes(message.role))
      turns.at(-1)?.rest.push(message);
  }
  return turns;
}

/** Plays recorded turns through a manager. Each recorded answer becomes the model's answer to a real request. */
export class Player {
  private next: AssistantMessage = { role: "assistant", content: [] };
  /** Give this to a stand-in provider as its `reply`. */
  readonly reply: Llm = async () => this.next;

  async play(
    sessions: SessionManager,
    target: Target,
    { input, rest }: RecordedTurn,
    llm: Llm,
    options?: StepOptions,
  ): Promise<void> {
    await sessions.turn(target, input, async (session) => {
      for (const message of rest) {
        if (message.role === "assistant") {
          this.next = message;
          await session.step(llm, options);
        } else await session.append(message);
      }
    });
  }
}
