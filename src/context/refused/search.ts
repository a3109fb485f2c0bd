import type { Suspicion } from "../../budget/provider-error-suspicion.js";
import type { View } from "../view.js";
import { pointedAt } from "./pointed-at.js";
import { type Suspect, shownIn, suspectsIn } from "./suspects.js";

const MOST_POINTED = 4;
const MEDIA_PIECES = 12;
const TEXT_PIECES = 6;
/** A refused request is not billed, but an answered one is. */
const MOST_ANSWERED = 6;
const MOST_NARROWINGS = 16;
/** A plan of fewer trials is not worth a paid call to cut short. */
const LONG_PLAN = 5;

/**
 * Chooses what each trial goes without. The first answer may be shown to the user and so be the last, which is why the
 * smallest losses are tried first. Where an answer can still be thrown away, later trials give parts back.
 */
export class Search {
  /** What the present trial goes without. */
  without: Suspect[] = [];
  /** The request was refused again after a trial had been answered, or the provider listed what it refused. */
  isConfirmed = false;
  /** Everything, left out only to learn whether the history is at fault at all. */
  private readonly probe: Suspect[] | undefined;
  /** An answered trial, while the request is being repeated as it was. */
  private toConfirm: Suspect[] | undefined;
  private readonly planned: Suspect[][];
  /** The readings of a list that the provider gave, which need no narrowing. */
  private readonly listed: Suspect[][];
  /** What the last answered trial went without. */
  private enough: Suspect[] | undefined;
  /** Parts of `enough` that may be innocent. The present trial has the first one back. */
  private doubts: Suspect[][] = [];
  private answers = 0;
  private narrowings = 0;

  /** `mayProbe`: the user is not expected to see the answers to trials. */
  constructor(view: View, suspicion: Suspicion, mayProbe: boolean) {
    const suspects = suspectsIn(view);
    const pointed = distinct(pointedAt(suspicion, shownIn(view), suspects), suspects).slice(0, MOST_POINTED);
    this.listed = suspicion.isListed ? pointed : [];
    // A refusal that does not come again proves nothing, so before any guess the request is repeated as it was.
    this.planned = distinct([...pointed, [], ...inOrder(suspects)], suspects);
    if (!mayProbe || suspicion.namesContent || this.planned.length < LONG_PLAN) return;
    this.probe = [...suspects];
    this.planned.splice(pointed.length + 1, 0, this.probe);
  }

  /** The answer to the present trial is of no use to the user. */
  get isProbing(): boolean {
    return this.without === this.probe;
  }

  /** Moves on from a refused request. False if nothing is left to try. */
  afterRefusal(): boolean {
    if (this.isProbing) return false;
    if (this.toConfirm) {
      this.without = this.toConfirm;
      this.toConfirm = undefined;
      this.isConfirmed = true;
      if (!this.startsNarrowing()) this.enough = this.without;
      return true;
    }
    if (!this.enough) {
      const next = this.planned.shift();
      this.without = next ?? [];
      this.isConfirmed = this.listed.includes(this.without);
      return next !== undefined;
    }
    if (this.without === this.enough) return false;
    const guilty = this.doubts.shift() ?? [];
    if (guilty.length > 1) this.doubts.push(...piecesOf(guilty, 2));
    // An `Llm` may keep more of a call than it returns, so the answer that is stored must be that of the last one.
    if (!this.narrow(this.enough)) this.without = this.enough;
    return true;
  }

  /** Moves on from an answered trial. False if that one is to stand. */
  afterAnswer(): boolean {
    if (this.isProbing) {
      this.answers++;
      this.without = this.planned.shift() ?? [];
      return true;
    }
    if (this.isConfirmed || this.without.length === 0) return this.startsNarrowing();
    // The refusals may have stopped by themselves.
    this.toConfirm = this.without;
    this.without = [];
    return true;
  }

  private startsNarrowing(): boolean {
    const { without } = this;
    if (without === this.enough || without.length < 2 || this.listed.includes(without)) return false;
    const left = this.doubts.slice(1);
    // What remains is known to hold the cause, so giving all of it back would tell nothing.
    this.doubts = !this.enough || left[0]?.length === without.length ? piecesOf(without, 2) : left;
    this.enough = without;
    return ++this.answers < MOST_ANSWERED && this.narrow(without);
  }

  private narrow(enough: readonly Suspect[]): boolean {
    const back = new Set(this.doubts[0]);
    if (back.size === 0 || ++this.narrowings > MOST_NARROWINGS) return false;
    this.without = enough.filter((suspect) => !back.has(suspect));
    return true;
  }
}

function inOrder(suspects: readonly Suspect[]): Suspect[][] {
  const media = suspects.filter(({ part }) => part === "media");
  const newMedia = media.filter(({ isNew }) => isNew);
  const oldMedia = media.filter(({ isNew }) => !isNew);
  // What the provider has to fetch can expire.
  const linked = media.filter((suspect) => suspect.media?.data === undefined);
  const kinds = [...new Set(media.map((suspect) => suspect.media?.kind))];
  const state = suspects.filter(({ part }) => part === "reasoning" || part === "extras");
  const asked = suspects.filter(({ isAsked }) => isAsked);
  const texts = suspects.filter(({ part, isAsked }) => part === "text" && !isAsked);
  const newTexts = texts.filter(({ isNew }) => isNew);
  const oldTexts = texts.filter(({ isNew }) => !isNew);
  return [
    ...piecesOf(newMedia, MEDIA_PIECES),
    ...piecesOf(oldMedia, Math.max(2, MEDIA_PIECES - newMedia.length)),
    ...[newMedia, linked, ...kinds.map((kind) => media.filter((suspect) => suspect.media?.kind === kind))].sort(
      (a, b) => a.length - b.length,
    ),
    media,
    ...piecesOf(state, 2),
    ...piecesOf(newTexts, TEXT_PIECES),
    newTexts,
    asked,
    [...newTexts, ...asked],
    ...piecesOf(oldTexts, TEXT_PIECES),
    // There may be several causes at once.
    [...media, ...state],
    [...media, ...state, ...newTexts],
    [...media, ...state, ...newTexts, ...asked],
    texts,
    suspects.filter(({ isAsked }) => !isAsked),
    [...suspects],
  ];
}

/** At most `most` runs of about the same length. */
export function piecesOf<T>(all: readonly T[], most: number): T[][] {
  const count = Math.min(all.length, most);
  const edge = (piece: number): number => Math.floor((piece * all.length) / count);
  return Array.from({ length: count }, (_, piece) => all.slice(edge(piece), edge(piece + 1)));
}

function distinct(trials: readonly Suspect[][], suspects: readonly Suspect[]): Suspect[][] {
  const numbers = new Map(suspects.map((suspect, at) => [suspect, at]));
  const seen = new Set<string>();
  return trials.filter((trial) => {
    const name = String(trial.map((suspect) => numbers.get(suspect)).sort());
    return !seen.has(name) && seen.add(name);
  });
}
