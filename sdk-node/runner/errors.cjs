// Turns whatever a plugin throws into the protocol's errors.

const { inspect, types } = require("node:util");

const Code = {
  badMessage: -32700,
  unknownMethod: -32601,
  failed: -31000,
  tooLarge: -31004,
  invalidConfig: -31006,
  notFound: -31010,
};

const MAX_CAUSES = 8;
const MAX_ERROR_CHARACTERS = 64 * 1024;

/** @typedef {{hint?: string, trace?: string, code?: string}} ErrorData */
/** @typedef {{code: number, message: string, data?: ErrorData}} WireError */

/** A failure of the runner's own, which keeps its code on the wire. */
class ProtocolError extends Error {
  /** @param {number} code @param {string} message @param {ErrorData} [data] */
  constructor(code, message, data) {
    super(message);
    this.code = code;
    this.data = data;
  }
}

/** A request to the host failed. If the plugin lets it escape, it is the plugin's own failure. */
class HostError extends Error {
  name = "HostError";

  /** @param {WireError} error */
  constructor({ code, message, data }) {
    super(message);
    /** The protocol's code, unless a service's provider gave the failure one of its own. */
    this.code = data?.code ?? code;
    this.hint = data?.hint;
  }
}

/**
 * The message with those of its causes: "fetch failed" alone tells nobody anything.
 * @param {unknown} error
 * @returns {string}
 */
function messageOf(error, depth = 0) {
  if (typeof error === "string") return error;
  if (!(error instanceof Error || types.isNativeError(error))) return inspect(error);
  const message = String(error.message || error.name);
  const cause = error.cause ?? (error instanceof AggregateError ? error.errors[0] : undefined);
  if (cause == null || depth === MAX_CAUSES) return message;
  const reason = messageOf(cause, depth + 1);
  return message.includes(reason) ? message : `${message}: ${reason}`;
}

/**
 * Stacks only. An HTTP client's error also holds the request, credentials included.
 * @param {unknown} error
 * @returns {string}
 */
function traceOf(error, depth = 0) {
  if (!(error instanceof Error) || !error.stack) return messageOf(error);
  if (error.cause == null || depth === MAX_CAUSES) return error.stack;
  return `${error.stack}\nCaused by ${traceOf(error.cause, depth + 1)}`;
}

/** @param {unknown} error @returns {WireError} */
function toWire(error, code = Code.failed) {
  if (error instanceof ProtocolError) {
    return { code: error.code, message: error.message, data: error.data };
  }
  return {
    code,
    message: messageOf(error).slice(0, MAX_ERROR_CHARACTERS),
    data: {
      hint: error instanceof HostError ? error.hint : undefined,
      code: error instanceof HostError && typeof error.code === "string" ? error.code : undefined,
      trace: traceOf(error).slice(0, MAX_ERROR_CHARACTERS),
    },
  };
}

module.exports = { Code, HostError, ProtocolError, messageOf, toWire, traceOf };
