import { splitModelId } from "../budget/model.js";
import { memoByIdentity } from "../shared/memo.js";
import type { Entry } from "../transcript/entry.js";
import {
  type AssistantMessage,
  type Block,
  isPaused,
  isText,
  isToolCall,
  type OtherBlock,
} from "../transcript/message.js";
import { completeCallsOf } from "../transcript/pairs.js";
import { hasServerBlocks, serverBlockOf } from "../transcript/server-blocks.js";
import type { HygieneRules } from "./hygiene/rules.js";
import { isOwnAnswer } from "./hygiene/thinking.js";
import { type Cut, cutOf } from "./server-compaction.js";
import type { Item, View } from "./view.js";

/** What one model is sent of the work that providers did on their own side. */
export interface ServerWork {
  cut?: Cut;
  /** The answers that cannot go as they are, and the indexes of the blocks that they lose. */
  losses: ReadonlyMap<Entry, readonly number[]>;
  /** The answers whose thinking followed a call that is no longer sent. */
  unbound: ReadonlySet<Entry>;
}

const NONE: ServerWork = { losses: new Map(), unbound: new Set() };

const isSpecial = ({ message }: Item): boolean => isPaused(message) || hasServerBlocks(message);

const workUnder = memoByIdentity((view: View) => memoByIdentity((rules: HygieneRules) => findWork(view, rules)));

export function serverWorkIn(view: View, rules: HygieneRules): ServerWork {
  return hasServerWork(view) ? workUnder(view)(rules) : NONE;
}

/** It looks only at the items that are new since it was last asked. */
export function hasServerWork({ items, memo }: View): boolean {
  let plain = memo.plainItems ?? 0;
  while (plain < items.length && !isSpecial(items[plain] as Item)) plain += 1;
  memo.plainItems = plain;
  return plain < items.length;
}

function findWork(view: View, rules: HygieneRules): ServerWork {
  const cut = cutOf(view, rules);
  const losses = new Map<Entry, number[]>();
  const unbound = new Set<Entry>();
  const lose = (entry: Entry, ...blocks: number[]): void => {
    losses.set(entry, [...(losses.get(entry) ?? []), ...blocks]);
  };
  const called = new Set<unknown>();
  const open = new Map<unknown, { entry: Entry; at: number }>();
  /** The answers since a call was left open. Its result may come after a pause, or after a round of the host's tools. */
  let waiting: Entry[] = [];
  const abandon = (): void => {
    for (const [id, { entry, at }] of open) {
      lose(entry, at);
      called.delete(id);
    }
    for (const entry of waiting) unbound.add(entry);
    open.clear();
    waiting = [];
  };

  for (const item of view.items.slice(cut?.from)) {
    const { entry, message } = item;
    if (message.role === "user") abandon();
    if (message.role !== "assistant") continue;
    if (isSpecial(item) && !isFromProvider(message, entry, rules)) {
      abandon();
      lose(entry, ...message.content.flatMap((block, at) => (serverBlockOf(block) ? at : [])));
      continue;
    }
    message.content.forEach((block, at) => {
      const found = serverBlockOf(block);
      if (isToolCall(block)) called.add(block.id);
      else if (found?.kind === "call") {
        called.add(found.id);
        open.set(found.id, { entry, at });
      } else if (found?.kind === "result") {
        open.delete(found.id);
        if (!called.has(found.id)) lose(entry, at);
      } else if (found?.kind === "compaction" && item !== cut?.holder) {
        if (!found.isEmpty || !isOwnAnswer(message, rules, entry.threadkeep?.request?.model)) lose(entry, at);
      }
    });
    if (open.size === 0) waiting = [];
    else waiting.push(entry);
    if (open.size > 0 && !isPaused(message) && completeCallsOf(message).length === 0) abandon();
  }
  return { cut, losses, unbound };
}

/** All of a provider's models read the blocks of its tools. */
function isFromProvider(answer: AssistantMessage, entry: Entry, { model }: HygieneRules): boolean {
  if (model === undefined) return true;
  const asked = entry.threadkeep?.request?.model;
  const author = asked === undefined ? answer.provider : splitModelId(asked).provider;
  return author === undefined || author === splitModelId(model).provider;
}

const versionsOf = memoByIdentity((_: AssistantMessage) => new Map<string, AssistantMessage>());

/** An answer without some of its blocks: the same object each time, so that it is counted once. */
export function withoutBlocks(answer: AssistantMessage, lost: readonly number[]): AssistantMessage {
  const key = lost.join();
  const version = versionsOf(answer).get(key) ?? without(answer, new Set(lost));
  versionsOf(answer).set(key, version);
  return version;
}

function without(answer: AssistantMessage, lost: ReadonlySet<number>): AssistantMessage {
  const content = answer.content.filter((_, at) => !lost.has(at));
  // What is left may cite a result, or have been called by a program, that has gone.
  const isBare = !content.some(serverBlockOf);
  const { rawStopReason: _pause, ...unpaused } = answer;
  return isBare ? { ...unpaused, content: content.map(withoutReferences) } : { ...leftOf(answer, lost), content };
}

/** An answer that has lost an open call is over. */
function leftOf(answer: AssistantMessage, lost: ReadonlySet<number>): AssistantMessage {
  const lostCall = answer.content.some((block, at) => lost.has(at) && serverBlockOf(block)?.kind === "call");
  return lostCall ? { ...answer, rawStopReason: undefined } : answer;
}

function withoutReferences(block: Block): Block {
  if (!isText(block) && !isToolCall(block)) return block;
  const { citations: _citations, caller: _caller, ...rest } = block as unknown as OtherBlock;
  return rest;
}
