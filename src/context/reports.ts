import { LEAST_RATIO } from "../budget/calibration.js";
import { isBoundary } from "../transcript/entry.js";
import { type AssistantMessage, promptTokens, wasInterrupted } from "../transcript/message.js";
import { retractionOf } from "../transcript/own-entries.js";
import { compactionIn, serverEditsOf } from "../transcript/server-blocks.js";
import { editOf } from "./edit.js";
import type { Item, View } from "./view.js";

/** An answer whose usage tells the size of its prompt. */
export interface Report {
  /** Its index in the view's items. */
  at: number;
  item: Item;
  message: AssistantMessage;
  prompt: number;
}

const REPORTS_STUDIED = 32;

export function reportOf(item: Item, at: number, model: string): Report | undefined {
  const { message } = item;
  if (message.role !== "assistant" || wasInterrupted(message)) return undefined;
  const prompt = promptTokens(message.usage);
  const author = item.entry.threadkeep?.request?.model ?? `${message.provider}/${message.model}`;
  return prompt > 0 && (author === model || author.endsWith(`/${model}`)) ? { at, item, message, prompt } : undefined;
}

/** The newest run of reports from this model, oldest first. */
export function latestReports(items: readonly Item[], model: string): Report[] {
  const reports: Report[] = [];
  for (let at = items.length - 1; at >= 0 && reports.length < REPORTS_STUDIED; at--) {
    const item = items[at];
    const report = item && reportOf(item, at, model);
    if (report) reports.push(report);
  }
  return reports.reverse();
}

/** The provider added to the prompt or took from it, so its size says nothing of what was sent. */
export const wasReworked = ({ message }: Report): boolean => message.usage?.prompt !== undefined;

/** The provider clears old content from this prompt by itself, and nothing since has given it another history to clear. */
export function isClearedByServer({ branch }: View, report: Report | undefined): boolean {
  if (report?.item.stored.role !== "assistant" || serverEditsOf(report.item.stored).length === 0) return false;
  const since = branch.slice(report.item.follows + 1);
  return !since.some((entry) => isBoundary(entry) || retractionOf(entry) || editOf(entry)?.dropCompactions);
}

export const compactsOnServer = ({ stored }: Item): boolean =>
  stored.role === "assistant" && compactionIn(stored) !== undefined;

/** The provider no longer reads the start of the conversation. */
export function followsServerCompaction(items: readonly Item[], { at }: Report): boolean {
  return items.some((item, index) => index <= at && compactsOnServer(item));
}

/** Whether a report is of the request as it was sent, so that what it has beyond the text is the cost of its media. */
export function pricesMedia(items: readonly Item[], report: Report): boolean {
  const request = report.item.entry.threadkeep?.request;
  if (!request?.media || wasReworked(report) || compactsOnServer(report.item)) return false;
  const { known, counted } = request.media;
  if (report.prompt <= known + counted * LEAST_RATIO) return false;
  return counted < request.counted || !followsServerCompaction(items, report);
}
