// What a facade of the SDK is made from; see runner/modules/facades.cjs.

const { current } = require("./current.cjs");
const { standIn } = require("./unsupported.cjs");

/** @type {Set<string>} One note has them all, since a channel may import hundreds. */
const lacking = new Set();
/** @type {(() => void) | undefined} */
let removeNote;

module.exports = {
  exports: require("./sdk.cjs"),
  /** @param {string} name */
  standIn(name) {
    removeNote?.();
    const names = [...lacking.add(name)].join(", ");
    removeNote = current.runtime?.registry.addNote(`These SDK names are not supported: ${names}.`);
    return standIn(name);
  },
};
