// What a plugin may ask of the host, for any dialect to hand out.

const { format } = require("node:util");

/** @import { Link } from "./link.cjs" */
/** @import { Logger, Metrics, Store } from "../types/index.js" */

const MAX_LOG_CHARACTERS = 1024 * 1024;

/** @param {Link} link @returns {Logger} */
function createLogger(link) {
  /** @param {keyof Logger} level @returns {Logger["info"]} */
  const at =
    (level) =>
    (...values) =>
      link.notify("log", { level, message: format(...values).slice(0, MAX_LOG_CHARACTERS) });
  return { debug: at("debug"), info: at("info"), warn: at("warn"), error: at("error") };
}

/** @param {Link} link @returns {Store} */
function createStore(link) {
  return {
    get: async (key) => (await link.request("store/get", { key })).value,
    async set(key, value) {
      if (value === undefined) {
        throw new TypeError(`cannot store undefined under "${key}": use store.delete to remove it`);
      }
      await link.request("store/set", { key, value });
    },
    delete: async (key) => (await link.request("store/delete", { key })).deleted === true,
    keys: async (prefix) => (await link.request("store/keys", { prefix })).keys,
  };
}

/** @param {Link} link @returns {Metrics} */
function createMetrics(link) {
  return {
    record(name, value) {
      if (typeof name !== "string" || !Number.isFinite(value)) {
        throw new TypeError("metrics.record takes a name and a finite number");
      }
      link.notify("metrics/record", { name, value });
    },
  };
}

module.exports = { createLogger, createMetrics, createStore };
