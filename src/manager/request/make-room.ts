import { toSummarise } from "../../compaction/compose.js";
import { headStartAt } from "../../compaction/head-start.js";
import { type CompactionPlan, type Keep, planCompaction } from "../../compaction/plan.js";
import { planPrepared, preparedIn } from "../../compaction/prepared.js";
import type { Change } from "../../context/edit.js";
import { dropOldMedia, type Load } from "../../context/media.js";
import { shortenOversized, shortenToFit } from "../../context/shorten.js";
import { essentialsOf, type Survey } from "../../context/survey.js";
import { pacer } from "../../shared/pacer.js";
import { inBackground, worksInBackground } from "../compact/background.js";
import { compact } from "../compact/compact.js";
import type { CompactionTrigger, FitRoute } from "../core/events.js";
import { recordEdit, type Task, takeSurvey } from "../core/task.js";
import { cannotFit } from "./overflow-errors.js";

/** An edit aims this far below its target, or the very next step would need another. */
const HEADROOM = 0.85;
/** A compaction that is not urgent has to free at least this share of the window. */
const WORTHWHILE = 0.05;
/** Under the threshold it has to free more, or a large system prompt would bring one every few turns. */
const WORTHWHILE_AHEAD = 0.12;

/** The means of making a request smaller. Each is applied to the latest survey, and replaces it. */
export class RoomMaker {
  constructor(
    private readonly task: Task,
    private readonly trigger: CompactionTrigger,
    public survey: Survey,
  ) {}

  /**
   * Tries the means in order of the harm that they do, and throws if the request still exceeds the limit.
   * After a refusal, `ceiling` is a lower size to reach if at all possible.
   */
  async fit(ceiling?: number): Promise<void> {
    const { threshold, limit } = this.survey.budget;
    if (ceiling === undefined && this.survey.tokens <= threshold) return this.compactAhead();
    if (this.survey.tokens > limit && essentialsOf(this.survey).total > limit) throw cannotFit(this.task, this.survey);
    const target = ceiling ?? this.target;
    const most = Math.min(ceiling ?? limit, limit);
    const original = this.survey.view;
    const pace = pacer(this.task.signal);

    const oversized = await shortenOversized(this.survey, pace);
    if (oversized.tokens <= target * HEADROOM || this.survey.tokens > most)
      await this.edit("shorten", oversized.changes);
    if (this.survey.tokens <= Math.min(target, threshold) && this.survey.view !== original) return;

    await this.compactRecent(target);
    if (this.survey.tokens <= most) return;

    const shortened = await shortenToFit(this.survey, target * HEADROOM, pace);
    if (shortened.tokens <= most) await this.edit("shorten-newest", shortened.changes);
    if (this.survey.tokens <= limit && this.survey.view !== original) return;

    await this.compact("summarise-newest", "unanswered", target);
    if (this.survey.tokens > most)
      await this.edit("shorten-newest", (await shortenToFit(this.survey, target * HEADROOM, pace)).changes);
    if (this.survey.tokens > limit) throw cannotFit(this.task, this.survey);
  }

  /** Compacts all but the recent tail. Unless it must, it neither makes the caller wait nor works for little gain. */
  async compactRecent(target?: number): Promise<void> {
    if (this.isUrgent(this.survey)) return this.compact("compact", "recent", target);
    if (worksInBackground(this.task)) return this.compactAhead();
    const { compaction } = await this.task.handle.current(this.task.signal);
    if (!compaction.isRunning && this.survey.tokens > this.survey.budget.threshold)
      await this.compact("compact", "recent", target);
  }

  /** In the background: prepares a summary if one will soon be needed, and puts it into effect over the threshold. */
  private compactAhead(): void {
    const { runtime } = this.task;
    if (!runtime.config.compaction.enabled || !worksInBackground(this.task)) return;
    const isOver = ({ tokens, budget }: Survey): boolean => tokens > budget.threshold;
    const needsNotes = (survey: Survey): boolean => survey.tokens > headStartAt(survey) && !preparedIn(survey.view);
    if (!isOver(this.survey) && !needsNotes(this.survey)) return;
    const toPrepare = (survey: Survey): CompactionPlan | undefined => {
      if (!needsNotes(survey)) return undefined;
      const planned = planCompaction(survey, "recent", this.target);
      const worthwhile = survey.budget.window * (isOver(survey) ? WORTHWHILE : WORTHWHILE_AHEAD);
      return planned.saving > worthwhile ? planned : undefined;
    };
    const toApply = (survey: Survey): CompactionPlan | undefined =>
      isOver(survey) ? planPrepared(survey, this.target) : undefined;
    inBackground(this.task, async (task) => {
      await compact(task, { trigger: "threshold", plan: toPrepare, ahead: true });
      await compact(task, { trigger: "threshold", plan: toApply });
    });
  }

  async dropMedia(most: Load): Promise<boolean> {
    const changes = dropOldMedia(this.survey.view, most);
    await this.edit("drop-media", changes);
    return changes.length > 0;
  }

  /** The threshold, unless what cannot shrink leaves too little room under it. */
  private get target(): number {
    const { threshold, limit } = this.survey.budget;
    const { total } = essentialsOf(this.survey);
    return total < threshold * 0.7 ? threshold : Math.max(threshold, (total + limit) / 2);
  }

  private isUrgent({ tokens, budget }: Survey): boolean {
    return this.trigger === "overflow" || tokens > budget.limit;
  }

  private async compact(route: FitRoute, keep: Keep, target: number = this.target): Promise<void> {
    if (!this.task.runtime.config.compaction.enabled) return;
    const plan = (survey: Survey): CompactionPlan | undefined => {
      // The compaction that this one waited for may have made the room.
      const enough = this.trigger === "overflow" ? target : survey.budget.limit;
      if (survey.view.compaction !== this.survey.view.compaction && survey.tokens <= enough) return undefined;
      const planned = planCompaction(survey, keep, target);
      const { removed, openRequest, saving } = planned;
      if (this.isUrgent(survey))
        return saving > 0 || toSummarise(removed).some((item) => item !== openRequest) ? planned : undefined;
      return survey.tokens > survey.budget.threshold && saving > survey.budget.window * WORTHWHILE
        ? planned
        : undefined;
    };
    const { task, trigger } = this;
    // Notes that are waiting, or being written, may make the room without another call.
    const first = await compact(task, { trigger, plan: (survey) => planPrepared(survey, target) });
    const second = await compact(task, { trigger, plan });
    await this.resurvey(first.compacted || second.compacted ? route : undefined);
  }

  private async edit(route: FitRoute, changes: Change[]): Promise<void> {
    if (changes.length === 0) return;
    await recordEdit(this.task, { reason: route, changes });
    await this.resurvey(route);
  }

  private async resurvey(route: FitRoute | undefined): Promise<void> {
    const { task, trigger } = this;
    const tokensBefore = this.survey.tokens;
    this.survey = await takeSurvey(task);
    if (!route || trigger === "threshold") return;
    const { key } = task.handle;
    task.runtime.events.emit("fit", { key, route, trigger, tokensBefore, tokensAfter: this.survey.tokens });
  }
}
