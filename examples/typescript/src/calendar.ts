// Dates and clock readings with no zone, held as if they were in UTC, where every day is as long.

export const DAY = 86_400_000;

const READING = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d)(:\d\d)?)?$/;

/** Reads `2026-03-08` or `2026-03-08 14:30`, with optional seconds. */
export function parseReading(text: string): Date {
  const [, date, time = "00:00", seconds = ":00"] = READING.exec(text.trim()) ?? [];
  if (!date) throw new Error(`"${text}" is not in the form YYYY-MM-DD or YYYY-MM-DD HH:MM`);
  const iso = `${date}T${time}${seconds}.000Z`;
  const reading = new Date(iso);
  // Date rolls 30 February over into March.
  if (reading.toJSON() !== iso) throw new Error(`"${text}" is not on the calendar`);
  return reading;
}

export function weekday(reading: Date): string {
  return reading.toLocaleDateString("en", { weekday: "long", timeZone: "UTC" });
}

/** A day that the new month lacks becomes its last: a month after 31 January is in February. */
export function shift(reading: Date, months: number, days: number): Date {
  const shifted = new Date(reading);
  shifted.setUTCMonth(reading.getUTCMonth() + months + 1, 0);
  shifted.setUTCDate(Math.min(reading.getUTCDate(), shifted.getUTCDate()) + days);
  const year = shifted.getUTCFullYear();
  if (!(year >= 1 && year <= 9999)) throw new Error("the result is outside the years 1 to 9999");
  return shifted;
}

/** Counts from `start` up to but not including `end`; negative when `end` comes first. */
export function daysBetween(start: Date, end: Date): { days: number; weekdays: number } {
  const [from, to] = [dayNumber(start), dayNumber(end)];
  return { days: to - from, weekdays: weekdaysBefore(to) - weekdaysBefore(from) };
}

/** Day 0 is Monday 29 December 1969. */
function dayNumber(reading: Date): number {
  return Math.floor(reading.getTime() / DAY) + 3;
}

function weekdaysBefore(day: number): number {
  const weeks = Math.floor(day / 7);
  return weeks * 5 + Math.min(day - weeks * 7, 5);
}
