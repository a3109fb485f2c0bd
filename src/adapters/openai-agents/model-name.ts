import type { Model } from "@openai/agents";
import { type LlmRequest, ThreadkeepError } from "../../index.js";
import { requireModel } from "../shared/serves-model.js";

/** The models that `threadkeepModel` has made, each with the one that it calls and that one's name. */
export const wrapped = new WeakMap<Model, { inner: Model; name: string | undefined }>();

/** The name of the model that is called. The SDK's Responses model tells it, and its Chat Completions model does not. */
export function nameOf(model: Model): string | undefined {
  const name: unknown = Reflect.get(model, "_model");
  return typeof name === "string" ? name : wrapped.get(model)?.name;
}

/** Throws unless the request is for the model of this name. One without a name serves only the manager's own. */
export function requireNamed(request: LlmRequest, name: string | undefined): void {
  if (name === undefined && request.insteadOf !== undefined) {
    throw new ThreadkeepError(
      "INVALID_CONFIG",
      `Nothing was sent to ${request.model}, because the model that was given does not tell its name. Name it with threadkeepModel(model, { name }), or get it by name from threadkeepProvider().`,
    );
  }
  requireModel(request, name);
}
