const { Call } = require("./call.cjs");
const { Code, HostError, ProtocolError, messageOf, toWire } = require("./errors.cjs");
const { flushFrames, readFrames, writeFrame } = require("./frames.cjs");
const { Parents } = require("./parents.cjs");

/** @import { CallOptions, Json } from "../types/index.js" */
/** @typedef {(params: Json, call: Call) => unknown} Method */

/** The two-way JSON-RPC peer. It knows nothing of plugins. */
class Link {
  /** @type {Map<number, Call>} */
  #serving = new Map();
  /** @type {Map<number, {resolve(result: Json): void, reject(error: unknown): void, onProgress?(report: Json): void, owner?: Call}>} */
  #waiting = new Map();
  parents = new Parents();
  /** @type {Map<string, (params: Json) => void>} What to do with the host's notifications. */
  listeners = new Map();
  #lastId = 0;
  #methods;
  #beforeAnswer;

  /**
   * @param {Record<string, Method>} methods
   * @param {() => void} beforeAnswer Sends what the host must know by the time that a call ends.
   */
  constructor(methods, beforeAnswer) {
    this.#methods = new Map(Object.entries(methods));
    this.#beforeAnswer = beforeAnswer;
  }

  open() {
    process.on("exit", flushFrames);
    readFrames((frame) => this.#receive(frame));
  }

  /**
   * Written at once, since the code that logs or reports progress may go on to block or crash.
   * @type {(method: string, params: object) => void}
   */
  notify = (method, params) => {
    writeFrame(JSON.stringify({ jsonrpc: "2.0", method, params }));
    flushFrames();
  };

  /**
   * @param {string} method
   * @param {object} fields
   * @param {{signal?: AbortSignal, onProgress?(report: Json): void, owner?: Call}} [options]
   * @returns {Promise<Json>}
   */
  request(method, fields, { signal, onProgress, owner } = {}) {
    let abort = () => {};
    const answer = new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      const id = ++this.#lastId;
      const params = { ...fields, parent: this.parents.current(this.#serving.size)?.id };
      writeFrame(JSON.stringify({ jsonrpc: "2.0", id, method, params }));
      this.#waiting.set(id, { resolve, reject, onProgress, owner });
      abort = () => this.#withdraw(id, signal?.reason);
    });
    if (!signal) return answer;
    signal.addEventListener("abort", abort);
    return answer.finally(() => signal.removeEventListener("abort", abort));
  }

  /** @param {number} id @param {unknown} reason */
  #withdraw(id, reason) {
    this.#waiting.get(id)?.reject(reason);
    if (this.#waiting.delete(id)) this.notify("$/cancel", { id });
  }

  /**
   * A request that is cancelled with the call that makes it, or by `signal`.
   * @param {string} method @param {object} fields @param {CallOptions} options
   * @returns {Promise<Json>}
   */
  nested(method, fields, { signal, onProgress }) {
    return this.request(method, fields, {
      signal,
      owner: this.parents.current(this.#serving.size),
      onProgress: ({ progress, total, message }) => onProgress?.(progress, total, message),
    });
  }

  /** @param {string} frame */
  #receive(frame) {
    let id, method, params, result, error;
    try {
      ({ id, method, params, result, error } = JSON.parse(frame));
    } catch (cause) {
      writeError(null, new ProtocolError(Code.badMessage, messageOf(cause)));
      return;
    }
    if (method === undefined) {
      const waiter = this.#waiting.get(id);
      this.#waiting.delete(id);
      if (error) waiter?.reject(new HostError(error));
      else waiter?.resolve(result);
    } else if (id !== undefined) {
      this.#serve(id, method, params ?? {});
    } else if (method === "$/progress") {
      try {
        this.#waiting.get(params?.id)?.onProgress?.(params);
      } catch (cause) {
        this.#withdraw(params.id, cause);
      }
    } else if (method === "$/cancel") {
      const call = this.#serving.get(params?.id);
      if (call && this.#end(call)) this.#cancel(call);
    } else {
      this.listeners.get(method)?.(params);
    }
  }

  /** @param {Call} call */
  #cancel(call) {
    call.cancel();
    for (const [id, { owner }] of this.#waiting) {
      if (owner === call) this.#withdraw(id, call.signal.reason);
    }
  }

  /** @param {number} id @param {string} name @param {Json} params */
  #serve(id, name, params) {
    const call = new Call(id, params.progress === true, this.notify);
    call.workspaceDir = params.context?.workspaceDir;
    this.#serving.set(id, call);
    try {
      const method = this.#methods.get(name);
      if (!method) throw new ProtocolError(Code.unknownMethod, `unknown method ${name}`);
      const result = /** @type {Json} */ (this.parents.run(method, params, call));
      if (typeof result?.then === "function") this.#answerLater(call, result);
      else this.#answer(call, result);
    } catch (error) {
      this.#fail(call, error);
    }
  }

  /** @param {Call} call @param {PromiseLike<unknown>} result */
  async #answerLater(call, result) {
    try {
      this.#answer(call, await result);
    } catch (error) {
      this.#fail(call, error);
    }
  }

  /** Throws, leaving the call open, if the result cannot be sent. @param {Call} call @param {unknown} result */
  #answer(call, result) {
    if (call.ended) return;
    const json = encodeResult(result);
    this.#beforeAnswer();
    writeFrame(`{"jsonrpc":"2.0","id":${call.id},"result":${json}}`);
    this.#end(call);
  }

  /** @param {Call} call @param {unknown} error */
  #fail(call, error) {
    if (this.#end(call)) writeError(call.id, error);
  }

  /** Returns whether the call was still open. @param {Call} call */
  #end(call) {
    call.ended = true;
    return this.#serving.delete(call.id);
  }
}

/** @param {unknown} result */
function encodeResult(result) {
  try {
    const json = JSON.stringify(result ?? null);
    if (json === undefined) throw new TypeError(`it is a ${typeof result}`);
    return json;
  } catch (cause) {
    throw new Error("the result cannot be written as JSON", { cause });
  }
}

/** @param {number | null} id @param {unknown} error */
function writeError(id, error) {
  writeFrame(JSON.stringify({ jsonrpc: "2.0", id, error: toWire(error) }));
}

exports.Link = Link;
