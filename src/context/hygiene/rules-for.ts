import { LRUCache } from "lru-cache";
import type { ModelSpec } from "../../budget/model.js";
import { memoLatest } from "../../shared/memo.js";
import { FAMILIES, FAMILY_OF, GENERIC_RULES, type HygieneRules, type Match, MODEL_RULES } from "./rules.js";

const known = new LRUCache<string, HygieneRules>({ max: 256 });

/** The rules for a model: the same object each time, so that the work done under them is remembered. */
export function hygieneRulesFor(model: Pick<ModelSpec, "id" | "api" | "maxRequestBytes" | "maxImages">): HygieneRules {
  const { id, api = "", maxRequestBytes, maxImages } = model;
  return rulesFor(id, api, maxRequestBytes, maxImages);
}

const rulesFor = memoLatest((id: string, api: string, maxRequestBytes?: number, maxImages?: number): HygieneRules => {
  const key = JSON.stringify([id, api, maxRequestBytes, maxImages]);
  const cached = known.get(key);
  if (cached) return cached;
  const matches = (row: Match): boolean =>
    (!row.api || (api !== "" && row.api.test(api.toLowerCase()))) && (row.id?.test(id.toLowerCase()) ?? true);
  const family = FAMILY_OF.find(matches)?.family;
  const rules: HygieneRules = { ...GENERIC_RULES, ...(family && FAMILIES[family]), model: id };
  for (const row of MODEL_RULES.filter(matches)) Object.assign(rules, row.rules);
  rules.maxRequestBytes = maxRequestBytes ?? rules.maxRequestBytes;
  rules.maxImages = maxImages ?? rules.maxImages;
  known.set(key, Object.freeze(rules));
  return rules;
});
