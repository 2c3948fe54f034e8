// What upstream has and this host lacks. It lets a plugin load, is named to the user, is absent to
// code that looks for it, and fails by name when it is used.

const { readFileSync } = require("node:fs");
const { siteOf } = require("../../runner/modules/site.cjs");
const { current } = require("./current.cjs");

/** @import { Json } from "../../types/index.js" */

/** @param {string} what */
function note(what) {
  current.runtime?.registry.addNote(`${what} is not supported.`);
}

/**
 * Takes the place of a value. Plugins build their channels from such values as they load, so until
 * `register` has returned, a call gives another stand-in.
 * @param {string} name
 * @returns {Json}
 */
function standIn(name) {
  const refuse = () => {
    if (current.isLoading) return standIn(name);
    const message = `${name} is a part of upstream OpenClaw that this host does not support`;
    throw Object.assign(new Error(message), { code: "OPENCLAW_UNSUPPORTED" });
  };
  /** @type {(target: object, key: string | symbol) => unknown} */
  const get = (target, key) => {
    if (key === Symbol.toPrimitive) return () => refuse() && `[unsupported ${name}]`;
    if (key === Symbol.iterator) return () => refuse() && [].values();
    if (typeof key === "symbol" || ["prototype", "then", "toJSON"].includes(key)) {
      return Reflect.get(target, key);
    }
    return !current.isLoading && isProbe(get, key) ? undefined : standIn(`${name}.${key}`);
  };
  return new Proxy(class {}, { get, apply: refuse, construct: refuse });
}

/**
 * Whether the code reads the member only to look at it, as `typeof api.x` and `api.x?.()` do. A getter
 * cannot tell that from `api.x()` but by what follows the name.
 * @param {(...args: never[]) => unknown} getter
 * @param {string} member
 */
function isProbe(getter, member) {
  const site = siteOf(getter);
  if (!site) return false;
  const code = readFileSync(current.runtime?.entry.compiled?.[site.file] ?? site.file, "utf8");
  const [, word, next] =
    /^[?.\s]*([\w$]+)\s*(.?)/.exec(code.slice(site.offset, site.offset + 256)) ?? [];
  return word === member && !["(", ".", "["].includes(next);
}

/**
 * Adds members that are absent to a probe. They are enumerable, since plugins spread `api`.
 * @template {object} T
 * @param {T} owner
 * @param {string} path What plugins call the owner.
 * @param {string} members Names, parted by white space.
 * @param {(name: string) => unknown} valueFor
 */
function withMissing(owner, path, members, valueFor = standIn) {
  for (const member of members.trim().split(/\s+/)) {
    const name = `${path}.${member}`;
    Object.defineProperty(owner, member, {
      enumerable: true,
      configurable: true,
      get: function get() {
        if (!isProbe(get, member)) return valueFor(name);
        note(name);
        return undefined;
      },
      set(value) {
        Object.defineProperty(this, member, { value, writable: true });
      },
    });
  }
  return owner;
}

/** A registrar that registers nothing, and says so. @param {string} name */
function declining(name) {
  return (/** @type {Json} */ definition) => {
    const id = [definition, definition?.plugin?.id, definition?.id].find(
      (it) => typeof it === "string",
    );
    note(id ? `${name}("${id}")` : name);
  };
}

module.exports = { declining, note, standIn, withMissing };
