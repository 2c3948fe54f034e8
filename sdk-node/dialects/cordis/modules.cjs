// What package names mean in a Cordis process, which must hold one copy of each library.

const { existsSync, readdirSync } = require("node:fs");
const path = require("node:path");

/** @import { Json } from "../../types/index.js" */

const SCOPE = "@deepseek-ai";
const FACADES = {
  cordis: require.resolve("./facades/cordis.mjs"),
  schemastery: require.resolve("./facades/schemastery.mjs"),
  "@deepseek-ai/dsh-tools": require.resolve("./facades/tools.mjs"),
};

/** @param {string} folder */
function scopedIn(folder) {
  const scope = path.join(folder, "node_modules", SCOPE);
  return existsSync(scope) ? readdirSync(scope).map((name) => `${SCOPE}/${name}`) : [];
}

/**
 * The plugin's own copy of a package wins over the one that the host fetched.
 * @param {string} root
 * @param {Json} entry
 * @returns {import("../../runner/modules/sources.cjs").Lent}
 */
function lend(root, { modules, named, packages, siblings }) {
  /** @param {string[]} names */
  const homes = (names) =>
    Object.fromEntries(
      names.map((name) => [
        name,
        existsSync(path.join(root, "node_modules", name)) ? root : modules,
      ]),
    );
  return {
    files: { ...siblings, ...FACADES },
    shared: homes([...scopedIn(modules), ...named]),
    own: homes(Object.keys(packages)),
  };
}

module.exports = { lend };
