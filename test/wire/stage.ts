import {
  type ConfigInput,
  createSessionManager,
  type LlmRequest,
  type ModelSpec,
  memoryStorage,
  type SessionManager,
} from "threadkeep";
import { testClock } from "threadkeep/testing";
import { expect, onTestFinished } from "vitest";
import { cheapCount } from "../support/harness.js";
import { tempDir } from "../support/temp-dir.js";
import { type Features, type Input, MODELS, type Route } from "./routes/route.js";
import { sumOf } from "./servers/api.js";
import { type ApiName, type Caller, providers } from "./servers/providers.js";

export interface Setting extends Features {
  model?: Partial<ModelSpec>;
  /** The most that the server reads, if that is not the window that the host declares. */
  realWindow?: number;
  config?: ConfigInput;
  onDisk?: boolean;
}

export interface Scenario {
  name: string;
  apis: readonly ApiName[];
  setting?: Setting;
  /** It also runs with streaming, on the APIs whose stand-ins stream. */
  streams?: boolean;
  play(stage: Stage): Promise<void>;
}

export const ALL = Object.keys(MODELS) as ApiName[];
export const CLAUDE: ApiName[] = ["anthropic", "bedrock", "openrouter"];
export const SEEING = ALL.filter((api) => api !== "deepseek");
export const READING_PDF = SEEING.filter((api) => api !== "kimi" && api !== "gemini-chat");

export type Stage = ReturnType<typeof stageFor>;

/** A host on one route, and the servers behind it. */
export function stageFor(first: Route, firstSetting: Setting) {
  const clock = testClock();
  const window = firstSetting.model?.contextWindow ?? 200_000;
  const server = providers(clock.now, firstSetting.realWindow ?? window);
  const place = firstSetting.onDisk ? { dir: tempDir() } : { storage: memoryStorage() };
  const summaryRequests: LlmRequest[] = [];
  const keys = new Set<string>();
  const reductions: string[] = [];

  function start(route: Route, setting: Setting) {
    const model = { ...MODELS[route.api], contextWindow: window, ...setting.model };
    const connect = (caller: Caller) => ({
      ...setting,
      name: model.id.slice(model.id.indexOf("/") + 1),
      fetch: server.fetchFor(route.api, caller),
    });
    const summariser = route.summariser(connect("summariser"));
    const sessions = createSessionManager({
      ...place,
      model,
      llm(request) {
        summaryRequests.push(request);
        return summariser(request);
      },
      tokenCounter: cheapCount,
      now: clock.now,
      config: setting.config,
    });
    for (const name of ["fit", "overflow", "after_compaction"] as const) sessions.on(name, () => reductions.push(name));
    return { route, model, sessions, connection: connect("agent") };
  }

  let host = start(first, firstSetting);
  onTestFinished(() => host.sessions.close());
  const callsBy = (who: Caller) => server.calls.filter(({ caller }) => caller === who);

  const stage = {
    route: first,
    server,
    clock,
    summaryRequests,
    /** The events that say that room was made. */
    reductions,
    system: "Be brief.",
    lookup: (): string => "Found.",
    sessions: (): SessionManager => host.sessions,
    model: () => host.model,
    session: (key = "chat") => host.sessions.open(key),
    replies: () => callsBy("agent"),
    summaries: () => callsBy("summariser"),
    /** The last request for a reply that was answered. */
    last: () => stage.replies().slice(-1)[0],
    async say(input: string | Input, key = "chat"): Promise<string> {
      const { route, sessions, connection } = host;
      keys.add(key);
      clock.advance(1000);
      const agent = { sessions, key, system: stage.system, lookup: () => stage.lookup() };
      const reply = await route.turn(connection, agent, typeof input === "string" ? { text: input } : input);
      await sessions.settle();
      return reply;
    },
    /** A turn that is allowed to fail. */
    attempt: (input: string | Input, key?: string): Promise<unknown> => stage.say(input, key).catch((error) => error),
    /** Goes on with the same storage in a new manager. */
    async restart(setting = firstSetting, route = first): Promise<void> {
      await host.sessions.close();
      host = start(route, setting);
    },
    /** Summarises all that can be, and fails unless the model wrote the summary. */
    async summarise(): Promise<void> {
      const before = stage.summaries().length;
      await stage.session().compact({ keepRecent: false });
      expect(stage.summaries().length, "summary calls that were answered").toBeGreaterThan(before);
    },
    async expectBillToAddUp(): Promise<void> {
      const rows = (await Promise.all([...keys].map((key) => host.sessions.open(key).usage()))).flat();
      expect(
        { calls: rows.reduce((sum, { calls }) => sum + calls, 0), ...sumOf(rows) },
        "usage() against the bill",
      ).toEqual(server.bill());
    },
  };
  return stage;
}
