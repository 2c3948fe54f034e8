// Each entry's config: the file's, with its variables filled in and the operator's on top.

/** @import { Json } from "../../types/index.js" */

const VARIABLE = /\$\$\{|\$\{([A-Za-z_]\w*)\}/g;

/** @param {Json} value */
const isMapping = (value) => value?.constructor === Object && !("__jsExpr" in value);

/** @param {Json} value @param {Set<string>} unset Gains the variables with no value. @returns {Json} */
function expand(value, unset) {
  if (Array.isArray(value)) return value.map((item) => expand(item, unset));
  if (isMapping(value)) {
    return Object.fromEntries(Object.entries(value).map(([key, it]) => [key, expand(it, unset)]));
  }
  if (typeof value !== "string") return value;
  return value.replace(VARIABLE, (_, name) => {
    if (name === undefined) return "${";
    if (process.env[name] === undefined) unset.add(name);
    return process.env[name] ?? "";
  });
}

/** What `above` sets is taken as it is. @type {(below: Json, above: Json, fill: (value: Json) => Json) => Json} */
function overlay(below, above, fill) {
  if (above === undefined) return fill(below);
  if (!isMapping(below) || !isMapping(above)) return above;
  const keys = Object.keys({ ...below, ...above });
  return Object.fromEntries(keys.map((key) => [key, overlay(below[key], above[key], fill)]));
}

/**
 * @param {Json} entry
 * @param {Json} settings The plugin's config in the host: a key for each entry to change.
 * @returns {Json[]} The entries, for Cordis's loader.
 */
function withSettings({ entries, expandsVariables }, settings) {
  /** @type {string[]} */
  const ids = [];
  /** @type {Set<string>} */
  const unset = new Set();
  /** @param {Json} value */
  const fill = (value) => (expandsVariables ? expand(value, unset) : value);
  /** @param {Json} entry @returns {Json} */
  const settle = (entry) => {
    if (entry.group) return { ...entry, config: entry.config.map(settle) };
    ids.push(entry.id);
    const own = Object.hasOwn(settings, entry.id) ? settings[entry.id] : undefined;
    return { ...entry, config: overlay(entry.config, own, fill) };
  };
  const settled = entries.map(settle);
  const stray = Object.keys(settings).find((key) => !ids.includes(key));
  if (stray) {
    throw new Error(
      `the config's key "${stray}" is none of cordis.yml's entries: ${ids.join(", ")}`,
    );
  }
  if (unset.size > 0) {
    throw new Error(
      `cordis.yml uses ${[...unset].join(", ")}, which the plugin has not been given`,
    );
  }
  return settled;
}

module.exports = { withSettings };
