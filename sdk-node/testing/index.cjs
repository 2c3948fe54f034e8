// Runs the plugin under test on a real host with throwaway state.

const { spawn } = require("node:child_process");
const { once } = require("node:events");
const { createInterface } = require("node:readline");

/** @import { Socket } from "node:net" */
/** @import { Json } from "../types/index.js" */

/** @type {typeof import("../types/testing.js").loadPlugin} */
async function loadPlugin({ folder, ...settings } = {}) {
  const binary = process.env.OPENCLAW_BINARY ?? "openclaw";
  const host = spawn(binary, ["plugin", "test-host"], { stdio: ["pipe", "pipe", "inherit"] });
  await once(host, "spawn").catch((error) => {
    const hint = "run the tests with `openclaw plugin test`, or set OPENCLAW_BINARY";
    throw new Error(`cannot run ${binary}: ${error.message}\nhint: ${hint}`);
  });
  const closed = once(host, "close");
  const answers = createInterface({ input: host.stdout })[Symbol.asyncIterator]();
  // A host that has gone shows as a missing answer.
  host.stdin.on("error", () => {});

  const handles = [host, /** @type {Socket} */ (host.stdout)];
  let waiting = 0;
  /**
   * The host keeps the process alive only while it is awaited, so that a test which fails before
   * `close` does not hang the run.
   * @template T
   * @param {Promise<T>} promise
   */
  async function waitFor(promise) {
    if (waiting++ === 0) for (const handle of handles) handle.ref();
    try {
      return await promise;
    } finally {
      if (--waiting === 0) for (const handle of handles) handle.unref();
    }
  }

  /** @type {(method: string, params?: object) => Promise<Json>} */
  async function ask(method, params) {
    host.stdin.write(`${JSON.stringify({ method, params })}\n`);
    const { done, value } = await waitFor(answers.next());
    if (done) throw new Error("the test host has gone; its stderr says why");
    const { result, error } = JSON.parse(value);
    if (error) throw new Error(error);
    return result;
  }

  async function close() {
    host.stdin.end();
    await waitFor(closed);
  }

  await ask("load", { folder, settings }).catch(async (error) => {
    await close();
    throw error;
  });
  return {
    call: (name, args) => ask("call", { name, arguments: args }),
    emit: (event, payload, context) => ask("emit", { event, payload, context }),
    tools: () => ask("tools"),
    store: () => ask("store"),
    logs: () => ask("logs"),
    restart: () => ask("restart"),
    close,
  };
}

module.exports = { loadPlugin };
