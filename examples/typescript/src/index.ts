import { definePluginEntry } from "openclaw/plugin-sdk/core";
import { daysBetween, parseReading, shift, weekday } from "./calendar.js";
import { describe, instantsOf } from "./zones.js";

const zone = { type: "string", description: "An IANA time zone, such as Asia/Tokyo" } as const;
const date = { type: "string", description: "YYYY-MM-DD" } as const;
const count = { type: "integer", description: "Negative goes back" } as const;
const annotations = { readOnlyHint: true, openWorldHint: false };

export default definePluginEntry({
  name: "Clock",

  register(api) {
    api.registerTool({
      name: "current_time",
      description: "The date, time and weekday right now in a time zone.",
      annotations,
      inputSchema: { type: "object", properties: { zone }, required: ["zone"] },
      execute: (params) => describe(Date.now(), params.zone),
    });

    api.registerTool({
      name: "convert_time",
      description: "Convert a local time from one time zone to another, with daylight saving.",
      annotations,
      inputSchema: {
        type: "object",
        properties: {
          time: { type: "string", description: "YYYY-MM-DD HH:MM on a 24-hour clock" },
          from: zone,
          to: zone,
        },
        required: ["time", "from", "to"],
      },
      execute({ time, from, to }) {
        const instants = instantsOf(parseReading(time), from);
        const [first, second] = instants.map((instant) => describe(instant, to));
        if (!first) throw new Error(`${time} does not occur in ${from}: the clocks skip it`);
        if (!second) return first;
        return { ...first, note: `${time} occurs twice in ${from}; the second is ${second.time}` };
      },
    });

    api.registerTool({
      name: "add_to_date",
      description: "Add years, months and days to a date, and give the result's weekday.",
      annotations,
      inputSchema: {
        type: "object",
        properties: { date, years: count, months: count, days: count },
        required: ["date"],
        additionalProperties: false,
      },
      execute({ date, years = 0, months = 0, days = 0 }) {
        const result = shift(parseReading(date), years * 12 + months, days);
        return { date: result.toISOString().slice(0, 10), weekday: weekday(result) };
      },
    });

    api.registerTool({
      name: "days_between",
      description:
        "Count the days, and the weekdays, from a start date up to but not including an end date.",
      annotations,
      inputSchema: {
        type: "object",
        properties: { start: date, end: date },
        required: ["start", "end"],
      },
      execute: ({ start, end }) => daysBetween(parseReading(start), parseReading(end)),
    });
  },
});
