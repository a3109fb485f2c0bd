import type { Config } from "../config/config.js";

/** A model's id and limits, which every request to it is made to fit. */
export interface ModelSpec {
  /** `provider/model-id`. */
  id: string;
  /** In tokens. */
  contextWindow: number;
  /** Tried in order when a summary call meets a rate limit, an outage or a timeout. */
  fallbacks?: Array<string | ModelSpec>;
  /** The longest answer. When set, each request carries a `maxTokens` that fits beside its prompt. */
  maxOutputTokens?: number;
  /** The wire protocol, such as `anthropic-messages`. */
  api?: string;
  /** How the host signs in to the provider. */
  auth?: "api-key" | "oauth" | "token" | "claude-cli";
  /** The largest request body that the provider or a proxy accepts. */
  maxRequestBytes?: number;
  /** The most images in one request. */
  maxImages?: number;
}

/** The two halves of `provider/model-id`. */
export function splitModelId(id: string): { provider: string; name: string } {
  const slash = id.indexOf("/");
  return { provider: slash < 0 ? "unknown" : id.slice(0, slash), name: id.slice(slash + 1) };
}

/**
 * The model that a name means: a known id, then an alias, then an id on the current provider.
 * One whose window nobody has stated is taken to have the current model's.
 */
export function findModel(name: string | ModelSpec, current: ModelSpec, configured: Config["models"]): ModelSpec {
  if (typeof name !== "string") return name;
  const given = [current, ...(current.fallbacks ?? [])].filter((model) => typeof model !== "string");
  const ids = [...Object.keys(configured), ...given.map(({ id }) => id)];
  const onProvider = current.id.includes("/") ? `${splitModelId(current.id).provider}/${name}` : name;
  const id = name.includes("/")
    ? name
    : ([onProvider, ...ids].find((known) => ids.includes(known) && splitModelId(known).name === name) ??
      ids.find((known) => configured[known]?.alias?.toLowerCase() === name.toLowerCase()) ??
      onProvider);
  const { contextWindow = current.contextWindow, maxOutputTokens, api } = configured[id] ?? {};
  return given.find((model) => model.id === id) ?? { id, contextWindow, maxOutputTokens, api };
}
