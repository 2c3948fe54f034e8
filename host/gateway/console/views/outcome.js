// What came of a tried call.

import { el } from "../dom.js";
import { duration } from "../format.js";
import { card } from "../parts.js";

const PICTURE = /^image\/(png|jpeg|gif|webp)$/;

/** @param {string} tool @param {Tried} tried */
export function outcome(tool, { result, durationMs, steps }) {
  const { content, structuredContent, isError } = result;
  const verdict = `${isError ? "Failed" : "Succeeded"} in ${duration(durationMs)}`;
  return [
    card(
      "Result",
      el("p", { class: isError ? "bad" : "good" }, verdict),
      content.length > 0 ? content.map(block) : json(structuredContent ?? null),
    ),
    card(
      "Hooks",
      steps.length > 0
        ? el("ol", { class: "trace" }, steps.map(step))
        : el("p", { class: "muted" }, `No hook ran for ${tool}.`),
    ),
  ];
}

/** @param {unknown} value */
const json = (value) => el("pre", {}, JSON.stringify(value, null, 2));

/** @param {Tried["result"]["content"][number]} block */
function block(block) {
  if (block.type === "text") return el("pre", {}, block.text);
  if (block.type !== "image" || !PICTURE.test(block.mimeType ?? "")) return json(block);
  return el("img", { src: `data:${block.mimeType};base64,${block.data}`, alt: "The tool's image" });
}

/** @param {Step} step */
function step({ event, plugin, observer, durationMs, result, error }) {
  const hasAnswered = Object.keys(result).length > 0;
  const effect = error ? "failed" : observer ? "observed" : hasAnswered ? "answered" : "passed";
  return el(
    "li",
    {},
    el("code", {}, event),
    el("strong", {}, plugin),
    el("small", {}, `${effect} in ${duration(durationMs)}`),
    error ? el("pre", { class: "bad" }, error) : hasAnswered && json(result),
  );
}
