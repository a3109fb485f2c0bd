import { resolveTarget } from "../../routing/resolve-target.js";
import { ownerFields, routeFields } from "../../routing/route-fields.js";
import { findStoredKey } from "../../routing/stored-key.js";
import type { KeyOptions, Target } from "../../routing/target.js";
import { ThreadkeepError } from "../../shared/error.js";
import * as z from "../../shared/schema.js";
import { validate } from "../../shared/validate.js";
import type { Storage } from "../../storage/storage.js";
import { accountBehind } from "../../store/row-account.js";
import type { SessionEntry } from "../../store/session-entry.js";
import { newHeader } from "../../transcript/entry.js";
import type { Message } from "../../transcript/message.js";
import { parseRecord } from "../../transcript/parse-line.js";
import { Job } from "../core/job.js";
import { stableId } from "../core/stable-id.js";
import type { ImportOptions, ImportReport, Transcript } from "../core/types.js";
import { timeIn } from "./times.js";
import { toMessages } from "./to-messages.js";

/** For a route or the main chat, pass the `dmScope`, `mainKey` and `identityLinks` that your configuration sets. */
export interface ImportMessagesOptions extends ImportOptions, Omit<KeyOptions, "agentId"> {
  /** The chat that they become. */
  target: Target;
  /** The model that wrote the answers, as `provider/name`. Signed reasoning is sent back only to its own model. */
  model?: string;
}

const optionsSchema = z.object({ model: z.string().min(1).optional() });

/** Imports one conversation in the form of OpenAI's Chat Completions or Responses, or of Anthropic's Messages. */
export async function importMessages(
  messages: readonly unknown[],
  to: Storage,
  options: ImportMessagesOptions,
): Promise<ImportReport> {
  const job = new Job(to, options);
  const { model } = validate(optionsSchema, options, "INVALID_ARGUMENT", "import options");
  if (!Array.isArray(messages))
    throw new ThreadkeepError("INVALID_ARGUMENT", "The first argument is an array of messages.");
  const address = resolveTarget(options.target, { ...options, agentId: job.agent });
  const converted = await toMessages(job, Array.from(messages), model);
  const key = await findStoredKey(address, (candidate) => job.storage.getRow(candidate));
  await job.bringIn([key], 1, async () => {
    const [sessionStartedAt, updatedAt] = [converted[0]?.timestamp, converted.at(-1)?.timestamp];
    if (sessionStartedAt === undefined || updatedAt === undefined)
      return void job.skip(key, "left-out", "There are no messages.");
    const routed = routeFields(address);
    const fields = { ...routed, ...ownerFields(key, routed) };
    const transcript = transcriptOf(key, fields, converted, sessionStartedAt);
    const times = { sessionStartedAt, updatedAt, lastInteractionAt: updatedAt };
    const row = { ...fields, sessionId: transcript.sessionId, ...times };
    return { key, row, transcript, isUndated: messages.every((message) => timeIn(message) === undefined) };
  });
  return job.report;
}

/** An entry's id stands for all that was said up to it. Times are no part of that, since a run may have made them up. */
function transcriptOf(
  key: string,
  row: Partial<SessionEntry>,
  messages: readonly Message[],
  startedAt: number,
): Transcript {
  const sessionId = stableId(key);
  return {
    sessionId,
    identityOf: (line) => parseRecord(line)?.id,
    *lines(): Generator<string> {
      const header = newHeader(sessionId, new Date(startedAt).toISOString(), "", key, accountBehind(key, row));
      yield JSON.stringify({ ...header, threadkeep: { ...header.threadkeep, owner: row.owner } });
      let parentId: string | null = null;
      for (const message of messages) {
        const id = stableId(JSON.stringify([parentId, message.role, "content" in message && message.content]));
        const timestamp = new Date(message.timestamp ?? startedAt).toISOString();
        yield JSON.stringify({ type: "message", id, parentId, timestamp, message });
        parentId = id;
      }
    },
  };
}
