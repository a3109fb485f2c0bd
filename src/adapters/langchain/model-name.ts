import { isObject } from "../../shared/json.js";

/** The name of the model that a chat model calls. A binding, or a model that was given by name, keeps it a level down. */
export function nameOf(model: unknown): unknown {
  return isObject(model) ? (model.model ?? model.modelName ?? nameOf(model.bound ?? model._defaultConfig)) : undefined;
}
