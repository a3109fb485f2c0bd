import { UNCALIBRATED } from "../../budget/calibration.js";
import type { ModelSpec } from "../../budget/model.js";
import { redactCredentials } from "../../compaction/credentials.js";
import { dayOf } from "../../compaction/dates.js";
import { datedExcerpts } from "../../compaction/extractive.js";
import { judgeSummary } from "../../compaction/judge.js";
import { flushPrompts, memoryFileFor } from "../../compaction/memory-plan.js";
import { flushView } from "../../compaction/memory-view.js";
import { messagesOf, type View, viewFor } from "../../context/view.js";
import type { Conversation } from "../../conversation/conversation.js";
import { ThreadkeepError } from "../../shared/error.js";
import { join } from "../../shared/platform/path.js";
import { unrecordedIn } from "../../storage/files/note-files.js";
import type { SourcedText } from "../../storage/files/note-sources.js";
import { ownerOf } from "../../store/owner.js";
import type { Llm } from "../../transcript/llm.js";
import { defused } from "../../transcript/marks.js";
import { type AssistantMessage, wasInterrupted } from "../../transcript/message.js";
import { systemPromptText } from "../../transcript/system-prompt.js";
import { billedLlm } from "../core/billing.js";
import type { MemoryFlushEvent, MemoryFlushRequest } from "../core/memory-flush-types.js";
import { notesKeyOf } from "../core/notes-key.js";
import { surveyOf, type Task } from "../core/task.js";
import { saveNotes } from "./memory-notes.js";
import { pastRefusedLines } from "./refused-lines.js";

const MOST_NOTES_TOKENS = 4000;
/** The share of the model's room that is used at first, and after each refusal for size. */
const SHARE_BY_ATTEMPT = [0.95, 0.6, 0.3];
/** A host's agent adds its tools and their rounds. */
const SHARE_FOR_HOST = 0.85;

/** One flush of a snapshot of the conversation: by the host, by the model, or with no model. */
export class MemoryJob {
  private readonly view: View;
  private readonly model: ModelSpec;
  private readonly file: string;
  private readonly path: string | undefined;
  private readonly from: Parameters<typeof saveNotes>[3];
  private readonly isMain: boolean;
  private hasWritten = false;

  constructor(
    private readonly task: Task,
    private readonly conversation: Pick<Conversation, "key" | "row" | "log" | "view" | "lastFrame">,
    private readonly signal: AbortSignal,
  ) {
    const { config, models, workspace, addressOf, now } = task.runtime;
    const { key } = conversation;
    this.view = viewFor(conversation.view, task.model.id);
    this.model = models.find(config.compaction.memoryFlush.model ?? task.model, task.model);
    this.isMain = key === addressOf({ main: true }).key;
    this.file = memoryFileFor(
      { key: notesKeyOf(task.runtime, key, conversation.row), isMain: this.isMain },
      now(),
      config.session.reset?.timeZone,
    );
    this.from = { log: conversation.log?.name, owner: ownerOf(key, conversation.row) };
    this.path = workspace && join(workspace, this.file);
  }

  async run(): Promise<MemoryFlushEvent> {
    const { memoryFlush } = this.task.runtime;
    const llm = billedLlm(this.task);
    const { key } = this.conversation;
    if (!memoryFlush && llm === "offline") await this.append(this.extract());
    else {
      const request = this.request(memoryFlush ? SHARE_FOR_HOST : (SHARE_BY_ATTEMPT[0] ?? 1));
      if (!request) return { key, outcome: "skipped", reason: "no-room" };
      if (memoryFlush) await this.byHost(() => memoryFlush(request));
      else if (llm !== "offline") await this.append(await this.ask(pastRefusedLines(this.task, llm), request, 0));
    }
    return { key, outcome: "done", ...(this.hasWritten && { path: this.path }) };
  }

  /** What a host adds to the chat's own file is recorded too, so that resets and retractions reach it. */
  private async byHost(flush: () => unknown): Promise<void> {
    const { workspace } = this.task.runtime;
    if (!workspace || this.isMain) return void (await flush());
    const unrecorded = (): Promise<string[]> => unrecordedIn(workspace, this.conversation.key, this.file);
    const before = new Set(await unrecorded());
    try {
      await flush();
    } finally {
      const text = (await unrecorded()).filter((line) => line.trim() && !before.has(line)).join("\n");
      if (text) await saveNotes(this.task, workspace, this.sourced(text), this.from, true);
    }
  }

  private sourced(text: string): SourcedText {
    const { items, compaction } = this.view;
    const { view, log, row } = this.conversation;
    const sources = items.flatMap(({ entry, isRetracted }) => (isRetracted ? [] : entry.id));
    if (compaction) sources.push(compaction.id);
    const last = Date.parse((items.at(-1)?.entry ?? compaction)?.timestamp ?? "") || 0;
    // A fork's messages can be older than its session. A view that is not the present one is of an ended session.
    const at = Math.max(last, (view === log?.view && Number(row?.sessionStartedAt)) || 0);
    return { file: this.file, text, sources, at };
  }

  private request(share: number): MemoryFlushRequest | undefined {
    const { task, conversation, model, view, file, path, signal } = this;
    const { config, models, sizer, memoryFlush } = task.runtime;
    const { whole, overhead } = model.id === task.model.id ? surveyOf(task, conversation).calibration : UNCALIBRATED;
    const { system, prompt } = flushPrompts(config.compaction.memoryFlush, file, Boolean(memoryFlush));
    const shown = flushView({
      history: messagesOf(view),
      ownSystem: conversation.lastFrame?.system ?? systemPromptText(view.branch),
      addedSystem: system,
      prompt,
      room: ((models.budgetOf(model).limit - overhead) * share) / whole,
      count: sizer.text,
      timeZone: config.session.reset?.timeZone,
    });
    const append = (notes: string): Promise<void> => this.append(notes);
    return shown && { ...shown, key: conversation.key, model: model.id, prompt, file, path, append, signal };
  }

  private async ask(
    llm: Llm,
    { model, system, messages, signal }: MemoryFlushRequest,
    tried: number,
  ): Promise<AssistantMessage> {
    const { refusalIn } = this.task.runtime;
    try {
      const answer = await llm({ model, system, messages, maxTokens: this.notesTokens, purpose: "memory", signal });
      if (wasInterrupted(answer)) throw new Error(answer.errorMessage ?? `The answer ended as ${answer.stopReason}`);
      return answer;
    } catch (error) {
      const share = SHARE_BY_ATTEMPT[tried + 1];
      const smaller = share && !signal.aborted && refusalIn(error) && this.request(share);
      if (!smaller) throw error;
      return this.ask(llm, smaller, tried + 1);
    }
  }

  /** The summary is left out: the last cycle's flush has covered it. */
  private extract(): string {
    const { sizer, config } = this.task.runtime;
    const messages = this.view.items.flatMap(({ stored, entry, isRetracted }) =>
      isRetracted ? [] : { ...stored, timestamp: stored.timestamp ?? Date.parse(entry.timestamp) },
    );
    return datedExcerpts({ messages, maxTokens: this.notesTokens, count: sizer.text }, (message) =>
      dayOf(message, config.session.reset?.timeZone),
    );
  }

  private get notesTokens(): number {
    const { window, limit } = this.task.runtime.models.budgetOf(this.model);
    // With no reserve configured there is still the part of the room that the request leaves unused.
    return Math.min(MOST_NOTES_TOKENS, window - limit || Math.ceil(window * 0.04));
  }

  private async append(notes: AssistantMessage | string): Promise<void> {
    const { workspace } = this.task.runtime;
    this.signal.throwIfAborted();
    if (!workspace) {
      throw new ThreadkeepError("INVALID_CONFIG", "To append memory notes, give createSessionManager a workspace.");
    }
    const { text, fault } = judgeSummary(notes);
    if (fault === "was blank" || fault === "was the silent token") return;
    if (fault) throw new ThreadkeepError("COMPACTION_FAILED", `The text of the memory notes ${fault}.`);
    // Hosts put the notes into later prompts.
    const safe = defused(redactCredentials(text), "summary");
    if (await saveNotes(this.task, workspace, this.sourced(safe), this.from)) this.hasWritten = true;
  }
}
