const { fileURLToPath } = require("node:url");

/**
 * Where `callee` was called from, in the code as it runs: for TypeScript, in the compiled copy.
 * @param {(...args: never[]) => unknown} callee
 * @returns {{file: string, isModule: boolean, offset: number} | undefined}
 */
function siteOf(callee) {
  const { prepareStackTrace, stackTraceLimit } = Error;
  Error.prepareStackTrace = (_, sites) => sites[0];
  Error.stackTraceLimit = 1;
  /** @type {{stack?: NodeJS.CallSite}} */
  const holder = {};
  Error.captureStackTrace(holder, callee);
  const site = holder.stack;
  Object.assign(Error, { prepareStackTrace, stackTraceLimit });
  const name = site?.getFileName();
  if (!site || !name || !/^(file:|\/)/.test(name)) return undefined;
  const isModule = name.startsWith("file:");
  return { file: isModule ? fileURLToPath(name) : name, isModule, offset: site.getPosition() };
}

module.exports = { siteOf };
