import { type Budget, budgetFor } from "../../budget/budget.js";
import type { Calibration } from "../../budget/calibration.js";
import { findModel, type ModelSpec } from "../../budget/model.js";
import type { Config } from "../../config/config.js";

/** The models that a manager uses, and what their providers have revealed about them. */
export class Models {
  /** The latest calibration of each model, from whichever session. */
  readonly calibrations = new Map<string, Calibration>();
  private readonly statedWindows = new Map<string, number>();

  constructor(
    readonly main: ModelSpec,
    private readonly config: Config,
  ) {}

  /** The model of that name, with no larger a window than its provider has said that it has. */
  find(name: string | ModelSpec = this.main, current: ModelSpec = this.main): ModelSpec {
    const model = findModel(name, current, this.config.models);
    const stated = this.statedWindows.get(model.id) ?? Infinity;
    return stated < model.contextWindow ? { ...model, contextWindow: stated } : model;
  }

  budgetOf(model: ModelSpec): Budget {
    return budgetFor(model, this.config);
  }

  noteWindow(model: ModelSpec, tokens: number): void {
    this.statedWindows.set(model.id, tokens);
  }
}
