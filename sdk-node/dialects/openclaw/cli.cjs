// Upstream's `registerCli`. A command runs in the plugin's own process, so what it prints is collected
// for its caller, and its `process.exit` ends the command and not the plugin.

const { AsyncLocalStorage } = require("node:async_hooks");
const { createRequire } = require("node:module");
const { Readable } = require("node:stream");
const { format } = require("node:util");
const { messageOf, traceOf } = require("../../runner/errors.cjs");
const { note } = require("./unsupported.cjs");

/** @import { Runtime } from "../../runner/lifecycle.cjs" */
/** @import { Json } from "../../types/index.js" */
/** @typedef {"stdout" | "stderr"} Stream */

const MAX_OUTPUT_CHARACTERS = 8 * 1024 * 1024;

/** One run of a command. */
class Invocation {
  stdout = "";
  stderr = "";
  /** @type {number | undefined} Set once it has ended. */
  code;
  #answer;
  /** Nobody is there to answer a question. */
  stdin = new Readable({
    read: () => this.fail("this command asks for input, which a plugin cannot be given here"),
  });

  /** @param {(output: object) => void} answer */
  constructor(answer) {
    this.#answer = answer;
  }

  /** @param {Stream} stream @param {string} text */
  write(stream, text) {
    if (this[stream].length + text.length <= MAX_OUTPUT_CHARACTERS) this[stream] += text;
    else this.fail("the command printed more than 8 MiB");
  }

  /** @param {string} reason */
  fail(reason) {
    this.stderr += `error: ${reason}\n`;
    this.end(1);
  }

  /** @param {unknown} code */
  end(code = process.exitCode) {
    if (this.code !== undefined) return;
    process.exitCode = undefined;
    this.code = Number(code ?? 0) & 0xff;
    this.#answer({ stdout: this.stdout, stderr: this.stderr, code: this.code });
  }
}

/** @type {AsyncLocalStorage<Invocation> | undefined} Made at the first run: it slows every promise. */
let invocations;

function divertProcess() {
  /** @type {AsyncLocalStorage<Invocation>} */
  const storage = new AsyncLocalStorage();
  for (const name of /** @type {Stream[]} */ (["stdout", "stderr"])) {
    const write = process[name].write.bind(process[name]);
    process[name].write = (/** @type {Json} */ chunk, /** @type {Json[]} */ ...rest) => {
      const invocation = storage.getStore();
      if (!invocation || invocation.code !== undefined) return write(chunk, ...rest);
      invocation.write(name, Buffer.from(chunk).toString());
      rest.find((it) => typeof it === "function")?.();
      return true;
    };
  }
  const { exit, stdin } = process;
  Object.defineProperty(process, "stdin", { get: () => storage.getStore()?.stdin ?? stdin });
  process.exit = (code) => {
    const invocation = storage.getStore();
    if (!invocation) return exit(code);
    invocation.end(code ?? undefined);
    throw new Error("the command has exited");
  };
  require("node:module").syncBuiltinESMExports();
  process.setUncaughtExceptionCaptureCallback((error) => {
    const invocation = storage.getStore();
    if (invocation) invocation.fail(messageOf(error));
    else process.emit("uncaughtException", error);
  });
  return storage;
}

/** @param {Runtime} runtime */
function createProgram({ entry }) {
  /** @type {Json} */
  let commander;
  try {
    commander = createRequire(entry.main)("commander");
  } catch (cause) {
    throw new Error("Commander is missing; `openclaw plugin install` fetches it", { cause });
  }
  // Commander's own mistakes are wrong usage.
  return new commander.Command("openclaw").exitOverride((/** @type {Json} */ { exitCode, code }) =>
    process.exit(exitCode && code !== "commander.error" ? 2 : exitCode),
  );
}

/**
 * @param {Runtime} runtime
 * @param {(context: Json) => unknown} registrar
 * @param {Json} options
 * @param {import("./upstream.cjs").Setting} setting
 */
function addPrograms(runtime, registrar, options, setting) {
  const { commands = [], descriptors = [], parentPath = [] } = options ?? {};
  const names = [...commands, ...descriptors.map((/** @type {Json} */ it) => it.name)];
  if (parentPath.length > 0) return note(`A command under \`openclaw ${parentPath.join(" ")}\``);
  if (names.length === 0) return note("api.registerCli without `commands`");

  /** @param {Stream} stream */
  const to =
    (stream) =>
    (/** @type {unknown[]} */ ...values) =>
      process[stream].write(`${format(...values)}\n`);
  const logger = { ...runtime.logger, info: to("stdout"), warn: to("stderr"), error: to("stderr") };

  /** @param {Invocation} invocation @param {string[]} words */
  const execute = async (invocation, words) => {
    try {
      const program = createProgram(runtime);
      await registrar({ ...setting, program, logger, parentPath });
      await program.parseAsync(words, { from: "user" });
      invocation.end();
    } catch (error) {
      if (invocation.code === undefined) runtime.logger.error(traceOf(error));
      invocation.fail(messageOf(error));
    }
  };
  for (const name of names) {
    runtime.registry.addNamed("programs", { name }, ({ args }) => {
      invocations ??= divertProcess();
      return new Promise((answer) => {
        const invocation = new Invocation(answer);
        invocations?.run(invocation, execute, invocation, [name, ...args]);
      });
    });
  }
}

module.exports = { addPrograms };
