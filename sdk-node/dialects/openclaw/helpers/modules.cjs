// For loading a plugin's other modules when they are first needed.

const { createRequire } = require("node:module");

/** @import { Json } from "../../../types/index.js" */
/** @typedef {() => Promise<Json>} Load */

/** @param {string} from A module's URL. @param {{specifier: string, exportName?: string}} reference */
function loadBundledEntryExportSync(from, { specifier, exportName }) {
  const exported = createRequire(from)(specifier);
  if (!exportName) return exported.default ?? exported;
  if (!(exportName in exported)) throw new Error(`${specifier} does not export ${exportName}`);
  return exported[exportName];
}

/** @param {Load} load @param {(module: Json) => Json} select @returns {Load} */
function createLazyRuntimeSurface(load, select) {
  /** @type {Promise<Json> | undefined} */
  let loading;
  return () => {
    loading ??= load().then(select);
    return loading;
  };
}

/** @param {Load} load */
const createLazyRuntimeModule = (load) => createLazyRuntimeSurface(load, (module) => module);

/** @param {Load} load @param {string} name */
const createLazyRuntimeNamedExport = (load, name) =>
  createLazyRuntimeSurface(load, (module) => module[name]);

/** @param {Load} load @param {(surface: Json) => Json} select */
function createLazyRuntimeMethod(load, select) {
  return async (/** @type {unknown[]} */ ...args) => select(await load())(...args);
}

/** @param {Load} load */
const createLazyRuntimeMethodBinder = (load) => createLazyRuntimeMethod.bind(undefined, load);

module.exports = {
  createLazyRuntimeMethod,
  createLazyRuntimeMethodBinder,
  createLazyRuntimeModule,
  createLazyRuntimeNamedExport,
  createLazyRuntimeSurface,
  loadBundledEntryExportSync,
};
