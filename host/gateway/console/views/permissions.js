import { el, patch } from "../dom.js";
import { field } from "../fields.js";
import { button, card, form, problem, report, submit } from "../parts.js";
import { ask } from "../rpc.js";

/** @param {string} id @returns {View<PluginSummary>} */
export function permissionsView(id) {
  const [lists, word] = [el("div", { class: "stack" }), el("input", { required: true })];
  const description = "network, listen, models, shared-memory, read=PATH, write=PATH or env=NAME";

  /** @param {string} word @param {boolean} revoke */
  async function change(word, revoke) {
    const warnings = await ask("plugins.grant", { id, words: [word], revoke });
    report(`${revoke ? "Revoked" : "Granted"} ${word}.`, warnings);
  }

  async function grantTyped() {
    await change(word.value.trim(), false);
    word.value = "";
  }

  /** @param {Permission[]} permissions @param {boolean} areGranted */
  function list(permissions, areGranted) {
    const items = permissions.map(({ word, meaning }) =>
      el(
        "li",
        { "data-key": word },
        el("div", {}, meaning, " ", el("code", {}, word)),
        button(areGranted ? "Revoke" : "Grant", () => change(word, areGranted)),
      ),
    );
    return el("ul", { class: "rows" }, items);
  }

  const more = form(grantTyped, field("Permission", { description }, word), submit("Grant"));
  return {
    element: el("div", { class: "stack" }, lists, card("Grant more", more)),
    async refresh() {
      const { sandboxed, granted, withheld } = await ask("plugins.settings", { id });
      patch(
        lists,
        !sandboxed && problem({ message: `The sandbox is off for ${id}: nothing confines it.` }),
        card(
          "It may",
          el("p", { class: "muted" }, "read its own code and write its own data folder"),
          list(granted, true),
        ),
        withheld.length > 0 && card("It asks to, but may not", list(withheld, false)),
      );
    },
  };
}
