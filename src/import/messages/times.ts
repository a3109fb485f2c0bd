import { ThreadkeepError } from "../../shared/error.js";
import type { JsonObject } from "../../shared/json.js";

export const TIME_FIELDS = ["timestamp", "created_at", "createdAt", "created", "create_time"];
/** As seconds this is in the year 5138, and as milliseconds in 1973. */
const SECONDS_BELOW = 1e11;
const MILLISECONDS_BELOW = 1e14;
const NUMBER = /^\d{1,20}(\.\d{1,9})?$/;
/** ISO 8601, also as databases print it. Without a zone it would mean another moment on each machine. */
const WITH_ZONE = /^(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d(?::\d\d(?:\.\d{1,9})?)?) ?(?:Z|UTC|([+-]\d\d):?(\d\d)?)$/i;

/** When a message was written, in epoch milliseconds, if it says. */
export function timeIn(message: JsonObject): number | undefined {
  const field = TIME_FIELDS.find((name) => (message[name] ?? "") !== "");
  if (field === undefined) return undefined;
  const time = parseTime(message[field]);
  if (time >= 0 && time < MILLISECONDS_BELOW) return Math.round(time);
  throw new ThreadkeepError(
    "INVALID_MESSAGE",
    `Its ${field} is ${JSON.stringify(String(message[field]).slice(0, 40))}. ` +
      "Give epoch seconds or milliseconds, or a time with its zone, such as 2026-01-31T09:30:00Z.",
  );
}

function parseTime(value: unknown): number {
  if (value instanceof Date) return value.getTime();
  if (typeof value === "number") return value < SECONDS_BELOW ? value * 1000 : value;
  if (typeof value !== "string") return Number.NaN;
  if (NUMBER.test(value.trim())) return parseTime(Number(value));
  const [, day, time, hours = "+00", minutes = "00"] = WITH_ZONE.exec(value.trim()) ?? [];
  return day ? Date.parse(`${day}T${time}${hours}:${minutes}`) : Number.NaN;
}
