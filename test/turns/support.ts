import { createSessionManager, memoryStorage, type Session, type SessionManagerOptions, textOf } from "threadkeep";
import { scriptedLlm } from "threadkeep/testing";
import { onTestFinished } from "vitest";

/** A manager in memory, unless it is given a folder. */
export function manager(options: Partial<SessionManagerOptions> = {}) {
  const sessions = createSessionManager({
    model: { id: "acme/small", contextWindow: 100_000 },
    llm: "offline",
    tokenCounter: (text) => Math.ceil(text.length / 4),
    ...(!options.dir && { storage: memoryStorage() }),
    ...options,
  });
  onTestFinished(() => sessions.close());
  return sessions;
}

export const say = (text: string) => (session: Session) => session.step(scriptedLlm([text]));
export const user = (content: string) => ({ role: "user" as const, content });
export const texts = async (session: Session) => (await session.context()).messages.map(textOf);
export const coded = (code: string) => ({ name: "ThreadkeepError", code });
export const never = () => new Promise<never>(() => {});

export function gate() {
  let open = () => {};
  const opened = new Promise<void>((resolve) => {
    open = resolve;
  });
  return { open, opened };
}
