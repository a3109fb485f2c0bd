const formats = new Map<string, Intl.DateTimeFormat>();

/** What a wall clock shows at `time`, in an IANA zone or the host's, as the `Date` that shows the same in UTC. */
export function wallClock(time: number, timeZone: string | undefined): Date {
  if (timeZone === undefined) return new Date(time - new Date(time).getTimezoneOffset() * 60_000);
  const fields = { year: "numeric", month: "numeric", day: "numeric", hour: "numeric", minute: "numeric" } as const;
  const format = formats.get(timeZone) ?? new Intl.DateTimeFormat("en", { ...fields, hourCycle: "h23", timeZone });
  formats.set(timeZone, format);
  const parts = format.formatToParts(time);
  const part = (name: keyof typeof fields): number => Number(parts.find(({ type }) => type === name)?.value);
  return new Date(Date.UTC(part("year"), part("month") - 1, part("day"), part("hour"), part("minute")));
}
