// Teaches Node's two module systems the rules in sources.cjs.

const Module = require("node:module");
const { pathToFileURL } = require("node:url");
const hooks = require("./hooks.cjs");
const { provideCommonJsScope } = require("./scope.cjs");
const { Sources } = require("./sources.cjs");

/** @import { Json } from "../../types/index.js" */
/** @import { Layout } from "./sources.cjs" */

/** @type {Json} With the members that Node's types leave out. */
const NodeModule = Module;

/**
 * @param {Layout} layout
 * @returns {(file: string) => Promise<Json>} Loads a file and gives its exports.
 */
function installLoader(layout) {
  const sources = new Sources(layout);
  hookRequire(sources);
  hookImport(layout);
  if (Object.keys(layout.compiled).length > 0) process.setSourceMapsEnabled(true);

  return async (file) => {
    try {
      if (!sources.isModule(file)) return require(file);
      provideCommonJsScope(sources);
      return await require("./import.cjs").importModule(pathToFileURL(file).href);
    } catch (error) {
      throw require("./load-error.cjs").explainLoadError(error, file, sources);
    }
  };
}

/** @param {Sources} sources */
function hookRequire(sources) {
  const resolveFilename = NodeModule._resolveFilename;
  /** @type {(specifier: string, parent: Json, ...rest: unknown[]) => string} */
  NodeModule._resolveFilename = (specifier, parent, isMain, options) => {
    const lender = sources.lenderOf(specifier, parent?.filename);
    return (
      sources.redirect(specifier, parent?.filename) ??
      resolveFilename.call(
        Module,
        specifier,
        parent,
        isMain,
        lender ? { paths: [lender] } : options,
      )
    );
  };

  // Node gives this handler every file whose extension it does not know.
  const loadJavaScript = NodeModule._extensions[".js"];
  /** @type {(module: Json, file: string) => void} */
  NodeModule._extensions[".js"] = (module, file) => {
    const compiled = sources.compiled(file);
    if (compiled) module._compile(compiled.source, file, compiled.format);
    else loadJavaScript(module, file);
  };
}

/** A loader thread doubles the time to start, so it is the last resort. @param {Layout} layout */
function hookImport(layout) {
  hooks.initialize(layout);
  if (NodeModule.registerHooks) {
    NodeModule.registerHooks({ resolve: hooks.resolve, load: hooks.load });
    return;
  }
  const loader = internalLoader();
  if (!loader?.defaultResolve) {
    Module.register("./hooks.cjs", pathToFileURL(__filename), { data: layout });
    return;
  }
  const defaultResolve = loader.defaultResolve.bind(loader);
  const load = loader.load.bind(loader);
  /** @type {(specifier: string, parentURL: string, attributes: object) => unknown} */
  loader.defaultResolve = (specifier, parentURL, attributes) =>
    hooks.resolve(specifier, { parentURL }, (_, context) =>
      defaultResolve(specifier, context.parentURL, attributes),
    );
  /** @type {(url: string, context: object) => Promise<unknown>} */
  loader.load = async (url, context) => {
    const { format, source, responseURL = url } = await hooks.load(url, context, load);
    // Given no source, Node runs CommonJS through the real `require`, which is hooked.
    return { format, responseURL, source: format === "commonjs" ? null : source };
  };
  // What a `require` of an ES module loads that module's own imports with. Node's resolver and
  // loader import each other, and only this order completes both.
  internal("internal/modules/esm/resolve");
  const loading = internal("internal/modules/esm/load");
  const { defaultLoadSync } = loading;
  /** @type {(url: string, context: object) => unknown} */
  loading.defaultLoadSync = (url, context) => hooks.load(url, context, defaultLoadSync);
}

/** @type {(name: string) => Json} */
const internal = (name) => (Module.isBuiltin(name) ? require(name) : undefined);

/**
 * The loader of the releases before `registerHooks`. They get no new features, so it stays put.
 * @returns {Json}
 */
function internalLoader() {
  return (
    internal("internal/modules/esm/loader")?.getOrInitializeCascadedLoader?.() ??
    internal("internal/process/esm_loader")?.esmLoader
  );
}

module.exports = { installLoader };
