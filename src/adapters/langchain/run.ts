import type { BaseMessage } from "@langchain/core/messages";
import type { RunnableConfig } from "@langchain/core/runnables";
import { AsyncLocalStorageProviderSingleton as runs } from "@langchain/core/singletons";
import type { Session } from "../../index.js";
import type { JsonObject } from "../../shared/json.js";
import type { UnseenMessage } from "../shared/unseen-messages.js";

/** The messages that no model has seen, and their copy in the graph, which the hooks judge. */
export interface Input {
  stored: UnseenMessage[];
  /** The ids of the user messages that the graph had before that copy. */
  older: Set<string | undefined>;
}

/** What is known of the agent's run on a session. */
export interface Run {
  /** Reads a channel of the graph's state as it is now, even once the run is over. */
  read(channel: string | string[]): unknown;
  /** What the hooks have yet to pass. */
  judging: "input" | "answer" | "results" | undefined;
  input?: Input;
  /** The stored answer whose results an earlier run left unjudged. */
  roundId?: string;
  /** The graph's step that took the input. */
  startStep?: number;
  /** Another `beforeAgent` hook ran before ours. */
  isAfterHook?: boolean;
  /** How many other hooks ran before the model. */
  hookSteps?: number;
  /** The graph's settings at our last hook. */
  config?: RunnableConfig;
  /** The text of the last answer and its results before any hook saw them, by message id or call id. */
  texts: Map<string | undefined, string>;
  /** The model or a tool failed, so the run's error is no verdict. */
  hasFailed?: boolean;
  /** The graph's last message at our last hook. Other hooks may follow that. */
  ending?: BaseMessage;
  /** A provisional answer is still without the record of its passing. */
  owesPass?: boolean;
}

/** What the hooks had before them when a run stopped. */
export interface Judged {
  judging: Run["judging"];
  input?: { stored: Array<{ id: string }> };
  roundId?: string;
  /** The answer is only in the graph. */
  isWithdrawn?: boolean;
}

export const runsBySession = new WeakMap<object, Run>();

export function runOf(session: Session, { configurable }: { configurable?: JsonObject }): Run {
  const read = configurable?.__pregel_read as Run["read"];
  const run = runsBySession.get(session) ?? { read, judging: undefined, texts: new Map() };
  runsBySession.set(session, Object.assign(run, { read, config: runs.getRunnableConfig() }));
  return run;
}

export const messagesOfRun = (run: Run): BaseMessage[] => run.read("messages") as BaseMessage[];

/** Each hook takes one step of the graph. */
export const graphStep = (): number => Number(runs.getRunnableConfig()?.metadata?.langgraph_step);
