import { type Budget, budgetFor } from "../../budget/budget.js";
import { findModel, type ModelSpec } from "../../budget/model.js";
import type { Config } from "../../config/config.js";
import type { Conversation } from "../../conversation/conversation.js";
import type { SessionEntry } from "../../store/session-entry.js";
import type { LlmRequest } from "../../transcript/llm.js";

/** The name of the model that a row asks for. People edit rows, so the fields may hold anything. */
export function overrideOf(row: SessionEntry | undefined): string | undefined {
  const model = typeof row?.modelOverride === "string" && row.modelOverride.trim();
  if (!model) return undefined;
  const provider = typeof row.providerOverride === "string" && row.providerOverride.trim();
  return !provider || model.startsWith(`${provider}/`) ? model : `${provider}/${model}`;
}

function within(model: ModelSpec, contextWindow: number = Infinity): ModelSpec {
  return contextWindow < model.contextWindow ? { ...model, contextWindow } : model;
}

/** The models that a manager uses, and the limits that their providers have stated. Nothing else is shared by conversations. */
export class Models {
  private readonly statedWindows = new Map<string, number>();

  constructor(
    readonly main: ModelSpec,
    private readonly config: Config,
  ) {}

  /** The model of that name, with no larger a window than its provider has said that it has. */
  find(name: string | ModelSpec = this.main, current: ModelSpec = this.main): ModelSpec {
    const model = findModel(name, current, this.config.models);
    return within(model, this.statedWindows.get(model.id));
  }

  /** The model of a step: the one that it names, or else the row's, or else the manager's. */
  forStep(named: string | ModelSpec | undefined, { row, cutWindows }: Conversation): ModelSpec {
    const model = this.find(named ?? overrideOf(row));
    return within(model, cutWindows?.get(model.id));
  }

  /** The model of work between steps. One that the last step named holds until the row's override changes. */
  ofSession(conversation: Conversation): ModelSpec {
    const { namedModel, row } = conversation;
    return this.forStep(namedModel?.override === overrideOf(row) ? namedModel?.model : undefined, conversation);
  }

  /** Tells an `Llm`, which the host chose with the main model in mind, when the request is for another. */
  marked(request: LlmRequest): LlmRequest {
    return request.model === this.main.id ? request : { ...request, insteadOf: this.main.id };
  }

  budgetOf(model: ModelSpec): Budget {
    return budgetFor(model, this.config);
  }

  noteWindow(model: ModelSpec, tokens: number): void {
    this.statedWindows.set(model.id, tokens);
  }
}
