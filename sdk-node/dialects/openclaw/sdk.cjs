// What `openclaw/plugin-sdk` exports. Upstream has moved names between subpaths from release to
// release, so here every subpath has them all.

module.exports = {
  ...require("./helpers/entries.cjs"),
  ...require("./helpers/modules.cjs"),
  ...require("./helpers/tools.cjs"),
  ...require("./helpers/values.cjs"),
  ...require("./helpers/system.cjs"),
  /** `openclaw/plugin-sdk/zod`. The host lends the package to a plugin that imports that path. */
  get z() {
    const { current } = require("./current.cjs");
    try {
      return require("node:module").createRequire(current.runtime?.entry.main)("zod").z;
    } catch {
      // Copying the module reads this too.
      return undefined;
    }
  },
};
