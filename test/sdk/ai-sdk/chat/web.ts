import {
  AbstractChat,
  type ChatState,
  DefaultChatTransport,
  isStepCount,
  isToolUIPart,
  tool,
  type UIMessage,
} from "ai";
import { MockLanguageModelV4 } from "ai/test";
import { createSessionManager, memoryStorage } from "threadkeep";
import { type ChatWriter, chatResponse, toUIMessages } from "threadkeep/ai-sdk";
import { expect, onTestFinished } from "vitest";
import { z } from "zod";
import { countBytes } from "../../support/driver.js";
import { finish } from "../stage.js";

export { call, text } from "../stage.js";

/** In an answer: the model says no more until it is stopped. */
export const HANG = { type: "hang" };
export const PNG = `data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==`;
export const target = { owner: "ana", chat: "one" };

class Chat extends AbstractChat<UIMessage> {}

function stateOf(messages: UIMessage[], onChange: () => void): ChatState<UIMessage> {
  return {
    status: "ready",
    error: undefined,
    messages,
    pushMessage(message) {
      this.messages = [...this.messages, structuredClone(message)];
    },
    popMessage() {
      this.messages = this.messages.slice(0, -1);
    },
    replaceMessage(at, message) {
      this.messages = this.messages.with(at, structuredClone(message));
      onChange();
    },
    snapshot: structuredClone,
  };
}

/** What a reload may change: nothing streams, a request that lapsed is denied, and versions are known. */
export function atRest(messages: UIMessage[]) {
  return JSON.parse(JSON.stringify(messages)).map(({ versions: _, ...message }, at: number) => ({
    ...message,
    parts: message.parts.map((part) => {
      if (part.state === "streaming") return { ...part, state: "done" };
      if (part.state !== "approval-requested" || at === messages.length - 1) return part;
      const approval = { ...part.approval, approved: false, reason: "The request lapsed." };
      return { ...part, state: "output-denied", approval };
    }),
  }));
}

export function scripted(answers: Array<object[] | Error>) {
  return new MockLanguageModelV4({
    supportedUrls: { "*/*": [/^/] },
    async doStream() {
      const content = answers.shift() ?? [{ type: "text", text: "Done." }];
      if (content instanceof Error) throw content;
      const parts = content.flatMap(({ type, text, ...rest }: { type?: string; text?: string }, at) => {
        const id = String(at);
        if (text === undefined) return { type, ...rest };
        const end = content[at + 1] === HANG ? [] : [{ type: `${type}-end`, id, ...rest }];
        return [{ type: `${type}-start`, id }, { type: `${type}-delta`, id, delta: text }, ...end];
      });
      const stream = new ReadableStream({
        start(output) {
          for (const part of parts) if (part.type !== "hang") output.enqueue(part);
          if (content.includes(HANG)) return;
          output.enqueue({ type: "finish", ...finish });
          output.close();
        },
      });
      return { stream };
    },
  });
}

/** A server, and the SDK's own client in front of it. */
export function web(extra: object = {}, options: object = {}) {
  const sessions = createSessionManager({
    storage: memoryStorage(),
    model: { id: "test/agent", contextWindow: 100_000 },
    llm: "offline",
    commands: {},
    tokenCounter: countBytes,
    ...options,
  });
  onTestFinished(() => sessions.close());
  const answers: Array<object[] | Error> = [];
  const model = scripted(answers);
  const runs: string[] = [];
  const errors: unknown[] = [];
  const bodies: Array<{ messages: UIMessage[] }> = [];
  const inputSchema = z.object({ query: z.string() });
  const settings = (writer: ChatWriter) => ({
    model,
    tools: {
      lookup: tool({
        inputSchema,
        async execute({ query }) {
          writer.write({ type: "data-progress", id: query, data: "started" });
          writer.write({ type: "data-toast", data: "busy", transient: true });
          writer.write({ type: "data-progress", id: query, data: "done" });
          return { found: runs.push(query) };
        },
      }),
      broken: tool({ inputSchema, execute: (): Promise<string> => Promise.reject(new Error("password=hunter2")) }),
      pay: tool({ inputSchema, needsApproval: true, execute: async ({ query }) => `paid ${runs.push(query)}` }),
      locate: tool({ inputSchema, outputSchema: z.string() }),
    },
    stopWhen: isStepCount(9),
    messageMetadata: ({ part }) => (part.type === "finish" ? { tokens: part.totalUsage.totalTokens } : undefined),
    onError: ({ error }) => void errors.push(error),
    ...extra,
  });
  const post = (body: unknown) => chatResponse(sessions, target, body, settings);
  let changed = () => {};
  const clientOf = (messages: UIMessage[] = [], settings = {}) =>
    new Chat({
      ...settings,
      id: target.chat,
      state: stateOf(messages, () => changed()),
      transport: new DefaultChatTransport({
        fetch(_, init) {
          bodies.push(JSON.parse(String(init?.body)));
          return post(bodies.at(-1)).then((response) => {
            const body = response.body?.pipeThrough(new TransformStream(), { signal: init?.signal ?? undefined });
            return new Response(body, response);
          });
        },
      }),
    });
  const chat = clientOf();
  const session = sessions.open(target);
  return {
    ...{ sessions, session, answers, model, runs, errors, bodies, post, chat, clientOf },
    prompt: () => JSON.stringify(model.doStreamCalls.at(-1)?.prompt),
    lastCall: () => chat.lastMessage?.parts.findLast(isToolUIPart),
    async agree(client = chat) {
      expect(atRest(await toUIMessages(session))).toEqual(atRest(client.messages));
    },
    /** Stops once `words` are shown, and waits until the server has stored what it keeps. */
    async stopAt(words: string, action: Promise<void>) {
      await new Promise<void>((resolve) => {
        changed = () => void (JSON.stringify(chat.lastMessage).includes(words) && resolve());
      });
      await chat.stop();
      await action;
      const id = chat.lastMessage?.id;
      const lastRecord = async () =>
        (await session.history()).findLast((entry) => Reflect.get(entry, "data")?.id === id);
      await expect.poll(lastRecord, { interval: 2, timeout: 10_000 }).toBeDefined();
    },
  };
}
