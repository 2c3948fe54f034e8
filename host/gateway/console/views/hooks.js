import { el, patch } from "../dom.js";
import { count, moment } from "../format.js";
import { card, empty, table } from "../parts.js";
import { ask } from "../rpc.js";

const HEADINGS = ["Order", "Handler", "Priority", "Fired", "Last"];

/** @returns {View} */
export function hooksView() {
  const chains = el("div", { class: "stack" });
  const about = "Each event's handlers in running order. Observers watch, and change nothing.";
  const heading = el("header", {}, el("h1", {}, "Hooks"), el("p", {}, about));
  return {
    element: el("div", { class: "stack" }, heading, chains),
    async refresh() {
      const hooks = await ask("hooks.list");
      const events = [...new Set(hooks.flatMap((hook) => hook.hears))].sort();
      const deaf = hooks.filter((hook) => hook.hears.length === 0);
      const hearing = (/** @type {string} */ event) =>
        hooks.filter((it) => it.hears.includes(event));
      patch(
        chains,
        events.map((event) => chain(event, hearing(event))),
        deaf.length > 0 && chain("No known event", deaf),
        hooks.length === 0 && empty("No hooks yet", "Plugins and hook folders add them."),
      );
    },
  };
}

/** @param {string} event @param {Hook[]} hooks In the host's order. */
function chain(event, hooks) {
  const inTurn = hooks.filter((hook) => hook.enabled && !hook.observer && hook.hears.length > 0);
  const rows = [...inTurn, ...hooks.filter((hook) => !inTurn.includes(hook))].map((hook, place) =>
    el(
      "tr",
      { class: hook.enabled ? "" : "muted" },
      el("td", {}, place < inTurn.length ? String(place + 1) : "–"),
      el(
        "td",
        {},
        hook.name,
        hook.observer && el("small", {}, "observer"),
        !hook.enabled && el("small", {}, "disabled"),
        hook.error && el("p", { class: "bad" }, hook.error),
      ),
      el("td", {}, String(hook.priority)),
      el("td", {}, count(hook.triggerCount)),
      el("td", {}, hook.lastTriggered ? moment(hook.lastTriggered) : "–"),
    ),
  );
  return card(event, table("chain", HEADINGS, rows));
}
