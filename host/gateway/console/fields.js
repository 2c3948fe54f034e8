// Form fields from JSON Schema. The host checks the values; a field only helps to write one.

import { el } from "./dom.js";

let made = 0;

/** @typedef {HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement} Control */

/** A value as it is typed into a field. @param {unknown} value */
export function asText(value) {
  return typeof value === "string" ? value : (JSON.stringify(value) ?? "");
}

/** Sees through "this or null". @param {Schema} schema @returns {Schema} */
export function plain(schema) {
  const choices = schema?.anyOf?.filter((choice) => choice.type !== "null");
  const merged = { ...(choices?.length === 1 ? choices[0] : {}), ...schema };
  const types = [merged.type].flat().filter((type) => type !== "null");
  return { ...merged, type: types.length === 1 ? types[0] : undefined };
}

/** @param {Schema} schema */
export const choicesOf = (schema) =>
  schema.enum ?? (schema.type === "boolean" ? [true, false] : undefined);

/** Left empty, it stands for no value. @param {Schema} schema @returns {Control} */
export function controlFor(schema, text = "") {
  const [choices, placeholder] = [choicesOf(schema)?.map(asText), asText(schema.default)];
  const isNumber = schema.type === "integer" || schema.type === "number";
  const blank = el("option", { value: "" }, placeholder && `default (${placeholder})`);
  const options = [...new Set([...(choices ?? []), text])].filter(Boolean);
  const control = choices
    ? el(
        "select",
        {},
        blank,
        options.map((value) => el("option", { value }, value)),
      )
    : el(isNumber ? "input" : "textarea", { placeholder, spellcheck: "false" });
  control.value = text;
  return control;
}

/** @param {string} name @param {Schema} schema @param {Control} control @param {Child} [below] */
export function field(name, schema, control, below) {
  control.id = `field-${++made}`;
  control.setAttribute("aria-describedby", `${control.id}-about`);
  const isJson = schema.type === "array" || schema.type === "object";
  const kind = [isJson ? `JSON ${schema.type}` : schema.type, control.ariaRequired && "required"];
  return el(
    "div",
    { class: "field" },
    el("label", { for: control.id }, name),
    el("small", {}, kind.filter(Boolean).join(", ")),
    control,
    el("p", { id: `${control.id}-about` }, asText(schema.description ?? schema.title)),
    below,
  );
}

/** @param {string} label */
export function checkbox(label) {
  const box = el("input", { type: "checkbox" });
  return { box, element: el("label", { class: "check" }, box, label) };
}
