// Finds what a handler changed in place, and makes it part of its result.

/** @import { Json } from "../../types/index.js" */
/** @typedef {(result: Record<string, Json>) => void} Collect */

/** The field of each event that a handler may rewrite. */
const REWRITABLE = new Map([
  ["before_tool_call", "params"],
  ["tool_result_persist", "message"],
  ["agent_bootstrap", "bootstrapFiles"],
  ["message_sending", "content"],
  ["reply_payload_sending", "payload"],
  ["before_message_write", "message"],
]);

/**
 * Call it before the handler runs, and what it returns afterwards.
 * @param {string} name
 * @param {Json} event
 * @returns {Collect | undefined}
 */
function watchEdits(name, event) {
  const field = REWRITABLE.get(name);
  if (!field) return undefined;
  if (field === "content") return watchText(event);
  const before = JSON.stringify(event[field]);
  if (field === "params") return (result) => collectParams(before, event.params, result);
  return (result) => {
    if (JSON.stringify(event[field]) !== before) result[field] ??= event[field];
  };
}

/** The text goes by three names. @param {Json} event @returns {Collect} */
function watchText(event) {
  const before = event.content;
  const nested = event.message?.text;
  return (result) => {
    const texts = [result.content, result.text, event.content, event.text];
    if (event.message?.text !== nested) texts.push(event.message?.text);
    const changed = texts.find((text) => text != null && text !== before);
    if (changed !== undefined) result.content = changed;
  };
}

/**
 * Only what differs is sent: the rest may be large, or hold integers that JavaScript has rounded.
 * @param {string} before
 * @param {Json} edited
 * @param {Record<string, Json>} result
 */
function collectParams(before, edited, result) {
  if (result.params == null && JSON.stringify(edited) === before) return;
  const old = new Map(Object.entries(JSON.parse(before)));
  const now = new Map(Object.entries({ ...edited, ...result.params }));
  const changes = [...new Set([...old.keys(), ...now.keys()])]
    .filter((key) => JSON.stringify(now.get(key)) !== JSON.stringify(old.get(key)))
    .map((key) => [key, now.get(key) ?? null]);
  if (changes.length > 0) result.params = Object.fromEntries(changes);
  else delete result.params;
}

module.exports = { watchEdits };
