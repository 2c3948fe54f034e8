// For agents: the tools and hooks of a running `openclaw serve`. See docs/embedding.md.

const { readFileSync } = require("node:fs");
const { homedir } = require("node:os");
const { join } = require("node:path");
const { text } = require("node:stream/consumers");
const { messageOf } = require("../runner/errors.cjs");

/** @import { IncomingMessage } from "node:http" */
/** @import { Client as Api, ClientOptions } from "../types/client.js" */
/** @import { Json } from "../types/schema.js" */

/** @type {Record<string, string>} */
const KINDS = {
  "-32700": "bad_message",
  "-32601": "unknown_method",
  "-32602": "invalid_arguments",
  "-31000": "failed",
  "-31001": "cancelled",
  "-31002": "timeout",
  "-31003": "crashed",
  "-31004": "too_large",
  "-31005": "busy",
  "-31006": "invalid_config",
  "-31007": "unavailable",
  "-31008": "denied",
  "-31009": "blocked",
  "-31010": "not_found",
};

/** @type {Record<number, string>} */
const REFUSALS = { 401: "unauthorized", 403: "unauthorized", 413: "too_large", 429: "busy" };
const SERVE = "run `openclaw serve`, or pass the url and token of a host that is running";

class ClientError extends Error {
  name = "ClientError";

  /** @param {string} kind @param {string} message @param {string} [hint] */
  constructor(kind, message, hint) {
    super(message);
    this.kind = kind;
    this.hint = hint;
  }
}

/** This machine's token is never sent to another. @param {URL} url */
function localToken(url) {
  if (!["127.0.0.1", "[::1]", "localhost"].includes(url.hostname)) {
    throw new ClientError("unauthorized", `no token for ${url.host}`, "set OPENCLAW_TOKEN");
  }
  const state = process.env.OPENCLAW_STATE_DIR || join(homedir(), ".openclaw");
  try {
    return readFileSync(join(state, "host/token"), "utf8");
  } catch (error) {
    throw new ClientError("unauthorized", `cannot read the token: ${messageOf(error)}`, SERVE);
  }
}

class Client {
  #url;
  #headers;
  #agent;

  /** @param {ClientOptions} options */
  constructor({ url = "http://127.0.0.1:18900", token, agent } = {}) {
    if (!/^https?:\/\//.test(url)) throw new TypeError("url must begin with http:// or https://");
    this.#url = new URL(`${url.replace(/\/+$/, "")}/rpc`);
    const secret = token || process.env.OPENCLAW_TOKEN || localToken(this.#url);
    this.#headers = {
      authorization: `Bearer ${secret.trim()}`,
      "content-type": "application/json",
    };
    this.#agent = agent;
  }

  /** @type {Api["tools"]} */
  async tools(options) {
    return (await this.request("tools.list", { agent: this.#agent }, options)).tools;
  }

  /** @type {Api["call"]} */
  async call(name, args, options) {
    const params = { name, arguments: args, agent: this.#agent };
    const result = await this.request("tools.call", params, options);
    /** @type {Json[]} */
    const blocks = result.content;
    const texts = blocks.filter((block) => block.type === "text").map((block) => block.text);
    return { isError: false, ...result, text: texts.join("\n") };
  }

  /** @type {Api["emit"]} */
  emit(event, payload, options) {
    return this.request("hooks.emit", { event, payload, context: options?.context }, options);
  }

  /** @type {Api["request"]} */
  async request(method, params = {}, { signal } = {}) {
    const message = JSON.stringify({ jsonrpc: "2.0", id: 1, method, params });
    const { status, body } = await this.#post(message, signal).catch((error) => {
      signal?.throwIfAborted();
      throw new ClientError("unreachable", `${this.#url.host}: ${messageOf(error)}`, SERVE);
    });
    if (status !== 200) {
      const kind = REFUSALS[status] ?? "unavailable";
      throw new ClientError(kind, `HTTP ${status}: ${body.slice(0, 500)}`);
    }
    const { result, error } = JSON.parse(body);
    if (!error) return result;
    throw new ClientError(KINDS[error.code] ?? "failed", error.message, error.data?.hint);
  }

  /**
   * Not `fetch`, which gives up after five minutes whatever the tool's deadline.
   * @param {string} message @param {AbortSignal} [signal]
   */
  async #post(message, signal) {
    const http = this.#url.protocol === "https:" ? require("node:https") : require("node:http");
    // A connection of its own: one that a stopping host had just closed would fail the call.
    const options = { method: "POST", headers: this.#headers, signal, agent: false };
    /** @type {IncomingMessage} */
    const response = await new Promise((resolve, reject) => {
      http.request(this.#url, options, resolve).on("error", reject).end(message);
    });
    return { status: response.statusCode ?? 0, body: await text(response) };
  }
}

module.exports = { Client, ClientError };
