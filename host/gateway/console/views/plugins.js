import { latency, sparkline } from "../chart.js";
import { el, patch } from "../dom.js";
import { address, bytes, count, duration, localized } from "../format.js";
import { empty, link, problem, prose, stage, table } from "../parts.js";
import { ask } from "../rpc.js";

const SAMPLES_IN_A_MINUTE = 32;
const HEADINGS = ["Plugin", "Stage", "Memory", "Restarts", "Latency", "Calls", "Last minute"];

/** @returns {View} */
export function pluginsView() {
  const element = el("div", { class: "stack" });
  return {
    element,
    async refresh({ plugins, warnings, version }) {
      const running = plugins.filter((plugin) => plugin.state === "running").length;
      const rows = await Promise.all(plugins.map(row));
      patch(
        element,
        el(
          "header",
          {},
          el("h1", {}, "Plugins"),
          el("p", {}, `${running} of ${plugins.length} running on openclaw ${version}`),
        ),
        warnings.map((warning) => problem(warning, "warn")),
        rows.length > 0
          ? el("section", { class: "card flush" }, table("plugins", HEADINGS, rows))
          : empty(
              "No plugins yet",
              ["Find one in the ", link("registry", address("registry"))],
              prose(", or run `openclaw plugin install FOLDER`."),
            ),
      );
    },
  };
}

/** @param {PluginSummary} plugin */
async function row(plugin) {
  const samples = await ask("plugins.history", { id: plugin.id, last: SAMPLES_IN_A_MINUTE });
  const [last, { name, description, lang }] = [samples.at(-1), localized(plugin.id, plugin)];
  return el(
    "tr",
    { "data-key": plugin.id },
    el(
      "td",
      { lang },
      link(name, address("plugins", plugin.id)),
      el("small", {}, plugin.version),
      el("p", { class: plugin.error ? "bad" : "" }, plugin.error ?? description),
    ),
    el("td", {}, stage(plugin.state)),
    el("td", {}, plugin.memoryBytes ? bytes(plugin.memoryBytes) : "–"),
    el("td", {}, count(plugin.restarts)),
    el("td", {}, last?.calls ? duration(latency(last)) : "–"),
    el("td", {}, count(last?.calls ?? 0)),
    el("td", {}, last?.calls ? sparkline(samples) : ""),
  );
}
