// What `openclaw/plugin-sdk` and its subpaths export.

/** @type {typeof import("../../types/index.js").definePluginEntry} */
const definePluginEntry = (entry) => entry;

module.exports = { definePluginEntry };
