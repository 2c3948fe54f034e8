// What a facade of the SDK is made from; see runner/modules/facades.cjs.

const { note, standIn } = require("./unsupported.cjs");

module.exports = {
  exports: require("./sdk.cjs"),
  /** @param {string} name @param {string} specifier */
  standIn(name, specifier) {
    note(`${name}, from ${specifier},`);
    return standIn(name);
  },
};
