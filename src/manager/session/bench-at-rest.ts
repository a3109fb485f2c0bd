import type { Scope, Workbench } from "../request/workbench.js";
import type { Runtime } from "../runtime.js";
import type { Conversation } from "../state/conversation.js";

/** For work between requests, which goes by the last one's model, system prompt and tools. */
export function benchAtRest(runtime: Runtime, scope: Scope, { lastModel }: Conversation): Workbench {
  return { ...scope, runtime, model: runtime.models.find(lastModel) };
}
