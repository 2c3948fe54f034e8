// In an ES module, importing a name that is not exported stops the whole load. Where such an import
// is to be expected, the importer gets a facade instead: the module, with the name added.

const { existsSync, readFileSync } = require("node:fs");
const path = require("node:path");
const { pathToFileURL } = require("node:url");

/** @import { Sources } from "./sources.cjs" */

const NAMED = /\b(?:import|export)\s*(?:[\w$]+\s*,\s*)?\{([^{}]*)\}\s*from\s*["']([^"']+)["']/g;
const EXPORTED = /\bexport\s*\{([^{}]*)\}/g;
const STAR = /\bexport\s*\*\s*from\s*["']([^"']+)["']/g;
const COMMENT = /\/\*.*?\*\/|\/\/[^\n]*/gs;

/** The entries of `{a, b as c}`. @param {string} clause */
function bindingsIn(clause) {
  return clause
    .replace(COMMENT, "")
    .split(",")
    .map((entry) => entry.trim().split(/\s+as\s+/))
    .filter(([name]) => /^[\w$]+$/.test(name) && name !== "default")
    .map(([name, local = name]) => ({ name, local }));
}

/** Whether the code asks if `name` is there before it uses it. @param {string} code @param {string} name */
function testsFor(code, name) {
  const word = `(?<![\\w$.])${name.replaceAll("$", "\\$")}`;
  return new RegExp(
    `typeof\\s+${word}(?![\\w$.])|if\\s*\\(\\s*!?${word}\\s*\\)|${word}\\s*(\\?\\.\\(|\\?\\?|&&)`,
  ).test(code);
}

/** False only if the code cannot be exporting `name`. @param {string} code @param {string} name */
function mayDeclare(code, name) {
  const before = "(\\b(function|class|const|let|var|as)|[*,{[:]|\\.\\.\\.)\\s*";
  const uncommented = code.replace(/^\s*(\/\/|\/\*\*|\* ).*$/gm, "");
  return new RegExp(`${before}${name.replaceAll("$", "\\$")}(?![\\w$])`).test(uncommented);
}

class Facades {
  #sources;
  /** @type {Map<string, string>} */
  #codes = new Map();

  /** @param {Sources} sources */
  constructor(sources) {
    this.#sources = sources;
  }

  /** The URL of the facade, if this import needs one. @param {string} specifier @param {string} importer */
  urlFor(specifier, importer) {
    const target = this.#locate(specifier, importer);
    if (!target) return undefined;
    const code = this.#code(importer);
    /** @type {Map<string, string>} */
    const added = new Map();
    for (const [, clause, from] of code.matchAll(NAMED)) {
      for (const { name, local } of from === specifier ? bindingsIn(clause) : []) {
        const lender = this.#lenderOf(name, specifier, importer, new Set());
        if (lender) {
          const standIn = testsFor(code, local) ? "" : `?? partial.standIn("${name}")`;
          added.set(name, `partial.exports.${name} ${standIn}`);
        } else if (
          lender === null &&
          this.#sources.isCompiled(target) &&
          passesOn(code, name, local)
        ) {
          // A type, passed on without `export type`.
          added.set(name, "undefined");
        }
      }
    }
    return added.size > 0 ? this.#facade(target, added) : undefined;
  }

  /** @param {string} target @param {Map<string, string>} added Names, and expressions for them. */
  #facade(target, added) {
    /** @param {string} file */
    const quoted = (file) => JSON.stringify(pathToFileURL(file).href);
    const { partial } = this.#sources;
    const hasDefault =
      !this.#sources.isOwn(target) || /\b(export|as)\s+default\b/.test(this.#code(target));
    const lines = [
      partial ? `import partial from ${quoted(partial.standIns)};` : "",
      `export * from ${quoted(target)};`,
      hasDefault ? `export { default } from ${quoted(target)};` : "",
      ...[...added].map(
        ([name, value], n) => `const v${n} = ${value}; export { v${n} as ${name} };`,
      ),
    ];
    return `data:text/javascript,${encodeURIComponent(lines.join("\n"))}`;
  }

  /** The file, if it is partly supplied or the plugin's own. @param {string} specifier @param {string} importer */
  #locate(specifier, importer) {
    const redirected = this.#sources.redirect(specifier, importer);
    if (this.#sources.isPartial(specifier)) return redirected;
    if (!specifier.startsWith(".") || !this.#sources.isOwn(importer)) return undefined;
    const file = redirected ?? path.join(importer, "..", specifier);
    return redirected || (/\.m?js$/.test(file) && existsSync(file)) ? file : undefined;
  }

  /**
   * Follows `export *` to the partly supplied module that must be the source of `name`. Gives `null`
   * if it has no source at all, and `undefined` if Node should be left to look.
   * @param {string} name @param {string} specifier @param {string} importer @param {Set<string>} seen
   * @returns {string | null | undefined}
   */
  #lenderOf(name, specifier, importer, seen) {
    if (this.#sources.isPartial(specifier)) return specifier;
    const file = this.#locate(specifier, importer);
    if (!file) return undefined;
    if (seen.has(file)) return null;
    seen.add(file);
    const code = this.#code(file);
    if (!/\bexport\b/.test(code) || mayDeclare(code, name)) return undefined;
    const lenders = [...code.matchAll(STAR)].map(([, from]) =>
      this.#lenderOf(name, from, file, seen),
    );
    return lenders.includes(undefined) ? undefined : (lenders.find(Boolean) ?? null);
  }

  /** @param {string} file */
  #code(file) {
    const code =
      this.#codes.get(file) ?? this.#sources.compiled(file)?.source ?? readFileSync(file, "utf8");
    // Imports are resolved in a burst, after which the text is of no more use.
    if (this.#codes.size === 0) setImmediate(() => this.#codes.clear()).unref();
    this.#codes.set(file, code);
    return code;
  }
}

/** Whether the code exports what it imports. @param {string} code @param {string} name @param {string} local */
function passesOn(code, name, local) {
  const exported = [...code.matchAll(EXPORTED)].flatMap(([, clause]) => bindingsIn(clause));
  return exported.some((binding) => binding.name === name || binding.name === local);
}

exports.Facades = Facades;
