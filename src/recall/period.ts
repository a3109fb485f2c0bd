/** In epoch minutes. */
export interface Period {
  from: number;
  to: number;
}

const DAY = 86_400_000;
const DAYS_IN: Record<string, number> = { day: 1, week: 7, month: 30, year: 365 };
const MONTHS = "january february march april may june july august september october november december".split(" ");
const COUNTS = "a one two three four five six seven eight nine ten".split(" ");
const WEEKDAYS = "sunday monday tuesday wednesday thursday friday saturday".split(" ");
const MONTH = MONTHS.map((name) => `${name}|${name.slice(0, 3)}`).join("|");
const ORDINAL = "(\\d\\d?)(?:st|nd|rd|th)?\\b";
const WRITTEN = new RegExp(
  `\\b(?:(in|during|last) |${ORDINAL} (?:of )?)?(${MONTH})\\b(?: ${ORDINAL})?(?:,? ?(\\d{4}))?`,
  "g",
);
const NUMERIC = /\b(\d{4})[-/年](\d\d?)(?:[-/月](\d\d?)|月|\b)/;
const AGO = new RegExp(`\\b(\\d{1,3}|${COUNTS.join("|")}) (day|week|month|year)s? ago`);
const LAST = new RegExp(`\\b(?:last|past) (week|month|${WEEKDAYS.join("|")})`);

/** Nobody's time zone is known here, so each end is widened by half a day. */
const between = (from: number, to: number): Period => ({
  from: (from - DAY / 2) / 60_000,
  to: (to + DAY / 2) / 60_000,
});

/** The time that a question names, if it names one. */
export function periodOf(question: string, now: number): Period | undefined {
  const text = question.toLowerCase();
  const numeric = NUMERIC.exec(text);
  if (numeric && Number(numeric[2]) <= 12) return dated(Number(numeric[1]), Number(numeric[2]) - 1, numeric[3]);
  for (const [, preposition, before, name = "", after, year] of text.matchAll(WRITTEN)) {
    const day = before ?? after;
    if (!preposition && !day && !year) continue;
    const month = MONTHS.findIndex((whole) => whole.startsWith(name));
    const thisYear = new Date(now).getUTCFullYear();
    return dated(
      year ? Number(year) : thisYear - Number(Date.UTC(thisYear, month, Number(day ?? 1)) > now + DAY),
      month,
      day,
    );
  }
  return relative(text, now);
}

function dated(year: number, month: number, day: string | undefined): Period {
  if (day === undefined) return between(Date.UTC(year, month), Date.UTC(year, month + 1));
  return between(Date.UTC(year, month, Number(day)), Date.UTC(year, month, Number(day) + 1));
}

function relative(text: string, now: number): Period | undefined {
  const daysAgo = (most: number, least: number): Period => between(now - most * DAY, now - least * DAY);
  if (/yesterday|last night|昨天|昨日|เมื่อวาน/.test(text)) return daysAgo(1.25, 0.75);
  const [, count, unit = ""] = AGO.exec(text) ?? [];
  if (count) {
    const times = Number(count) || Math.max(1, COUNTS.indexOf(count));
    return daysAgo((times + 0.5) * (DAYS_IN[unit] ?? 1), (times - 0.5) * (DAYS_IN[unit] ?? 1));
  }
  const last = LAST.exec(text)?.[1];
  if (!last) return undefined;
  if (!WEEKDAYS.includes(last)) return daysAgo(2 * (DAYS_IN[last] ?? 1), 1);
  const days = ((new Date(now).getUTCDay() - WEEKDAYS.indexOf(last) + 6) % 7) + 1;
  return daysAgo(days + 0.5, days - 0.5);
}
