import { z } from "zod";
import { cheapCount, filler } from "../../support/harness.js";
import { anthropic } from "./anthropic.js";
import { type Answer, type Api, type Part, type Prompt, Refusal, type ServerEvent, sumOf, Violation } from "./api.js";
import { bedrock } from "./bedrock.js";
import { promptCache, sizeOf } from "./cache.js";
import { chat, type Flavour } from "./chat.js";
import { gemini } from "./gemini.js";
import { responses } from "./responses.js";
import { signatures } from "./signatures.js";

export type ApiName = "anthropic" | "responses" | "gemini" | "bedrock" | Flavour;
export type Caller = "agent" | "summariser";

/** What the model does next. */
export interface Reply {
  text?: string;
  /** The names of the tools to call. */
  calls?: string[];
  thought?: string;
  redacted?: boolean;
  /** The tokens that it thinks for. */
  effort?: number;
  searches?: number;
  pauses?: boolean;
  image?: string;
  fillsWindow?: boolean;
}

/** A request that was answered and billed. */
export interface Call extends Prompt {
  caller: Caller;
  /** The body, as it was sent. */
  sent: string;
  answer: Answer;
  price: number;
}

const FACT = /the code word is \w+/g;

/** A summary that keeps each fact that it is shown. */
function summaryOf({ parts }: Prompt): string {
  const facts = new Set(parts.flatMap(({ text }) => text.match(FACT) ?? []));
  return `## Goal\nHelp.\n## Rules\nNone.\n## Decisions\nNone.\n## Progress\nSome. ${[...facts].join("; ")}\n## Open work\nNone.`;
}

/** What the model reads of a prompt: nothing before a compaction, and after clearing only the last three results. */
function viewOf({ parts, clearAt = Infinity }: Prompt): { view: Part[]; cleared: number } {
  const start = parts.findLastIndex(({ kind }) => kind === "compaction");
  const whole = parts.filter(({ role }, at) => role === "system" || at >= start);
  const old =
    sizeOf(whole) > clearAt ? whole.filter(({ role, kind }) => role === "tool" && kind === "text").slice(0, -3) : [];
  const view = whole.map((part) => (old.includes(part) ? { ...part, text: "[cleared]" } : part));
  return { view, cleared: sizeOf(whole) - sizeOf(view) };
}

const lineOf = ({ event, data }: ServerEvent) =>
  `${event ? `event: ${event}\n` : ""}data: ${typeof data === "string" ? data : JSON.stringify(data)}\n\n`;

/** Stand-ins for every API, with one bill. They are reached through `fetchFor`, so nothing opens a socket. */
export function providers(now: () => number, window: number) {
  const [cache, signed, heldItems] = [promptCache(now), signatures(), new Map<string, object>()];
  const apis: Record<ApiName, Api> = {
    anthropic,
    gemini,
    bedrock,
    responses: responses(heldItems),
    openai: chat("openai"),
    openrouter: chat("openrouter"),
    "gemini-chat": chat("gemini-chat"),
    deepseek: chat("deepseek"),
    kimi: chat("kimi"),
  };
  const server = {
    /** The next replies. After them the model says "Noted." */
    script: [] as Reply[],
    /** Throws for a request that is to fail. */
    screen: (_prompt: Prompt): void => {},
    calls: [] as Call[],
    refusals: [] as string[],
    violations: [] as string[],
    heldItems,
    corruptSignatures: signed.corruptAll,
    bill: () => ({
      calls: server.calls.length,
      ...sumOf(
        server.calls.flatMap(({ answer: { passes, compaction } }) => [
          ...passes,
          ...(compaction ? [compaction.tokens] : []),
        ]),
      ),
    }),
    fetchFor:
      (name: ApiName, caller: Caller): typeof fetch =>
      async (input, init) => {
        const request = new Request(input, init);
        try {
          return serve(apis[name], caller, request, await request.text());
        } catch (error) {
          const refusal = error instanceof z.ZodError ? new Violation(z.prettifyError(error)) : error;
          if (!(refusal instanceof Refusal)) throw error;
          (refusal instanceof Violation ? server.violations : server.refusals).push(refusal.message);
          const { body, headers } = apis[name].error(refusal);
          return Response.json(body, { status: refusal.fields.status ?? 400, headers });
        }
      },
  };

  function sample(prompt: Prompt, reply: Reply, seen: Part[]): { answer: Answer; price: number } {
    const id = String(server.calls.length + 1);
    const { text = reply.calls ? "" : "Noted.", thought = `Thought ${id}.`, effort = 20, searches = 0 } = reply;
    const summary = sizeOf(seen) >= (prompt.compactAt ?? Infinity) ? filler(3200, `compacted${id}`) : undefined;
    const view: Part[] = summary
      ? [...seen.filter(({ role }) => role === "system"), { role: "assistant", kind: "compaction", text: summary }]
      : seen;
    const { price, ...tokens } = cache(prompt.model, view);
    const wanted = cheapCount(text) + effort;
    const output = Math.min(wanted, prompt.maxTokens ?? Infinity);
    // Each search is another pass, over the prompt and what has been found so far.
    const passes = Array.from({ length: searches + 1 }, (_, at) => ({
      ...tokens,
      input: tokens.input + at * 500,
      output,
    }));
    const answer: Answer = {
      id,
      passes,
      text: output < wanted ? "" : text,
      calls: (reply.calls ?? []).map((name, at) => ({ id: `${id}_${at}`, name, input: { query: `item ${id}` } })),
      thought: prompt.thinks
        ? { text: thought, signature: signed.sign(thought, prompt), redacted: reply.redacted }
        : undefined,
      searches: passes.slice(1).map((_, at) => `${id}_${at}`),
      paused: reply.pauses ? id : undefined,
      image: reply.image,
      cut: reply.fillsWindow ? "window" : output < wanted ? "length" : undefined,
      compaction: summary
        ? {
            text: summary,
            signature: signed.sign(summary, prompt),
            tokens: { input: sizeOf(seen), output: 900, cacheRead: 0, cacheWrite: 0 },
          }
        : undefined,
    };
    return { answer, price };
  }

  function serve(api: Api, caller: Caller, request: Request, sent: string): Response {
    const { prompt, respond } = api.accept(JSON.parse(sent), request);
    server.screen(prompt);
    signed.check(prompt, api);
    const { view, cleared } = viewOf(prompt);
    if (sizeOf(view) > window) throw api.tooLong(sizeOf(view), window);
    const { answer, price } = sample(
      prompt,
      caller === "summariser" ? { text: summaryOf(prompt) } : (server.script.shift() ?? {}),
      view,
    );
    answer.cleared = cleared || undefined;
    server.calls.push({ ...prompt, caller, sent, answer, price });
    const { whole, events = [] } = respond(answer);
    if (!prompt.stream) return Response.json(whole);
    return new Response(events.map(lineOf).join(""), { headers: { "content-type": "text/event-stream" } });
  }

  return server;
}
