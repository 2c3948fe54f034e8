// One plugin: its heading and actions, above one of its tabs.

import { el, patch } from "../dom.js";
import { address, localized } from "../format.js";
import { button, empty, link, modal, problem, report, stage } from "../parts.js";
import { ask } from "../rpc.js";
import { configView } from "./config.js";
import { logsView } from "./logs.js";
import { overviewView } from "./overview.js";
import { permissionsView } from "./permissions.js";

/** @type {[string, (id: string) => View<PluginSummary>][]} */
const TABS = [
  ["Overview", overviewView],
  ["Logs", logsView],
  ["Config", configView],
  ["Permissions", permissionsView],
];

/** @param {string} id @param {string} [tabName] @returns {View} */
export function pluginView(id, tabName) {
  const chosen = TABS.find(([name]) => name.toLowerCase() === tabName) ?? TABS[0];
  const links = TABS.map(([name]) =>
    link(name, address("plugins", id, name.toLowerCase()), name === chosen[0]),
  );
  const [top, tab] = [el("div", { class: "stack" }), chosen[1](id)];
  const body = el(
    "div",
    { class: "stack", hidden: true },
    el("nav", { class: "tabs", "aria-label": "This plugin" }, links),
    tab.element,
  );
  return {
    element: el("div", { class: "stack" }, top, body),
    async refresh({ plugins }) {
      const plugin = plugins.find((plugin) => plugin.id === id);
      body.hidden = !plugin;
      if (!plugin) {
        return patch(top, empty(`There is no plugin ${id}`, link("See all", address("plugins"))));
      }
      patch(top, heading(plugin), plugin.error && problem({ message: plugin.error }));
      await tab.refresh(plugin);
    },
  };
}

/** @param {PluginSummary} plugin */
function heading(plugin) {
  const { id, version, state } = plugin;
  const { name, description, lang } = localized(id, plugin);
  const isDisabled = state === "disabled";
  const restart = async () => report(`Restarted ${id}.`, await ask("plugins.restart", { id }));
  const toggle = async () => {
    const warnings = await ask("plugins.enable", { id, enabled: isDisabled });
    report(`${isDisabled ? "Enabled" : "Disabled"} ${id}.`, warnings);
  };
  const restarter = button("Restart", restart);
  restarter.disabled = isDisabled;
  return el(
    "header",
    {},
    el("h1", { lang }, name),
    el("small", {}, name === id ? version : `${id} ${version}`),
    stage(state),
    el(
      "div",
      { class: "actions" },
      restarter,
      button(isDisabled ? "Enable" : "Disable", toggle),
      button("Uninstall", () => confirmUninstall(id), "bad"),
    ),
    el("p", { lang }, description),
  );
}

/** @param {string} id */
function confirmUninstall(id) {
  const uninstall = async () => {
    dialog.close();
    report(`Uninstalled ${id}.`, await ask("plugins.uninstall", { id }));
    location.hash = address("plugins");
  };
  const dialog = modal(
    `Uninstall ${id}?`,
    el("p", {}, "It is stopped and removed. Its data, config and secrets stay."),
    el(
      "div",
      { class: "actions" },
      button("Keep it", () => dialog.close()),
      button("Uninstall", uninstall, "bad"),
    ),
  );
}
