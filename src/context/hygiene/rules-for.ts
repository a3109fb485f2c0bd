import type { ModelSpec } from "../../budget/model.js";
import { memoBounded, memoLatest } from "../../shared/memo.js";
import { FAMILIES, FAMILY_OF, GENERIC_RULES, type HygieneRules, type Match, MODEL_RULES } from "./rules.js";

const known = memoBounded<HygieneRules>(256);

/** The rules for a model: the same object each time, so that the work done under them is remembered. */
export function hygieneRulesFor(model: Pick<ModelSpec, "id" | "api" | "maxRequestBytes" | "maxImages">): HygieneRules {
  const { id, api = "", maxRequestBytes, maxImages } = model;
  return rulesFor(id, api, maxRequestBytes, maxImages);
}

const rulesFor = memoLatest((...given: Parameters<typeof makeRules>) =>
  known(JSON.stringify(given), () => makeRules(...given)),
);

function makeRules(id: string, api: string, maxRequestBytes?: number, maxImages?: number): HygieneRules {
  const matches = (row: Match): boolean =>
    (!row.api || (api !== "" && row.api.test(api.toLowerCase()))) && (row.id?.test(id.toLowerCase()) ?? true);
  const family = FAMILY_OF.find(matches)?.family;
  const rules: HygieneRules = { ...GENERIC_RULES, ...(family && FAMILIES[family]), model: id };
  for (const row of MODEL_RULES.filter(matches)) Object.assign(rules, row.rules);
  rules.maxRequestBytes = maxRequestBytes ?? rules.maxRequestBytes;
  rules.maxImages = maxImages ?? rules.maxImages;
  return Object.freeze(rules);
}
