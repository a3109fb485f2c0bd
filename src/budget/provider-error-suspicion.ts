import { BILLING, OTHER_FIELD, OUTAGE, RATE } from "./provider-error-concepts.js";
import { type ErrorReading, readError } from "./provider-error-reading.js";

/** A refusal that something in the conversation may have caused, and what it says about where. */
export interface Suspicion {
  /** Positions in the request as it went over the wire: a message's index, then those of its nested blocks. */
  places: number[][];
  /** The provider listed the places in a field, as opposed to mentioning them. */
  isListed: boolean;
  /** It speaks of a place in the history, or of a kind of content. */
  namesContent: boolean;
  /** Its words unchanged, which may quote a URL or a file's name. */
  wording: string;
}

/** The request itself is at fault, whatever the words. */
const REJECTED = [400, 415, 422, 451];
/** Mostly the key, the model or the server. But a lost file, moderation and a local chat template also give these. */
const AMBIGUOUS = [403, 404, 410, 500];
const REJECTION_CODE = /invalid (?:request|argument|prompt)|bad request|validation exception/;
const PROGRAM_ERROR = /^(?:type|reference|range|syntax) error$/;

const CONTENT =
  /\b(?:image|pdf|audio|video|media|document|attachment)s?\b|\bvision\b|multimodal|download|\bthe file\b|\bfile (?:id|\S+ (?:not|has|is))|\bitem\b|(?:thought|thinking|reasoning|compaction) signature|encrypted content|content (?:filter|policy|management)|moderation|flagged|template|jinja|roles must|tool call arg/;
/** With these statuses, any mention of a file may be of an upload that has expired or was deleted. */
const OUT_OF_REACH = [403, 404, 410];
const UPLOAD = /\b(?:file|upload)(?:s|ed)?\b/;
const ACCOUNT =
  /api.?key|authenticat|unauthori[sz]ed|credential|(?:access|security|bearer) token|expired token|access denied|organi[sz]ation (?:\S+ ){0,3}(?:disabled|on hold|verified)|\b(?:location|region|country)\b[^.]{0,40}not supported|\bcmek\b/;
const UNKNOWN_MODEL =
  /(?:unknown|invalid|no such|unsupported|not a valid) model|\bmodel:? (?:\S+ ){0,2}(?:not found|not exist|does not exist|is invalid|(?:has been|is) (?:deprecated|decommissioned))|deployment not found/;
const PARAMETER =
  /\bmax(?:imum)? (?:\w+ )?tokens|budget tokens|temperature|\btop [pk]\b|tool choice|response format|reasoning.effort|\btools(?:\.|\[)\d|(?:unknown|unsupported|unrecognized) (?:request )?(?:parameter|argument)|schema for/;

const PLACE = /\b(?:messages|input|contents)[.[](\d{1,6})\]?((?:\.(?:content|parts|output)[.[]\d{1,6}\]?){0,2})/g;
const HISTORY_FIELD = /^(?:messages|input|contents|prompt|url)/;

/** Words only ever rule a refusal out, or let in a status that is mostly about something else. Never throws. */
export function suspicionIn(error: unknown): Suspicion | undefined {
  const reading = readError(error);
  const { paths, params, originals } = reading;
  const wording = originals.join("\n");
  const isListed = paths.some((path) => HISTORY_FIELD.test(path));
  const named = (isListed ? paths : [...params, wording]).flatMap((text) => [...text.matchAll(PLACE)]);
  const places = named.map(([, message, blocks]) => [message, ...(blocks?.match(/\d+/g) ?? [])].map(Number));
  if (!isListed && !mayBeContent(reading, places.length > 0)) return undefined;
  const namesContent = isListed || places.length > 0 || reading.texts.some((text) => CONTENT.test(text));
  return { places, isListed, namesContent, wording };
}

function mayBeContent({ statuses, codes, texts, params, isPage }: ErrorReading, namesPlace: boolean): boolean {
  const says = (pattern: RegExp): boolean => [...codes, ...texts].some((text) => pattern.test(text));
  if ([RATE, BILLING, ACCOUNT, UNKNOWN_MODEL].some(says)) return false;
  if (!namesPlace && says(OTHER_FIELD)) return false;
  // Such a page is a proxy's, unless the provider quotes what it got for a URL.
  if (isPage && !statuses.some((status) => REJECTED.includes(status))) return false;
  const namesUpload = statuses.some((status) => OUT_OF_REACH.includes(status)) && says(UPLOAD);
  const namesContent = namesPlace || namesUpload || says(CONTENT);
  if (!namesPlace && (says(PARAMETER) || (!namesContent && params.some((name) => !HISTORY_FIELD.test(name)))))
    return false;
  const [status] = statuses;
  // A download that failed quotes the other server's status, or its timeout.
  if (status !== undefined && REJECTED.includes(status))
    return namesContent || (statuses.every((inner) => REJECTED.includes(inner)) && !says(OUTAGE));
  // llama.cpp gives every failure the type `server_error`, so only the texts can tell an outage.
  if (texts.some((text) => OUTAGE.test(text) && !/^(?:500 )?internal server error$/.test(text))) return false;
  // A mistake in the host's own code may well mention an image.
  if (status === undefined) return says(REJECTION_CODE) || (namesContent && !says(PROGRAM_ERROR));
  return namesContent && statuses.every((inner) => AMBIGUOUS.includes(inner) || REJECTED.includes(inner));
}
