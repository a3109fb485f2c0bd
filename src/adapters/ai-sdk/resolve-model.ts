import { customProvider, type LanguageModel } from "ai";
import type { Model } from "./sdk-types.js";

/** A model's name, or a model of an older specification, as the model that the SDK would call. */
export function resolveModel(given: LanguageModel): Model {
  return customProvider({ languageModels: { given } }).languageModel("given");
}
