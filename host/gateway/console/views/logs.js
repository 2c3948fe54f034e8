import { el, patch } from "../dom.js";
import { moment } from "../format.js";
import { empty } from "../parts.js";
import { ask } from "../rpc.js";

const LINES = 500;

/** Follows the log, unless the reader has scrolled up. @param {string} id @returns {View<PluginSummary>} */
export function logsView(id) {
  const log = el("div", { class: "card log", role: "log", "aria-label": "Log", tabindex: 0 });
  const filter = el("input", { type: "search", "aria-label": "Filter", placeholder: "Filter" });
  /** @type {Results["plugins.logs"]} */
  let lines = [];

  function draw() {
    const isAtEnd = log.scrollHeight - log.scrollTop - log.clientHeight < 8;
    const wanted = filter.value.toLowerCase();
    const rows = lines
      .filter(({ source, text }) => `${source} ${text}`.toLowerCase().includes(wanted))
      .map(({ time, source, text }) =>
        el(
          "p",
          { "data-key": time, "data-source": source },
          el("small", {}, moment(time)),
          el("small", {}, source),
          el("span", {}, text),
        ),
      );
    const nothing = lines.length > 0 ? "No line matches" : "Nothing logged yet";
    patch(log, rows.length > 0 ? rows : empty(nothing, "New lines appear as they are written."));
    if (isAtEnd) log.scrollTop = log.scrollHeight;
  }

  filter.oninput = draw;
  return {
    element: el("div", { class: "stack" }, filter, log),
    async refresh() {
      lines = await ask("plugins.logs", { id, lines: LINES });
      draw();
    },
  };
}
