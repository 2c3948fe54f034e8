// Only code that Node itself compiled may use `import()`, so this stays out of the precompiled pack.

/** @param {string} url */
exports.importModule = (url) => import(url);
