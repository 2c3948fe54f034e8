import { DAY, weekday } from "./calendar.js";

/** How far a zone's clocks are ahead of UTC at an instant. */
function offsetAt(instant: number, timeZone: string): { text: string; ms: number } {
  let format: Intl.DateTimeFormat;
  try {
    format = new Intl.DateTimeFormat("en", { timeZone, timeZoneName: "longOffset" });
  } catch {
    throw new Error(`"${timeZone}" is not a time zone; use an IANA name such as Europe/Paris`);
  }
  const text = format.format(instant).split("GMT")[1] || "+00:00";
  const [hours, minutes, seconds = 0] = text.slice(1).split(":").map(Number);
  const ms = ((hours * 60 + minutes) * 60 + seconds) * 1000;
  return { text, ms: text.startsWith("+") ? ms : -ms };
}

/** When a zone's clocks show a reading: never if they skip it, and twice if they go back over it. */
export function instantsOf(reading: Date, zone: string): number[] {
  const shown = reading.getTime();
  const offsets = new Set([shown - DAY, shown + DAY].map((near) => offsetAt(near, zone).ms));
  return [...offsets]
    .map((offset) => shown - offset)
    .filter((instant) => instant + offsetAt(instant, zone).ms === shown);
}

export function describe(instant: number, zone: string) {
  const offset = offsetAt(instant, zone);
  const reading = new Date(instant + offset.ms);
  return {
    zone,
    time: reading.toISOString().slice(0, 19) + offset.text,
    weekday: weekday(reading),
  };
}
