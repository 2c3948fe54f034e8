import { charts } from "../chart.js";
import { el, patch } from "../dom.js";
import { address, count, moment } from "../format.js";
import { card, link, problem, prose } from "../parts.js";
import { ask } from "../rpc.js";

/** @param {string} id @returns {View<PluginSummary>} */
export function overviewView(id) {
  const element = el("div", { class: "stack" });
  /** @type {string[]} */
  let warnings = [];
  return {
    element,
    async refresh(plugin) {
      const samples = await ask("plugins.history", { id });
      patch(
        element,
        charts(plugin, samples),
        plugin.lastFailure && lastCrash(id, plugin.lastFailure),
        facts(plugin),
        warnings.map((message) => problem({ message }, "warn")),
      );
      // Inspecting waits for a start to end, during which the stages would not be shown.
      if (plugin.state === "running") ({ warnings } = await ask("plugins.inspect", { id }));
    },
  };
}

/** @param {string} id @param {Failure} failure */
function lastCrash(id, { at, reason, calls, stderr, hint }) {
  const during = calls.length > 0 ? `, while serving ${calls.join(", ")}` : "";
  return card(
    "Last crash",
    el("p", {}, `At ${moment(at)}, ${id} ${reason}${during}.`),
    hint && el("p", {}, prose(hint)),
    stderr.length > 0 && el("pre", {}, stderr.join("\n")),
  );
}

/** @param {PluginSummary} plugin */
function facts({ id, tools, hooks, commands, restarts, pid, origin }) {
  /** @type {[string, Child[]][]} */
  const rows = [
    ["Tools", tools.map((tool) => link(tool, address("tools", tool, id)))],
    ["Hooks", [...new Set(hooks)].map((event) => link(event, address("hooks")))],
    ["Commands", commands.map((command) => el("span", {}, `/${command}`))],
    ["Restarts", [count(restarts)]],
    ["Process", [pid ? String(pid) : "none"]],
    ["Origin", [origin]],
  ];
  const filled = rows.filter(([, values]) => values.length > 0);
  return el(
    "dl",
    { class: "card" },
    filled.map(([name, values]) => [el("dt", {}, name), el("dd", {}, values)]),
  );
}
