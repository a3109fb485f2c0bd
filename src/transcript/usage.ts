import { isObject, type JsonObject } from "../shared/json.js";
import type { Entry } from "./entry.js";
import type { LlmRequest } from "./llm.js";
import { type Usage, wasInterrupted } from "./message.js";
import { isCount } from "./parse-line.js";

/** One paid call. */
export interface Charge {
  model: string;
  purpose: LlmRequest["purpose"];
  usage: Usage;
}

/** What was paid to one model for one purpose. */
export interface UsageTotal {
  model: string;
  purpose: LlmRequest["purpose"];
  calls: number;
  input: number;
  output: number;
  cacheRead: number;
  cacheWrite: number;
  /** The sum of the calls' `cost.total`, if every one of them stated it. */
  cost?: number;
}

type Cost = NonNullable<Usage["cost"]>;

const COUNTS = ["input", "output", "cacheRead", "cacheWrite"] as const;
const PURPOSES: readonly unknown[] = ["reply", "summary", "memory"];

const countOf = (value: unknown): number => (isCount(value) ? (value as number) : 0);

function countsIn(fields: Record<string, unknown>): Pick<Usage, (typeof COUNTS)[number]> {
  const { input, output, cacheRead, cacheWrite } = fields;
  return {
    input: countOf(input),
    output: countOf(output),
    cacheRead: countOf(cacheRead),
    cacheWrite: countOf(cacheWrite),
  };
}

/** A cost as it is stored. pi reads `total` of every answer, so one that nobody stated is zeros with `known: false`. */
export function completeCost(given: unknown): Cost {
  const stated = typeof given === "number" ? { total: given } : isObject(given) ? given : {};
  const { input, output, cacheRead, cacheWrite } = countsIn(stated);
  const total = countOf(stated.total ?? input + output + cacheRead + cacheWrite);
  const cost: Cost = { ...stated, input, output, cacheRead, cacheWrite, total };
  if (total === 0) cost.known = stated.total === 0 && stated.known !== false;
  return cost;
}

/** Other writers store a bare zero for "unknown". */
const isKnown = (cost: unknown): boolean => isObject(cost) && (countOf(cost.total) > 0 || cost.known === true);

/** Usage from a file or a host, with this cost or with none. */
function usageWith(fields: JsonObject, cost: Cost | undefined): Usage {
  const { input, output, cacheRead, cacheWrite } = countsIn(fields);
  const usage: Usage = { ...fields, input, output, cacheRead, cacheWrite, cost };
  if (!cost) delete usage.cost;
  return usage;
}

function usageIn(given: unknown): Usage {
  const fields = isObject(given) ? given : {};
  return usageWith(fields, isKnown(fields.cost) ? completeCost(fields.cost) : undefined);
}

/** The call that brought an answer which is not stored. The answer has not been checked, and may be anything. */
export function chargeFor({ model, purpose }: Pick<Charge, "model" | "purpose">, answer: unknown): Charge {
  const usage = isObject(answer) && isObject(answer.usage) ? answer.usage : {};
  const cost = completeCost(usage.cost);
  return { model, purpose, usage: usageWith(usage, isKnown(cost) ? cost : undefined) };
}

export function isBilled({ usage }: Charge): boolean {
  return COUNTS.some((name) => usage[name] > 0) || Boolean(usage.cost?.total);
}

export function costsTheSame(one: Usage, other: Usage): boolean {
  return COUNTS.every((name) => one[name] === other[name]) && one.cost?.total === other.cost?.total;
}

export function isAnswerEntry(entry: Entry): boolean {
  return entry.type === "message" && entry.message.role === "assistant";
}

/** The call that a stored answer stands for. There was none for one that a host made up, or that failed unbilled. */
export function chargeIn(entry: Entry): Charge | undefined {
  if (entry.type !== "message" || entry.message.role !== "assistant") return undefined;
  const { provider = "unknown", model: name = "unknown", usage } = entry.message;
  const request = entry.threadkeep?.request;
  const model = request?.model ?? (provider === "unknown" ? String(name) : `${provider}/${name}`);
  const charge: Charge = { model, purpose: "reply", usage: usageIn(usage) };
  return isBilled(charge) || (request && !wasInterrupted(entry.message)) ? charge : undefined;
}

export function totalOf({ model, purpose, usage }: Charge): UsageTotal {
  return { model, purpose, calls: 1, ...countsIn({ ...usage }), ...(usage.cost && { cost: usage.cost.total }) };
}

/** One total for each model and purpose, in the order in which they first occur. */
export function addUp(totals: readonly UsageTotal[]): UsageTotal[] {
  const sums = new Map<string, UsageTotal>();
  for (const total of totals) {
    const group = `${total.purpose} ${total.model}`;
    const sum = sums.get(group);
    if (!sum) {
      sums.set(group, { ...total });
      continue;
    }
    for (const name of ["calls", ...COUNTS] as const) sum[name] += total[name];
    if (sum.cost !== undefined && total.cost !== undefined) sum.cost += total.cost;
    else delete sum.cost;
  }
  return [...sums.values()];
}

/** Totals that were stored on a row or in a header, either of which can be edited by hand. */
export function totalsIn(stored: unknown): UsageTotal[] {
  return (Array.isArray(stored) ? stored : []).flatMap((total: unknown) => {
    if (!isObject(total) || typeof total.model !== "string" || !PURPOSES.includes(total.purpose)) return [];
    const { model, purpose, calls, cost } = total as unknown as UsageTotal;
    return { model, purpose, calls: countOf(calls), ...countsIn(total), ...(isCount(cost) && { cost }) };
  });
}
