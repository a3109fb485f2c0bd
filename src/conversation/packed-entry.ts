import { editOf, trustEdit } from "../context/edit.js";
import { isObject } from "../shared/json.js";
import type { Entry, MediaRecord } from "../transcript/entry.js";
import { markOmission, omissionOf } from "../transcript/omission.js";

/** An entry as a resume point holds it, so that it is quick to read back. Each note is 0 where it does not apply. */
export type PackedEntry = [
  entry: Entry,
  /** Its parent is the entry before it, whose id is not repeated. */
  isChained: 0 | 1,
  /** It holds an edit that has been checked. */
  isEdit: 0 | 1,
  omitted: 0 | [chars: number, textChars: number],
  /** Those of its request, as JSON. Objects with ids for keys are slow to parse, and only media in view needs them. */
  estimates: 0 | string,
];

export function pack(entry: Entry, previous: Entry | undefined): PackedEntry {
  const isChained = previous !== undefined && entry.parentId === previous.id;
  const packed = isChained ? { ...entry, parentId: null } : { ...entry };
  const request = entry.threadkeep?.request;
  const estimates = isObject(request?.media?.estimates) ? JSON.stringify(request.media.estimates) : 0;
  if (estimates && request?.media)
    packed.threadkeep = { ...entry.threadkeep, request: { ...request, media: withoutEstimates(request.media) } };
  const omission = omissionOf(entry);
  return [
    packed,
    isChained ? 1 : 0,
    editOf(entry) ? 1 : 0,
    omission ? [omission.chars, omission.textChars] : 0,
    estimates,
  ];
}

/** Completes the entry in place. `log` holds what it lacks. */
export function unpack(packed: PackedEntry, previous: Entry | undefined, log: string): Entry {
  const [entry, isChained, isEdit, omitted, estimates] = packed;
  if (isChained) entry.parentId = previous?.id;
  if (isEdit && entry.type === "custom") trustEdit(entry);
  if (omitted) markOmission(entry, { log, chars: omitted[0], textChars: omitted[1] });
  if (estimates) {
    const media = entry.threadkeep?.request?.media;
    Object.defineProperty(media, HELD, { value: estimates, writable: true });
    Object.defineProperty(media, "estimates", PARSED_WHEN_READ);
  }
  return entry;
}

const withoutEstimates = ({ estimates: _, ...rest }: MediaRecord): MediaRecord => rest as MediaRecord;

const HELD = Symbol("estimates");
const PARSED_WHEN_READ: PropertyDescriptor = {
  enumerable: true,
  get(this: { [HELD]: unknown }): unknown {
    if (typeof this[HELD] === "string") this[HELD] = JSON.parse(this[HELD]);
    return this[HELD];
  },
};
