// Small charts of a plugin's history.

import { el, svg } from "./dom.js";
import { bytes, count, duration } from "./format.js";

const [WIDTH, HEIGHT] = [300, 60];
const SHORTEST_SPAN_MS = 60_000;

/** @typedef {{at: number, value: number}} Point */

/** The mean time of the calls between two samples, in ms; NaN if there were none. @param {Sample} to @param {Sample} [from] */
export function latency(to, from) {
  const calls = to.calls - (from?.calls ?? 0);
  return calls > 0 ? (1000 * (to.callSeconds - (from?.callSeconds ?? 0))) / calls : Number.NaN;
}

/** @type {(samples: Sample[], measure: (to: Sample, from: Sample) => number) => Point[]} */
function series(samples, measure) {
  return samples.slice(1).map((to, place) => ({ at: to.at, value: measure(to, samples[place]) }));
}

/** @param {Sample[]} samples */
const callRate = (samples) =>
  series(samples, (to, from) => (60_000 * Math.max(0, to.calls - from.calls)) / (to.at - from.at));

/** @param {Point[]} points */
const peak = (points) => Math.max(0, ...points.map((point) => point.value || 0));

/** @param {Point[]} points */
const span = (points) =>
  Math.max(SHORTEST_SPAN_MS, (points.at(-1)?.at ?? 0) - (points[0]?.at ?? 0));

/** Now is at the right edge. A point that is NaN is left out. @param {Point[]} all @param {string} label */
function plot(all, label) {
  const [now, width, top] = [all.at(-1)?.at ?? 0, span(all), peak(all) * 1.15 || 1];
  const points = all.filter((point) => !Number.isNaN(point.value));
  const x = (/** @type {Point} */ { at }) => (WIDTH * (1 - (now - at) / width)).toFixed(1);
  const y = (/** @type {Point} */ { value }) => ((HEIGHT - 1) * (1 - value / top)).toFixed(1);
  const line = points.map((point) => `${x(point)},${y(point)}`).join(" ");
  const viewBox = `0 0 ${WIDTH} ${HEIGHT}`;
  return svg(
    "svg",
    { class: "plot", viewBox, preserveAspectRatio: "none", role: "img", "aria-label": label },
    points.length > 0 && [
      svg("polygon", {
        points: `${x(points[0])},${HEIGHT} ${line} ${x(points[points.length - 1])},${HEIGHT}`,
      }),
      // The repeated point makes a dot of a line that has only one.
      svg("polyline", { points: `${x(points[0])},${y(points[0])} ${line}` }),
    ],
  );
}

/** @param {Sample[]} samples */
export const sparkline = (samples) => plot(callRate(samples), "Calls over the last minute");

/** @type {(title: string, figure: string, note: string, points: Point[], write: (value: number) => string) => Element} */
function chart(title, figure, note, points, write) {
  const highest = `peak ${write(peak(points))}`;
  return el(
    "figure",
    { class: "card" },
    el("figcaption", {}, el("h2", {}, title), el("strong", {}, figure), el("small", {}, note)),
    plot(points, `${title} over time, ${highest}`),
    el(
      "div",
      { class: "axis" },
      el("small", {}, `last ${count(span(points) / 60_000)} min`),
      el("small", {}, highest),
    ),
  );
}

/** @param {PluginSummary} plugin @param {Sample[]} samples */
export function charts({ memoryBytes }, samples) {
  const last = samples.at(-1);
  const memory = series(samples, (sample) => sample.memoryBytes);
  const failed = last?.failures ? `${count(last.failures)} failed` : "";
  const perMinute = (/** @type {number} */ rate) => `${count(rate)} a minute`;
  const mean = last?.calls ? duration(latency(last)) : "–";
  return el(
    "div",
    { class: "charts" },
    chart("Memory", memoryBytes ? bytes(memoryBytes) : "–", "", memory, bytes),
    chart("Calls", count(last?.calls ?? 0), failed, callRate(samples), perMinute),
    chart("Latency", mean, last?.calls ? "mean" : "", series(samples, latency), duration),
  );
}
