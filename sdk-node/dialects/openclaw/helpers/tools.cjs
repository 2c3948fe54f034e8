// For the schemas, arguments and results of tools.

/** @import { Json } from "../../../types/index.js" */
/** @typedef {{required?: boolean, label?: string, trim?: boolean, allowEmpty?: boolean, integer?: boolean}} Reading */

class ToolInputError extends Error {
  name = "ToolInputError";
}

/** @param {string} text @param {unknown} [details] */
const textResult = (text, details) => ({ content: [{ type: "text", text }], details });

/** @param {unknown} value */
const jsonResult = (value) => textResult(JSON.stringify(value ?? null, null, 2), value);

/** @param {readonly string[]} values @param {object} [keywords] */
const stringEnum = (values, keywords) => ({
  // What TypeBox calls a schema that it did not build.
  [Symbol.for("TypeBox.Kind")]: "Unsafe",
  type: "string",
  enum: [...values],
  ...keywords,
});

/** @type {typeof stringEnum} */
function optionalStringEnum(values, keywords) {
  const schema = { ...stringEnum(values, keywords), [Symbol.for("TypeBox.Optional")]: "Optional" };
  // TypeBox 1 has a hidden property in place of the symbol.
  return Object.defineProperty(schema, "~optional", { value: true });
}

/**
 * Models often write `chat_id` for `chatId`, so either is read.
 * @param {(raw: unknown, options: Reading) => unknown} convert Gives `undefined` for what will not do.
 * @returns {(params: Json, key: string, options?: Reading) => Json}
 */
function reader(convert) {
  return (params, key, options = {}) => {
    const snakeKey = key.replace(/(?<=[a-z\d])[A-Z]/g, "_$&").toLowerCase();
    const value = convert(params[key] ?? params[snakeKey], options);
    if (value === undefined && options.required) {
      throw new ToolInputError(`${options.label ?? key} required`);
    }
    return value;
  };
}

const readStringParam = reader((raw, { trim = true, allowEmpty }) => {
  if (typeof raw !== "string") return undefined;
  const text = trim ? raw.trim() : raw;
  return text || allowEmpty ? text : undefined;
});

const readNumberParam = reader((raw, { integer }) => {
  const number = typeof raw === "string" ? Number.parseFloat(raw) : raw;
  if (typeof number !== "number" || !Number.isFinite(number)) return undefined;
  return integer ? Math.trunc(number) : number;
});

const readStringArrayParam = reader((raw) => {
  const texts = [raw].flat().flatMap((item) => (typeof item === "string" && item.trim()) || []);
  return texts.length > 0 ? texts : undefined;
});

module.exports = {
  ToolInputError,
  jsonResult,
  optionalStringEnum,
  readNumberParam,
  readStringArrayParam,
  readStringParam,
  stringEnum,
  textResult,
};
