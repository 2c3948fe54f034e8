// `globalThis.__AWEECLAW_HOST__`.

const Module = require("node:module");
const path = require("node:path");

/** @import { Json } from "../../types/index.js" */

/** The members that belong to the desktop app. */
const UNSUPPORTED = `
  asr behaviorPredictor codeDependencyGraph cronScheduler getDesktopControlManager impactAnalyzer
  inputListener iotBridge localEmbedder macVisionOcrRouter media monitoringService nativeImage ocr
  parsePptxFile perceptionStore pptPreview pptxgen pythonRuntime sharp shell siteBrowser tts
  vlmModelManager`;

/** Plugins take members apart as they load, so only a call fails. @param {string} name @returns {Json} */
function unsupported(name) {
  function fail() {
    throw new Error(`${name} is part of the AweeClaw desktop app, and openclaw does not have it`);
  }
  return new Proxy(fail, {
    get(target, key) {
      if (typeof key === "symbol" || key === "then" || key in target)
        return Reflect.get(target, key);
      return unsupported(`${name}.${key}`);
    },
  });
}

/** Both `logger.info(…)` and, for any area, `logger.system.info(…)`. */
function createLogger() {
  const { debug, info, warn, error } = console;
  const levels = { debug, info, warn, error };
  return new Proxy(levels, { get: (_, key) => Reflect.get(levels, key) ?? levels });
}

/**
 * The SDK's validator is a third of its start, and checks only the answers to elicitation, which
 * the host refuses.
 * @param {NodeJS.Require} load
 */
function leaveOutValidator(load) {
  const file = load.resolve("@modelcontextprotocol/sdk/validation/ajv");
  const exports = { AjvJsonSchemaValidator: class {} };
  load.cache[file] = Object.assign(new Module(file), { exports, loaded: true });
}

/** @param {string} packages The folder that holds the libraries' `node_modules`. */
function createHost(packages) {
  const load = Module.createRequire(path.join(packages, "package.json"));
  leaveOutValidator(load);
  const absent = UNSUPPORTED.trim().split(/\s+/);
  return Object.freeze({
    ...Object.fromEntries(absent.map((name) => [name, unsupported(name)])),
    // Getters, so that a plugin that brings its own copy does not load these as well.
    get McpServer() {
      return load("@modelcontextprotocol/sdk/server/mcp.js").McpServer;
    },
    get InMemoryTransport() {
      return load("@modelcontextprotocol/sdk/inMemory.js").InMemoryTransport;
    },
    get z() {
      return load("zod").z;
    },
    logger: createLogger(),
    getWorkspacePath: () => process.env.OPENCLAW_WORKSPACE ?? null,
  });
}

module.exports = { createHost };
