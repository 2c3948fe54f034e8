import { el, patch } from "../dom.js";
import { address, bytes, localized } from "../format.js";
import { button, empty, form, link, problem, submit } from "../parts.js";
import { ask } from "../rpc.js";
import { install } from "./install.js";

/** @returns {View} */
export function registryView() {
  const placeholder = "Name, description or tool";
  const words = el("input", { type: "search", "aria-label": "Search the registry", placeholder });
  const results = el("div");
  /** @type {Release[] | Error | undefined} */
  let found;

  /** @param {string} words */
  const lookUp = (words) => ask("registry.search", { words }).catch((error) => error);

  async function search() {
    found = await lookUp(words.value);
  }

  return {
    element: el(
      "div",
      { class: "stack" },
      el("header", {}, el("h1", {}, "Registry")),
      form(search, el("search", {}, words, submit("Search"))),
      results,
    ),
    async refresh({ plugins }) {
      const everything = found ?? (await lookUp(""));
      // A search may have been answered meanwhile.
      found ??= everything;
      if (!Array.isArray(found)) return patch(results, problem(found, "warn"));
      const items = found.map((release) => item(release, plugins));
      patch(
        results,
        items.length > 0
          ? el("ul", { class: "card rows" }, items)
          : empty("Nothing found", "Try fewer or other words."),
      );
    },
  };
}

/** @param {Release} release @param {PluginSummary[]} plugins */
function item(release, plugins) {
  const { name: id, version, publisher, size, permissions } = release;
  const { name, description, lang } = localized(id, release);
  const asks = permissions.length > 0 ? `asks for ${permissions.join(", ")}` : "asks for nothing";
  const present = plugins.find((plugin) => plugin.id === id);
  return el(
    "li",
    { "data-key": id },
    el(
      "div",
      {},
      el("h2", { lang }, name),
      el("p", { lang }, description),
      el("small", {}, [`${id} ${version}`, `by ${publisher}`, bytes(size), asks].join(" · ")),
    ),
    present
      ? link(`${present.version} is installed`, address("plugins", id))
      : button("Install", () => install(name, `${id}@${version}`)),
  );
}
