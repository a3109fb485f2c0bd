import { splitModelId } from "../../budget/model.js";
import { ThreadkeepError } from "../../shared/error.js";
import type { LlmRequest } from "../../transcript/llm.js";

// The host chose an `Llm` for the manager's own model, however the two spell it. Any other model needs checking.

const VERSION = /(?:[-@]\d{4}-?\d\d-?\d\d|[-:]latest)?(?:-v\d:\d)?$/;
const OWN_NETWORK =
  /^(?:[^.]+|.+\.(?:local|localhost|internal)|(?:(?:127|10)\.\d+|192\.168|172\.(?:1[6-9]|2\d|3[01]))\.\d+\.\d+)$/;

/** A name without its provider, date and punctuation. */
function plain(name: string): string {
  const last = name.slice(name.lastIndexOf("/") + 1).toLowerCase();
  return last.replace(VERSION, "").replace(/[^a-z\d]/g, "");
}

/** An SDK's name may begin with a region or a vendor. */
const isNamed = (id: string, name: string): boolean => plain(id) !== "" && plain(name).endsWith(plain(id));

const providerOf = (id: string): string => splitModelId(id).provider.toLowerCase();

function refusal({ model }: LlmRequest, serves: string): ThreadkeepError {
  return new ThreadkeepError(
    "INVALID_CONFIG",
    `Nothing was sent to ${model}, because the model or client that was given calls only ${serves}. Give that model, or an Llm that picks the model by its id.`,
  );
}

/** Throws unless the request is for the one model that an `Llm` calls. `name` is the SDK's, if it tells. */
export function requireModel(request: LlmRequest, name: unknown): void {
  const { model, insteadOf } = request;
  if (insteadOf === undefined) return;
  if (typeof name !== "string") throw refusal(request, "one model");
  // Two providers can serve a model of the same name.
  const isMainElsewhere = isNamed(insteadOf, name) && providerOf(model) !== providerOf(insteadOf);
  if (!isNamed(model, name) || isMainElsewhere) throw refusal(request, name);
}

/** Throws if the request would take a provider's text to a hosted server that is not that provider's. */
export function requireProvider(request: LlmRequest, baseUrl: string): void {
  const { model, insteadOf } = request;
  if (insteadOf === undefined || providerOf(model) === providerOf(insteadOf)) return;
  const { hostname } = new URL(baseUrl);
  const labels = hostname.split(".");
  const isTheirs = providerOf(model)
    .split("-")
    .some((word) => labels.includes(word));
  if (!isTheirs && !OWN_NETWORK.test(hostname)) throw refusal(request, hostname);
}
