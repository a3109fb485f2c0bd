import { wallClock } from "../shared/local-time.js";
import { headOf } from "../shared/text.js";
import { type ModelMessage, textOf } from "../transcript/message.js";

const WEEKDAYS = ["Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat"];
const DAY_LENGTH = "Mon 2031-05-05".length;
const QUOTED_LENGTH = 60;
/** A `Date` holds later times, but not with a year of four digits. */
const LATEST = Date.UTC(9999, 0);

/** When a message was written, as `Tue 2031-05-06 09:00`, or "" if it does not say. */
export function timeOf({ timestamp }: ModelMessage, timeZone: string | undefined): string {
  if (typeof timestamp !== "number" || !(timestamp > 0 && timestamp < LATEST)) return "";
  const time = wallClock(timestamp, timeZone);
  return `${WEEKDAYS[time.getUTCDay()]} ${time.toISOString().slice(0, 16).replace("T", " ")}`;
}

/** The day on which a message was written, as `Tue 2031-05-06`, or "". */
export function dayOf(message: ModelMessage, timeZone: string | undefined): string {
  return timeOf(message, timeZone).slice(0, DAY_LENGTH);
}

/** For a model that reads the messages with no dates on them: a line for each day, with the words that began it. */
export function calendarOf(messages: readonly ModelMessage[], timeZone: string | undefined): string[] {
  const days = new Map<string, string>();
  for (const message of messages) {
    const time = message.role === "user" ? timeOf(message, timeZone) : "";
    const day = time.slice(0, DAY_LENGTH);
    if (day && !days.has(day)) days.set(day, `${time} ${JSON.stringify(headOf(textOf(message), QUOTED_LENGTH))}`);
  }
  return [...days.values()];
}
