const assert = require("node:assert/strict");
const path = require("node:path");
const { test } = require("node:test");
const { startFolder } = require("./host.cjs");

test("the example plugin knows its clocks and calendars", async (t) => {
  const clock = await startFolder(
    t,
    path.join(__dirname, "../../examples/typescript"),
    "src/index.ts",
  );
  const fromNewYork = (time, to) =>
    clock.call("convert_time", { time, from: "America/New_York", to });

  assert.deepEqual(await fromNewYork("2026-07-01 20:00", "Asia/Kathmandu"), {
    zone: "Asia/Kathmandu",
    time: "2026-07-02T05:45:00+05:45",
    weekday: "Thursday",
  });
  const repeated = await fromNewYork("2026-11-01 01:30", "UTC");
  assert.equal(repeated.time, "2026-11-01T05:30:00+00:00");
  assert.match(repeated.note, /twice.*T06:30/);
  await assert.rejects(fromNewYork("2026-03-08 02:30", "UTC"), /the clocks skip it/);
  await assert.rejects(fromNewYork("2026-02-30", "UTC"), /not on the calendar/);
  await assert.rejects(clock.call("current_time", { zone: "Mars" }), /IANA name/);

  assert.deepEqual(await clock.call("add_to_date", { date: "2024-01-31", months: 1 }), {
    date: "2024-02-29",
    weekday: "Thursday",
  });
  assert.deepEqual(await clock.call("days_between", { start: "2026-01-02", end: "2026-01-13" }), {
    days: 11,
    weekdays: 7,
  });
});
