import type { Conversation } from "../../conversation/conversation.js";
import { WRONG_KEY } from "../../conversation/handle.js";
import { ThreadkeepError } from "../../shared/error.js";
import { hasLeftTrace } from "../../storage/traces.js";
import type { SessionEntry } from "../../store/session-entry.js";
import { recentEnding } from "../core/ending-marks.js";
import type { Runtime } from "../core/runtime.js";
import type { Task } from "../core/task.js";

/** Which chat a `Session` has met, so that its late writes cannot bring that chat back. */
export class Attachment {
  private met: { sessionId?: string; log?: string } | undefined;
  private isErased = false;
  private readonly openedAt: number;
  private readonly endingsBefore: number;

  /** A turn's session has a chat from the start. */
  constructor(
    private readonly runtime: Runtime,
    isOfTurn: boolean,
  ) {
    this.openedAt = runtime.now();
    this.endingsBefore = runtime.endings.count;
    if (isOfTurn) this.met = {};
  }

  /** Goes along with a conversation that has just been read, unless the chat that was met has been erased. */
  async follow({ key, row, log }: Conversation): Promise<void> {
    const { met } = this;
    if (met && (!row || row.sessionId !== met.sessionId) && !log?.reader.header?.threadkeep?.previousSessionId) {
      const isGone = met.log === undefined ? !row : !(await hasLeftTrace(this.runtime.storage, met.log));
      this.isErased ||= isGone && !this.hasBeen("deleted", key);
    }
    if (row) this.met = { sessionId: row.sessionId, log: log?.info && log.name };
  }

  /** Call it under the key's lock, before a write. */
  readonly check = async (conversation: Conversation): Promise<void> => {
    await this.follow(conversation);
    // A session that has met no chat may have been opened on one that another process has erased since.
    const ending = this.met ? undefined : await recentEnding(this.runtime, conversation.key);
    this.isErased ||= ending?.how === "erased" && ending.at > this.openedAt;
    this.refuseIfErased(conversation.key);
  };

  /** Changes the row. It makes one only for a chat that this session has not known. */
  async updateRow(task: Task, change: (row: SessionEntry) => SessionEntry): Promise<SessionEntry> {
    const { storage, now } = this.runtime;
    const { handle, signal } = task;
    const { key } = handle;
    const isMet = ({ sessionId }: SessionEntry): boolean => (this.met?.sessionId ?? sessionId) === sessionId;
    let isOwn = true;
    const changeIfMet = (row: SessionEntry | undefined): SessionEntry | undefined => {
      isOwn = handle.isOwnRow?.(row) ?? true;
      if (!isOwn) return row;
      this.refuseIfErased(key);
      return row && isMet(row) ? { ...change(row), updatedAt: now() } : row;
    };
    let row = await storage.updateRow(key, changeIfMet, { signal });
    handle.conversation.lastSeenRow = row;
    if (!isOwn) throw WRONG_KEY;
    if (row && !isMet(row)) {
      handle.conversation.distrustCache();
      await this.check(await handle.current(signal));
      return this.updateRow(task, change);
    }
    // Work that began before a deletion, such as making a title, may open its session only afterwards.
    if (!row && (this.met || this.hasBeen("deleted", key) || (await recentEnding(this.runtime, key))))
      throw hasEnded(key);
    row ??= await handle.conversation.updateRow(change, { signal });
    this.met = { ...this.met, sessionId: row.sessionId };
    return row;
  }

  private refuseIfErased(key: string): void {
    if (this.isErased || this.hasBeen("erased", key)) throw hasEnded(key);
  }

  private hasBeen(how: "deleted" | "erased", key: string): boolean {
    return this.runtime.endings.since(this.endingsBefore, how, key);
  }
}

function hasEnded(key: string): ThreadkeepError {
  return new ThreadkeepError(
    "SESSION_LOST",
    `${key} has been deleted or erased, so nothing was stored. To start a new chat, send it a message.`,
  );
}
