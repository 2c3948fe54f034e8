// Where a plugin's modules are and what is in them. `require` and `import` share these rules.

const { readFileSync, realpathSync } = require("node:fs");
const path = require("node:path");
const { compileFunction } = require("node:vm");

/**
 * @typedef {object} Layout Plain data, since it may be sent to a loader thread.
 * @property {string} root The plugin's folder.
 * @property {Record<string, string>} compiled TypeScript files, and their compiled copies.
 * @property {Record<string, string>} supplied Module names that the host supplies, and their files.
 * @property {PartlySupplied} [partial]
 * @property {Lent} [lent]
 *
 * @typedef {object} Lent Packages that are not where Node would look.
 * @property {Record<string, string>} files Names, and the files that they mean to all other files.
 * @property {Record<string, string>} shared Packages, and the folder from which all code finds each.
 * @property {Record<string, string>} own The same, for the plugin's own code alone.
 *
 * @typedef {object} PartlySupplied Modules that plugins expect more of than the host has.
 * @property {string} prefix A supplied name, whose file also serves every path under it.
 * @property {string} standIns A file that exports `{exports, standIn(name)}`.
 */

const COMMONJS_SCOPE = ["exports", "require", "module", "__filename", "__dirname"];
const RELATIVE = /^\.\.?(\/|$)/;

/** @param {string} specifier */
const packageOf = (specifier) => specifier.split("/", specifier.startsWith("@") ? 2 : 1).join("/");

class Sources {
  #layout;
  #root;
  #suppliedPackages;

  /** @param {Layout} layout */
  constructor(layout) {
    this.#layout = layout;
    this.#root = path.join(realpathSync.native(layout.root), "/");
    this.#suppliedPackages = new Set(Object.keys(layout.supplied).map(packageOf));
  }

  /** Whether the file is the plugin's own, and not a dependency's. @param {string} file */
  isOwn(file) {
    return file.startsWith(this.#root) && !file.includes("/node_modules/", this.#root.length - 1);
  }

  get partial() {
    return this.#layout.partial;
  }

  /** @param {string} specifier */
  isPartial(specifier) {
    return this.partial !== undefined && `${specifier}/`.startsWith(`${this.partial.prefix}/`);
  }

  /** @param {string} file */
  isCompiled(file) {
    return file in this.#layout.compiled;
  }

  /**
   * The file that a specifier means, where that is not what Node would say.
   * @param {string} specifier
   * @param {string | undefined} importer
   */
  redirect(specifier, importer) {
    const { compiled, supplied, lent } = this.#layout;
    if (lent && Object.hasOwn(lent.files, specifier) && lent.files[specifier] !== importer) {
      return lent.files[specifier];
    }
    if (this.#suppliedPackages.has(packageOf(specifier))) {
      if (Object.hasOwn(supplied, specifier)) return supplied[specifier];
      if (this.partial && this.isPartial(specifier)) return supplied[this.partial.prefix];
      const known = Object.keys(supplied).join(", ");
      const message = `Cannot find module '${specifier}': the host supplies only ${known}`;
      throw Object.assign(new Error(message), { code: "MODULE_NOT_FOUND" });
    }
    if (!importer || !RELATIVE.test(specifier)) return undefined;
    const target = path.join(importer, "..", specifier);
    const stem = target.replace(/\.jsx?$/, "");
    return [
      target.replace(/\.([cm]?)js$/, ".$1ts"),
      `${stem}.ts`,
      `${stem}.tsx`,
      path.join(target, "index.ts"),
    ].find((file) => file in compiled);
  }

  /**
   * The folder from which to look for a lent package, in place of the importer's.
   * @param {string} specifier
   * @param {string | undefined} importer
   */
  lenderOf(specifier, importer) {
    const { lent } = this.#layout;
    const name = packageOf(specifier);
    if (!lent || !importer) return undefined;
    if (Object.hasOwn(lent.shared, name)) return lent.shared[name];
    return Object.hasOwn(lent.own, name) && this.isOwn(importer) ? lent.own[name] : undefined;
  }

  /** The compiled copy of a TypeScript file. @param {string} file */
  compiled(file) {
    const copy = this.#layout.compiled[file];
    if (!copy) return undefined;
    if (copy.endsWith(".error")) throw new SyntaxError(readFileSync(copy, "utf8"));
    const format = copy.endsWith(".mjs") ? "module" : "commonjs";
    return { format, source: readFileSync(copy, "utf8") };
  }

  /**
   * Goes by syntax, since a plugin is often copied without its package.json.
   * @param {string} file
   */
  isModule(file) {
    const runnable = this.#layout.compiled[file] ?? file;
    if (!runnable.endsWith(".js")) return runnable.endsWith(".mjs");
    const source = readFileSync(runnable, "utf8");
    try {
      compileFunction(source, COMMONJS_SCOPE);
      return false;
    } catch {
      // A mistake that is one in both formats is reported when the file is loaded.
      return true;
    }
  }
}

exports.Sources = Sources;
