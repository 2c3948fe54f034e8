import { el, patch } from "../dom.js";
import { asText, checkbox, choicesOf, controlFor, field, plain } from "../fields.js";
import { address } from "../format.js";
import { card, empty, form, link, submit } from "../parts.js";
import { ask } from "../rpc.js";
import { outcome } from "./outcome.js";

/** @param {string} [name] @param {string} [pluginId] Whose, where two have that name. @returns {View} */
export function toolsView(name, pluginId) {
  const [list, bench] = [el("nav", { "aria-label": "Tools" }), el("div", { class: "stack" })];
  const about = "What an agent is offered. A call from here is real, and passes the same hooks.";
  /** Once drawn, its form stays, even while its plugin is down. @type {Tool | undefined} */
  let shown;
  return {
    element: el(
      "div",
      { class: "stack" },
      el("header", {}, el("h1", {}, "Tools"), el("p", {}, about)),
      el("div", { class: "split" }, list, bench),
    ),
    async refresh() {
      const { tools } = await ask("tools.list");
      if (!shown) {
        /** The host offers names without punctuation. @param {string} name */
        const named = (name) => tools.find((tool) => tool.name === name.replace(/\W/gu, "_"));
        shown = name ? (named(`${pluginId}__${name}`) ?? named(name)) : tools[0];
        const missing = name ? `${name} is not on offer` : "No tools yet";
        const advice = "A tool is listed when its plugin can run and the tool policy allows it.";
        patch(bench, shown ? trial(shown) : empty(missing, advice));
      }
      patch(
        list,
        tools.map(({ name }) => link(name, address("tools", name), name === shown?.name)),
      );
    },
  };
}

/** @param {Tool} tool */
function trial({ name, description, inputSchema }) {
  const inputs = Object.entries(inputSchema.properties ?? {}).map(([key, schema]) =>
    argument(key, plain(schema), inputSchema.required?.includes(key) ?? false),
  );
  const [raw, asJson] = [controlFor({}), checkbox("Write the arguments as JSON")];
  const fields = el(
    "div",
    {},
    inputs.map((input) => input.element),
  );
  const rawField = el("div", { hidden: true }, field("Arguments", { type: "object" }, raw));
  const result = el("div", { class: "stack", "aria-live": "polite" });
  const fromFields = () => `{${inputs.flatMap((input) => input.member()).join(", ")}}`;

  asJson.box.onchange = () => {
    [fields.hidden, rawField.hidden] = [asJson.box.checked, !asJson.box.checked];
  };

  async function call() {
    const json = asJson.box.checked ? checked("Arguments", raw.value || "{}") : fromFields();
    result.replaceChildren();
    const tried = await ask("tools.try", `{"name": ${JSON.stringify(name)}, "arguments": ${json}}`);
    patch(result, outcome(name, tried));
  }

  const actions = el("div", { class: "actions" }, submit("Call"), asJson.element);
  const about = el("p", { class: "muted" }, description);
  return [card(name, about, form(call, fields, rawField, actions)), result];
}

/** @param {string} key @param {Schema} schema @param {boolean} isRequired */
function argument(key, schema, isRequired) {
  const control = controlFor(schema);
  control.ariaRequired = isRequired ? "true" : null;

  function json() {
    const choice = choicesOf(schema)?.find((choice) => asText(choice) === control.value);
    if (choice !== undefined) return JSON.stringify(choice);
    const isText = schema.type === "string" || (!schema.type && !isJson(control.value));
    return isText ? JSON.stringify(control.value) : checked(key, control.value);
  }

  const isGiven = () => control.value !== "" || (isRequired && schema.type === "string");
  return {
    element: field(key, schema, control),
    member: () => (isGiven() ? [`${JSON.stringify(key)}: ${json()}`] : []),
  };
}

/** @param {string} text */
function isJson(text) {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

/** @param {string} name @param {string} text */
function checked(name, text) {
  if (isJson(text)) return text;
  throw new Error(`${name} is not JSON; write it like 12.5, ["a", "b"] or {"key": "value"}`);
}
