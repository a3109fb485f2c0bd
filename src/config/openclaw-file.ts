import { isObject, type JsonObject } from "../shared/json.js";
import { nearestKey } from "./schema-keys.js";

const AGENT_SECTIONS = ["compaction", "contextPruning", "models", "heartbeat", "contextTokens"];
const SECTIONS = ["session", "cron", "recall", ...AGENT_SECTIONS];
/** Top-level keys that only an `openclaw.json` has. */
const OPENCLAW_ROOTS = ["agents", "auth", "bindings", "channels", "gateway", "meta", "plugins", "skills", "wizard"];

/** Our sections of a configuration, wherever it keeps them. */
export interface Sections {
  sections: unknown;
  /** The sections that came from `agents.defaults`, so that a message can name the path in the user's file. */
  nested: string[];
}

const objectAt = (value: unknown): JsonObject => (isObject(value) ? value : {});

/** Keeps misspelt section names too, so that they are refused and not passed over. */
function pick(source: JsonObject, names: string[]): JsonObject {
  return Object.fromEntries(Object.entries(source).filter(([key]) => key !== "model" && nearestKey(key, names)));
}

/** OpenClaw's top-level `models` is a catalogue by provider. It holds credentials too, which stay behind. */
function catalogueOf(models: unknown): [string, JsonObject][] {
  return Object.entries(objectAt(objectAt(models).providers)).flatMap(([provider, settings]) => {
    const { api, models: list } = objectAt(settings);
    return (Array.isArray(list) ? list : [])
      .filter(isObject)
      .map((model): [string, JsonObject] => [
        `${provider}/${model.id}`,
        { contextWindow: model.contextWindow, maxOutputTokens: model.maxTokens, api: model.api ?? api },
      ]);
  });
}

/** Lays `own` over `base`. An `own` of the wrong type is left for the schema to refuse. */
function over(base: JsonObject, own: unknown): unknown {
  return own === undefined || isObject(own) ? { ...base, ...own } : own;
}

/** Whether an `$include` stands where our sections may be. */
export function includesSections(document: unknown): boolean {
  const { agents, models } = objectAt(document);
  return [document, agents, objectAt(agents).defaults, models].some((holder) => "$include" in objectAt(holder));
}

/** Takes our sections out of a whole `openclaw.json`. Anything else is returned as it is. */
export function sectionsOf(document: unknown): Sections {
  if (!isObject(document)) return { sections: document, nested: [] };
  const { models, ...rest } = document;
  const hasCatalogue = isObject(models) && ("providers" in models || "mode" in models);
  if (!hasCatalogue && !OPENCLAW_ROOTS.some((key) => key in document)) return { sections: document, nested: [] };

  const defaults = objectAt(objectAt(document.agents).defaults);
  const nested = pick(defaults, AGENT_SECTIONS);
  const sections = { ...pick(hasCatalogue ? rest : document, SECTIONS), ...nested };

  if (hasCatalogue) {
    const own = objectAt(sections.models);
    const known = Object.fromEntries(catalogueOf(models).map(([id, facts]) => [id, over(facts, own[id])]));
    sections.models = isObject(sections.models) ? { ...own, ...known } : (sections.models ?? known);
  }
  // A sandbox has no access to the workspace unless it is given some.
  const { mode = "off", workspaceAccess = "none" } = objectAt(defaults.sandbox);
  const { compaction = {} } = sections;
  if (mode !== "off" && isObject(compaction)) {
    sections.compaction = { ...compaction, memoryFlush: over({ workspaceAccess }, compaction.memoryFlush) };
  }
  return { sections, nested: Object.keys(nested) };
}
