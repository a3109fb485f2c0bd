import type { Suspicion } from "../../budget/provider-error-suspicion.js";
import { type Edit, editDraft } from "../../context/edit.js";
import { progressOf } from "../../context/progress.js";
import { Search } from "../../context/refused/search.js";
import { editWithout, REFUSED, type Suspect } from "../../context/refused/suspects.js";
import { buildView, type View } from "../../context/view.js";
import { type Draft, entryFrom } from "../../transcript/entry.js";
import { surveyOf, type Task } from "../core/task.js";
import { type Outstanding, outstandingFor } from "./request-pipeline.js";

/** What a trial goes without. It is recorded only if the trial is answered. */
export interface Omission {
  edit: Edit & { tokensBefore: number; tokensAfter: number };
  /** Set if nothing is left to answer: the error with which the step then fails. */
  failure?: { error: unknown };
}

export interface Attempt extends Outstanding {
  omission?: Omission;
}

/** The requests that are tried in place of one whose content may have been refused. */
export class Trials {
  readonly search: Search;

  constructor(
    private readonly refused: Outstanding,
    readonly error: unknown,
    suspicion: Suspicion,
  ) {
    this.search = new Search(refused.survey.view, suspicion);
  }

  /** Whether a request that was prepared afresh is the refused one again. */
  areFor({ record }: Outstanding): boolean {
    const { model, frameHash, after } = this.refused.record;
    return record.model === model && record.frameHash === frameHash && record.after === after;
  }

  /** The refused request without what the search now suspects. */
  attempt({ handle, signal, notices }: Task): Attempt {
    const { refused, error } = this;
    const { without } = this.search;
    const { view, tokens } = refused.survey;
    const task = { ...refused.task, handle, signal, notices };
    if (without.length === 0) return outstandingFor(task, refused.frame, refused.survey, { refused: false });
    const edit = editWithout(without, task.model.id);
    const survey = surveyOf(task, { view: buildView([...view.branch, entryFrom(editDraft(edit), 0)], edit.model) });
    const trial = outstandingFor(task, refused.frame, survey, { refused: false });
    return {
      ...trial,
      record: { ...trial.record, after: refused.record.after },
      omission: {
        edit: { ...edit, tokensBefore: tokens, tokensAfter: survey.tokens },
        ...(leavesNothingToAnswer(view, without) && { failure: { error } }),
      },
    };
  }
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
  runtime.events.emit("prune", {
    key: handle.key,
    reason: REFUSED,
    changed: changes.length,
    tokensBefore,
    tokensAfter,
  });
}
