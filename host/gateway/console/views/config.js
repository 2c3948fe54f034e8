import { el } from "../dom.js";
import { asText, checkbox, controlFor, field, plain } from "../fields.js";
import { card, form, report, submit } from "../parts.js";
import { ask } from "../rpc.js";

const MASK = "********";

/** @typedef {{set: Record<string, string>, secrets: Record<string, string>, unset: string[]}} Edits */
/** @typedef {{element: Element, addTo(edits: Edits): void}} Entry */

/** It is drawn once, and again after a save. @param {string} id @returns {View<PluginSummary>} */
export function configView(id) {
  const element = el("div");

  async function draw() {
    const { config, configSchema, secretKeys } = await ask("plugins.settings", { id });
    const entries = [...entriesOf(configSchema ?? {}, config, secretKeys), otherEntry()];
    const fields = entries.map((entry) => entry.element);
    const about =
      entries.length > 1
        ? "An empty field takes its default. Secrets are never sent back to this page."
        : "This plugin declares no config.";
    const save = submit("Save");
    const editor = form(() => store(entries), fields, save);
    element.replaceChildren(card("Config", el("p", { class: "muted" }, about), editor));
    return save;
  }

  /** Sends only what has changed. @param {Entry[]} entries */
  async function store(entries) {
    /** @type {Edits} */
    const edits = { set: {}, secrets: {}, unset: [] };
    for (const entry of entries) entry.addTo(edits);
    if (Object.values(edits).every((part) => Object.keys(part).length === 0)) {
      return report("Nothing has changed.", []);
    }
    const warnings = await ask("plugins.configure", { id, ...edits });
    (await draw()).focus();
    report("Saved.", warnings);
  }

  return {
    element,
    async refresh() {
      if (!element.hasChildNodes()) await draw();
    },
  };
}

/**
 * One for each dotted key that the schema or the config has.
 * @type {(schema: Schema, config: unknown, secretKeys: string[], prefix?: string) => Entry[]}
 */
function entriesOf({ properties = {}, required = [] }, config, secretKeys, prefix = "") {
  const values = new Map(Object.entries(config ?? {}));
  return [...new Set([...Object.keys(properties), ...values.keys()])].flatMap((name) => {
    const [key, schema, value] = [prefix + name, plain(properties[name]), values.get(name)];
    if (schema.properties) return entriesOf(schema, value, secretKeys, `${key}.`);
    const isSecret = secretKeys.includes(key) || value === MASK;
    return (isSecret ? secretEntry : openEntry)(key, schema, value, required.includes(name));
  });
}

/** @type {(key: string, schema: Schema, value: unknown, isRequired: boolean) => Entry} */
function openEntry(key, schema, value, isRequired) {
  const control = controlFor(schema, asText(value));
  const before = control.value;
  control.ariaRequired = isRequired ? "true" : null;
  return {
    element: field(key, schema, control),
    addTo({ set, unset }) {
      if (control.value === before) return;
      if (before.includes(MASK) && control.value.includes(MASK)) {
        throw new Error(`${key} holds a masked secret; write it out, or it would be lost`);
      }
      if (control.value === "") unset.push(key);
      else set[key] = control.value;
    },
  };
}

/** @type {typeof openEntry} */
function secretEntry(key, schema, value, isRequired) {
  const isStored = asText(value) !== "";
  const placeholder = isStored ? `${MASK} (type to replace)` : "Not set";
  const control = el("input", { type: "password", autocomplete: "new-password", placeholder });
  const remove = checkbox("Remove this secret");
  control.ariaRequired = isRequired ? "true" : null;
  return {
    element: field(key, { ...schema, type: "secret" }, control, isStored && remove.element),
    addTo({ secrets, unset }) {
      if (control.value) secrets[key] = control.value;
      else if (remove.box.checked) unset.push(key);
    },
  };
}

/** For a key that the schema does not name. @returns {Entry} */
function otherEntry() {
  const [key, value, secret] = [el("input"), el("input"), checkbox("Store it as a secret")];
  const description = "A dotted key, or for a secret the name of an environment variable";
  secret.box.onchange = () => value.setAttribute("type", secret.box.checked ? "password" : "text");
  return {
    element: el(
      "details",
      {},
      el("summary", {}, "Add another key"),
      field("Key", { description }, key, secret.element),
      field("Value", {}, value),
    ),
    addTo({ set, secrets }) {
      if (key.value.trim()) (secret.box.checked ? secrets : set)[key.value.trim()] = value.value;
    },
  };
}
