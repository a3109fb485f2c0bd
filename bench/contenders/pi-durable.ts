import { join } from "node:path";
import { BACKGROUND_CONTEXT as context } from "@earendil-works/chord/context";
import { createModels } from "@earendil-works/pi-ai/models";
import {
  createRegistry,
  defineDocFamily,
  defineExtension,
  defineTool,
  Harness,
  section,
} from "@earendil-works/pi-durable";
import { openNodeSqliteStorage } from "@earendil-works/pi-durable/storage/sqlite/node";
import type { Message, ModelMessage } from "threadkeep";
import type { Contender } from "../table/contender.js";
import { fileText, instantAnswer, MODEL, SYSTEM, TOOL } from "../workload.js";

interface Transaction {
  appendEntry(conversation: unknown, draft: object): Promise<{ id: unknown }>;
  doc(family: unknown, key: string, seed: object): Promise<object>;
}

const KINDS: Record<string, string> = { user: "pi.user", assistant: "pi.assistant", toolResult: "pi.tool-result" };

const Row = defineDocFamily({
  kind: "bench.row",
  version: 1,
  family: true,
  scope: "session",
  initial: (seed: object) => seed,
  checkpointWhen: () => false,
});

function draftOf(message: Message): object {
  const data = message.role === "toolResult" ? { data: { diagnostics: [] } } : {};
  return { kind: KINDS[message.role], model: [message], ...data };
}

async function open(dir: string, options: object = {}): Promise<ReturnType<typeof Harness.open>> {
  const storage = await openNodeSqliteStorage(join(dir, "session.sqlite"));
  return Harness.open(storage, { models: createModels(), registry: createRegistry(), ...options }, context);
}

/** The faux provider, but with the model that Threadkeep gets, so that simulated streaming is not held against it. */
async function instantProvider(): Promise<{ id: string }> {
  const { createAssistantMessageEventStream, fauxProvider } = await import("@earendil-works/pi-ai");
  const { provider } = fauxProvider({ models: [{ id: "instant", contextWindow: MODEL.contextWindow }] });
  const stream = (_model: unknown, { messages }: { messages: ModelMessage[] }): unknown => {
    const events = createAssistantMessageEventStream();
    // A change of system prompt is a message here, and may come last.
    const message = instantAnswer(messages.filter(({ role }) => role in KINDS));
    events.push({ type: "done", reason: message.stopReason, message });
    return events;
  };
  return { ...provider, stream, streamSimple: stream };
}

export const contender: Contender = {
  async copyHistory(dir, entries) {
    const harness = await open(dir);
    const root = await harness.root(context);
    const ids = new Map<string, unknown>();
    for (let start = 0; start < entries.length; start += 500) {
      await root.commit(async (tx: Transaction) => {
        for (const entry of entries.slice(start, start + 500)) {
          const draft =
            entry.type === "message"
              ? draftOf(entry.message)
              : {
                  kind: "pi.compaction",
                  head: ids.get(entry.firstKeptEntryId),
                  model: [{ role: "user", content: entry.summary, timestamp: Date.now() }],
                  data: { reason: "manual" },
                };
          ids.set(entry.id, (await tx.appendEntry(root.id, draft)).id);
        }
      }, context);
    }
    await harness.close(context);
  },

  async resume(dir) {
    const harness = await open(dir);
    const { messages } = await (await harness.root(context)).context(context);
    return { messages, close: () => harness.close(context) };
  },

  async writeRows(dir, rows) {
    const harness = await open(dir);
    for (let start = 0; start < rows.length; start += 500) {
      await harness.commit(async (tx: Transaction) => {
        for (const [key, row] of rows.slice(start, start + 500)) await tx.doc(Row, key, row);
      }, context);
    }
    await harness.close(context);
  },

  async openRows(dir) {
    const harness = await open(dir);
    return {
      update: (key, patch) =>
        harness.commit(async (tx: Transaction) => void Object.assign(await tx.doc(Row, key, {}), patch), context),
      close: () => harness.close(context),
    };
  },

  async openChat(dir) {
    const provider = await instantProvider();
    const models = createModels();
    models.setProvider(provider);
    let reads = 0;
    const execute = async ({ path }: { path: string }): Promise<object> => {
      reads++;
      return { output: [{ type: "text", text: fileText(path) }] };
    };
    const registry = createRegistry();
    const sections = [section("preamble", () => SYSTEM, { tag: false })];
    registry.install(defineExtension({ name: "bench", sections, tools: [defineTool({ ...TOOL, execute })] }));
    const harness = await open(dir, { models, registry });
    const root = await harness.root(context);
    await root.configure({ model: { provider: provider.id, modelId: "instant" } }, context);
    return {
      async turn(content) {
        reads = 0;
        const settled = await (await root.submit({ type: "input", content }, context)).wait(context);
        if (settled.status !== "done" || reads !== 1) throw new Error(`The turn failed: ${JSON.stringify(settled)}`);
      },
      close: () => harness.close(context),
    };
  },

  async appending(dir, run) {
    const harness = await open(dir);
    const root = await harness.root(context);
    await run((message) => root.commit((tx: Transaction) => tx.appendEntry(root.id, draftOf(message)), context));
    await harness.close(context);
  },
};
