import type { Suspicion } from "../../budget/provider-error-suspicion.js";
import { type Edit, editDraft } from "../../context/edit.js";
import { sizeOfRequest } from "../../context/measure.js";
import { progressOf } from "../../context/progress.js";
import { Search } from "../../context/refused/search.js";
import { editWithout, REFUSED, type Suspect } from "../../context/refused/suspects.js";
import { unconfirmedIn } from "../../context/refused/unconfirmed.js";
import { buildView, type View } from "../../context/view.js";
import { type Draft, entryFrom } from "../../transcript/entry.js";
import { surveyOf, type Task } from "../core/task.js";
import { searchName } from "./futile-searches.js";
import { type Outstanding, outstandingFor } from "./request-pipeline.js";

/** What a trial goes without. It is recorded only if the trial is answered. */
export interface Omission {
  edit: Edit & { tokensBefore: number; tokensAfter: number };
  /** Set if nothing is left to answer: the error with which the step then fails. */
  failure?: { error: unknown };
}

export interface Attempt extends Outstanding {
  omission?: Omission;
  /** Set if it has unconfirmed omissions back: the request to send if it is refused. */
  fallback?: Outstanding;
}

/** The requests that are tried in place of one whose content may have been refused. */
export class Trials {
  readonly search: Search;
  readonly name: string;

  constructor(
    private readonly refused: Outstanding,
    readonly error: unknown,
    suspicion: Suspicion,
    mayProbe: boolean,
  ) {
    this.search = new Search(refused.survey.view, suspicion, mayProbe);
    this.name = searchName(refused, suspicion);
  }

  /** Whether a request that was prepared afresh is the refused one again. */
  areFor({ record }: Outstanding): boolean {
    const { model, frameHash, after } = this.refused.record;
    return record.model === model && record.frameHash === frameHash && record.after === after;
  }

  /** The refused request without what the search now suspects. */
  attempt({ handle, signal, notices }: Task): Attempt {
    const { refused, error } = this;
    const { without, isConfirmed } = this.search;
    const { view } = refused.survey;
    const task = { ...refused.task, handle, signal, notices };
    if (without.length === 0) return outstandingFor(task, refused.frame, refused.survey, { refused: false });
    const edit = { ...editWithout(without, task.model.id), ...(!isConfirmed && { unconfirmed: true }) };
    return edited({ ...refused, task }, edit, leavesNothingToAnswer(view, without) ? { error } : undefined);
  }
}

/** The request with what may have been left out for a passing refusal, if there is any and it fits. */
export function withUnconfirmedBack(built: Outstanding): Attempt {
  const undoes = unconfirmedIn(built.survey.view);
  if (undoes.length === 0) return built;
  const trial = edited(built, { reason: "refusal-passed", model: built.task.model.id, changes: [], undoes });
  return sizeOfRequest(trial.survey) > trial.survey.budget.limit ? built : { ...trial, fallback: built };
}

function edited(
  { task, frame, record, survey: before }: Outstanding,
  edit: Edit,
  failure?: Omission["failure"],
): Attempt {
  const survey = surveyOf(task, {
    view: buildView([...before.view.branch, entryFrom(editDraft(edit), 0)], edit.model),
  });
  const trial = outstandingFor(task, frame, survey, { refused: false });
  return {
    ...trial,
    record: { ...trial.record, after: record.after },
    omission: { edit: { ...edit, tokensBefore: before.tokens, tokensAfter: survey.tokens }, failure },
  };
}

function leavesNothingToAnswer(view: View, without: readonly Suspect[]): boolean {
  if (!without.some(({ isAsked }) => isAsked)) return false;
  const gone = new Set(without.flatMap(({ part, ids }) => (part === "text" ? ids : [])));
  const { event, waiting } = progressOf(view);
  return event || waiting.every(({ entry }) => gone.has(entry.id));
}

export function omissionDrafts(omission: Omission | undefined): Draft[] {
  return omission ? [editDraft(omission.edit)] : [];
}

export function announce({ runtime, handle }: Task, { edit: { changes, tokensBefore, tokensAfter } }: Omission): void {
  if (changes.length === 0) return;
  runtime.events.emit("prune", {
    key: handle.key,
    reason: REFUSED,
    changed: changes.length,
    tokensBefore,
    tokensAfter,
  });
}
