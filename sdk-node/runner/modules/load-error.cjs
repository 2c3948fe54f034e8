// Says why a plugin's code did not load, where, and what to do about it.

const { fileURLToPath } = require("node:url");
const { runInNewContext } = require("node:vm");
const { Code, ProtocolError, messageOf, traceOf } = require("../errors.cjs");

/** @import { Sources } from "./sources.cjs" */

// A stack frame, or the "file:line" heading that Node puts above a syntax error.
const PLACE = /^(?:\s+at (?:async |.*? \()?)?((?:file:\/\/)?\/.+?):(\d+)(?::\d+\)?)?$/gm;

/** @type {[RegExp, string][]} The first pattern that the message matches gives the hint. */
const HINTS = [
  [/the host supplies only/, "Import one of those, or use a version of the plugin that does."],
  [
    /Cannot find (module|package) '[^./]/,
    "List it in package.json and run `npm install` in the plugin's folder.",
  ],
  [/Cannot find module|ENOENT/, "Check the path. If the plugin has a build step, run it."],
  [/EACCES|EPERM/, "The sandbox may have denied this. Check the plugin's permissions."],
  [/does not provide an export/, "Check the name."],
];
const DEFAULT_HINT = "Fix the code at that place. The plugin's log has the stack trace.";

/**
 * Node knows where an ES module's syntax error is, but adds that to the stack only when the error
 * passes through a script.
 * @param {SyntaxError} error
 */
function revealPlace(error) {
  const { stack } = error;
  try {
    runInNewContext("throw error", { error }, "unknown");
  } catch {
    if (error.stack?.startsWith("unknown:")) error.stack = stack;
  }
}

/** The innermost place in the plugin's own code. @param {string} trace @param {Sources} sources */
function placeIn(trace, sources) {
  for (const [, name, line] of trace.matchAll(PLACE)) {
    const file = name.startsWith("file:") ? fileURLToPath(name) : name;
    if (sources.isOwn(file)) return `${file}:${line}`;
  }
  return undefined;
}

/** @param {unknown} error @param {string} file @param {Sources} sources */
function explainLoadError(error, file, sources) {
  if (error instanceof SyntaxError) revealPlace(error);
  const trace = traceOf(error);
  const cause = messageOf(error).replace(/\nRequire stack:.*/s, "");
  const hint = HINTS.find(([pattern]) => pattern.test(cause))?.[1] ?? DEFAULT_HINT;
  const place = placeIn(trace, sources) ?? file;
  return new ProtocolError(Code.failed, `cannot load ${place}: ${cause}`, { hint, trace });
}

module.exports = { explainLoadError };
