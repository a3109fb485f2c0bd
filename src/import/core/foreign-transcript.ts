import { messageOf, ThreadkeepError } from "../../shared/error.js";
import { isObject, type JsonObject } from "../../shared/json.js";
import { pacer } from "../../shared/pacer.js";
import { type Header, TRANSCRIPT_VERSION } from "../../transcript/entry.js";
import { asEntry, asHeader, parseRecord } from "../../transcript/parse-line.js";
import type { Job } from "./job.js";
import type { Transcript } from "./types.js";

// pi and OpenClaw write the same entries as Threadkeep, so their transcripts come over line for line.

export type Lines = () => AsyncIterable<string> | Iterable<string>;

export interface Survey {
  header: Header | undefined;
  entries: number;
  /** Of the newest entry, in epoch milliseconds, or 0. */
  lastAt: number;
  /** The name that the user gave the session. */
  name: string | undefined;
}

/** Version 4 changes how OpenClaw quotes text in its prompts, and not what it stores. */
const VERSIONS = [1, 2, 3, 4];
const DAMAGED_NAMED = 10;

export const timeOf = (value: unknown): number => (typeof value === "string" && Date.parse(value)) || 0;

/** Reads all of a transcript before any of it is written, and reports the lines that will be passed over. */
export async function surveyOf(job: Job, subject: string, source: Lines): Promise<Survey> {
  const survey: Survey = { header: undefined, entries: 0, lastAt: 0, name: undefined };
  const named: number[] = [];
  const pace = pacer(job.signal);
  let [at, damaged] = [0, 0];
  try {
    for await (const text of source()) {
      await pace();
      const record = parseRecord(text);
      at++;
      if (record && asEntry(record, at)) {
        survey.entries++;
        survey.lastAt = Math.max(survey.lastAt, timeOf(record.timestamp));
        if (record.type === "session_info") survey.name = typeof record.name === "string" ? record.name : undefined;
      } else if (record?.type === "session") survey.header ??= asHeader(record);
      else if (damaged++ < DAMAGED_NAMED) named.push(at);
    }
  } catch (cause) {
    throw new ThreadkeepError("TRANSCRIPT_VERSION", `It cannot be read. ${messageOf(cause)}`, { cause });
  }
  const version = survey.header?.version ?? 1;
  if (!VERSIONS.includes(version))
    throw new ThreadkeepError("TRANSCRIPT_VERSION", `Its version is ${JSON.stringify(version)}, and 1 to 4 are known.`);
  if (damaged > 0 && (survey.header || survey.entries > 0)) {
    const more = damaged > named.length ? ` and ${damaged - named.length} more` : "";
    job.skip(subject, "invalid", `Of its ${at} records, these are damaged: ${named.join(", ")}${more}.`);
  }
  return survey;
}

/** `parentSession` is dropped: it is a path in the source, and a fork holds its own copy of the past. */
export function transcriptOf(
  key: string,
  sessionId: string,
  { header, lastAt }: Pick<Survey, "header" | "lastAt">,
  source: Lines,
): Transcript {
  const given = header ?? { type: "session", version: TRANSCRIPT_VERSION, timestamp: new Date(lastAt), cwd: "" };
  const version = given.version === 4 ? TRANSCRIPT_VERSION : given.version;
  const own = { ...given, version, id: sessionId, parentSession: undefined, branchedFrom: undefined };
  return {
    sessionId,
    async *lines(): AsyncGenerator<string> {
      yield JSON.stringify({ ...own, threadkeep: { key, imported: true } });
      for await (const text of source()) {
        const record = parseRecord(text);
        if (record && asEntry(record, 0)) yield JSON.stringify(keptFromTheModel(record));
      }
    },
  };
}

/** OpenClaw can hide a message of any role from the model. Here only a shell command can say so itself. */
function keptFromTheModel(record: JsonObject): JsonObject {
  const { message, ...rest } = record;
  const isHidden = isObject(message) && message.excludeFromContext === true && message.role !== "bashExecution";
  return isHidden ? { ...rest, type: "custom", customType: "excluded-message", data: message } : record;
}
