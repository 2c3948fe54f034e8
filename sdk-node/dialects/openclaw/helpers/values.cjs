// For ids, text and other plain values.

const { messageOf } = require("../../../runner/errors.cjs");

const DEFAULT_ACCOUNT_ID = "default";

/** @param {unknown} value */
const normalizeOptionalString = (value) => (typeof value === "string" && value.trim()) || undefined;

/** @param {unknown} value */
const normalizeOptionalLowercaseString = (value) => normalizeOptionalString(value)?.toLowerCase();

/** @param {unknown} value */
const normalizeLowercaseStringOrEmpty = (value) => normalizeOptionalLowercaseString(value) ?? "";

/** An id that is safe in a path or a key. @param {unknown} value */
function normalizeOptionalAccountId(value) {
  const words = normalizeLowercaseStringOrEmpty(value).replace(/[^a-z0-9_-]+/g, "-");
  const id = words.replace(/^-+|-+$/g, "").slice(0, 64);
  return ["", "__proto__", "prototype", "constructor"].includes(id) ? undefined : id;
}

/** @param {unknown} value */
const normalizeAccountId = (value) => normalizeOptionalAccountId(value) ?? DEFAULT_ACCOUNT_ID;

/** @param {unknown} value */
const normalizeAgentId = (value) => normalizeOptionalAccountId(value) ?? "main";

/** @param {unknown} key Such as `agent:main:subagent:1`. */
function parseAgentSessionKey(key) {
  const [, agentId, rest] = /^agent:([^:]+):(.+)$/.exec(normalizeLowercaseStringOrEmpty(key)) ?? [];
  return agentId ? { agentId, rest } : null;
}

/** @param {unknown} value */
const isRecord = (value) => typeof value === "object" && value !== null && !Array.isArray(value);

/** @param {unknown} error */
const formatErrorMessage = (error) => messageOf(error);

/** @param {string} text */
const escapeRegExp = (text) => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");

/** Never cuts a character in two. @param {string} text @param {number} length */
const truncateUtf16Safe = (text, length) =>
  text.slice(0, Math.max(0, length)).replace(/[\ud800-\udbff]$/, "");

/** @param {string} text */
function safeParseJson(text) {
  try {
    return JSON.parse(text);
  } catch {
    return null;
  }
}

module.exports = {
  DEFAULT_ACCOUNT_ID,
  escapeRegExp,
  formatErrorMessage,
  isRecord,
  normalizeAccountId,
  normalizeAgentId,
  normalizeLowercaseStringOrEmpty,
  normalizeOptionalAccountId,
  normalizeOptionalLowercaseString,
  normalizeOptionalString,
  parseAgentSessionKey,
  safeParseJson,
  truncateUtf16Safe,
};
