import type { ConfigInput } from "../../config/config.js";
import { messageOf, ThreadkeepError } from "../../shared/error.js";
import type { Llm } from "../../transcript/llm.js";
import { findSession } from "../shared/find-session.js";
import { EXIT, type Io } from "../shared/io.js";
import { type StoreOptions, UsageError } from "../shared/options.js";
import { formatCount, print, printJson, safeLine, warn, withProgress } from "../shared/output.js";
import { loadPeer } from "../shared/peer.js";
import { modelIdOf, modelOf, windowOf } from "../shared/row-model.js";
import { withStore } from "../shared/stores.js";

interface CompactOptions extends StoreOptions {
  url?: string;
  model?: string;
  apiKeyEnv?: string;
  instructions?: string;
  window?: number;
}

export async function compactSession(io: Io, name: string, options: CompactOptions): Promise<void> {
  const { url, instructions } = options;
  if (url === undefined && (options.model ?? options.apiKeyEnv ?? instructions) !== undefined)
    throw new UsageError("--model, --api-key-env and --instructions need a server. Add --url.");
  const llm = url === undefined ? "offline" : await serverLlm(io, url, options);
  const isOffline = llm === "offline";

  await withStore(io, options, async (store) => {
    const { key, row } = await findSession(store, name);
    const contextWindow = options.window ?? windowOf(row, store.windows);
    if (contextWindow === undefined)
      throw new UsageError(`Neither the row of ${key} nor the configuration states a window. Add --window.`);
    if (!isOffline && !(options.model ?? modelIdOf(row))) throw new UsageError(`${key} names no model. Add --model.`);
    const manager = await store.manager({
      llm,
      // It would repeat the error that ends the command.
      logger: {},
      model: { ...modelOf(row, store.windows), contextWindow },
      config: configFor(store.configInput, options),
    });
    const heard: { start?: boolean; failure?: string } = {};
    manager.on("before_compaction", () => {
      heard.start = true;
    });
    manager.on("compaction_failed", ({ error }) => {
      heard.failure = messageOf(error);
    });
    manager.on("damage", () => warn(io, `The transcript of ${key} is damaged. "threadkeep doctor" tells where.`));
    const session = manager.open({ key });
    const result = await withProgress(io, `Summarising ${key}`, () =>
      // The offline summariser stands in for the agent's own model, which should redo the work from the originals.
      session.compact({ instructions, provisional: isOffline, signal: io.signal }),
    );
    if (heard.start && !result.compacted)
      throw new ThreadkeepError("COMPACTION_FAILED", `${key} changed while it was being summarised. Try again.`);
    if (heard.failure !== undefined) {
      warn(io, `The server failed, so a provisional summary stands in: ${heard.failure}`);
      io.exitCode = EXIT.failure;
    }

    const provisional = result.provisional === true;
    if (options.json) return printJson(io, { key, ...result, provisional });
    if (!result.compacted) return print(io, `${safeLine(key)} has nothing new to summarise.`);
    print(
      io,
      `Compacted ${safeLine(key)}: ${formatCount(result.tokensBefore)} → ${formatCount(result.tokensAfter)} tokens.`,
    );
    if (provisional) print(io, "The summary is provisional: the next compaction redoes it from the original messages.");
  });
}

/** The host's plugin is not loaded here. */
function configFor(config: ConfigInput, { model }: CompactOptions): ConfigInput {
  const compaction = { ...config.compaction, provider: undefined };
  if (model !== undefined) compaction.model = undefined;
  return { ...config, compaction };
}

async function serverLlm({ env }: Io, baseURL: string, { model, apiKeyEnv }: CompactOptions): Promise<Llm> {
  // A key goes only where the user sends it, so OPENAI_API_KEY is not picked up for just any URL.
  const apiKey = apiKeyEnv === undefined ? "none" : env[apiKeyEnv]?.trim();
  if (!apiKey) throw new UsageError("--api-key-env takes the name of an environment variable that is set.");
  const { default: OpenAI } = await loadPeer("openai", "--url", () => import("openai"));
  const { openaiLlm } = await import("../../adapters/openai/openai-llm.js");
  return openaiLlm(new OpenAI({ baseURL, apiKey, organization: null, project: null }), { model });
}
