// For files, processes and the log. Node's modules are loaded at first use, to keep the start quick.

const path = require("node:path");
const { current } = require("../current.cjs");

/** @import { Json } from "../../../types/index.js" */

const MAX_OUTPUT_BYTES = 16 * 1024 * 1024;

const resolveStateDir = () => current.runtime?.plugin.dataDir ?? require("node:os").homedir();

const resolvePreferredOpenClawTmpDir = () => require("node:os").tmpdir();

/** @param {string} file @param {string} [base] Where a relative path starts. */
const resolveUserPath = (file, base) =>
  path.resolve(
    typeof base === "string" ? base : "",
    file.trim().replace(/^~(?=\/|$)/, resolveStateDir),
  );

/** @param {number} ms */
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** @param {string} name @returns {Json} */
function createSubsystemLogger(name) {
  /** @param {"debug" | "info" | "warn" | "error"} level */
  const at =
    (level) =>
    (/** @type {unknown[]} */ ...values) =>
      (current.runtime?.logger ?? console)[level](`[${name}]`, ...values);
  return {
    subsystem: name,
    trace: at("debug"),
    debug: at("debug"),
    info: at("info"),
    raw: at("info"),
    warn: at("warn"),
    error: at("error"),
    fatal: at("error"),
    isEnabled: () => true,
    child: (/** @type {string} */ child) => createSubsystemLogger(`${name}/${child}`),
  };
}

/** A damaged file is an error: a fallback would be saved over it. @param {string} file @param {unknown} fallback */
async function readJsonFileWithFallback(file, fallback) {
  try {
    const text = await require("node:fs/promises").readFile(file, "utf8");
    return { value: JSON.parse(text), exists: true };
  } catch (cause) {
    if (/** @type {Json} */ (cause).code === "ENOENT") return { value: fallback, exists: false };
    throw new Error(`cannot read ${file}`, { cause });
  }
}

/** @param {string} file @param {unknown} value */
async function writeJsonFileAtomically(file, value) {
  const fs = require("node:fs/promises");
  const staged = `${file}.${crypto.randomUUID()}`;
  await fs.mkdir(path.dirname(file), { recursive: true });
  await fs.writeFile(staged, `${JSON.stringify(value, null, 2)}\n`, { mode: 0o600, flush: true });
  await fs.rename(staged, file);
}

/**
 * Rejects only if the program cannot be started or prints too much.
 * @param {string[]} argv
 * @param {number | {timeoutMs?: number, cwd?: string, input?: string, env?: Json, signal?: AbortSignal}} options
 */
function runCommandWithTimeout([program, ...args], options = {}) {
  const { timeoutMs, cwd, input, env, signal } =
    typeof options === "number" ? /** @type {Json} */ ({ timeoutMs: options }) : options;
  return new Promise((resolve, reject) => {
    const child = require("node:child_process").execFile(
      program,
      args,
      {
        cwd,
        signal,
        env: { ...process.env, ...env },
        timeout: timeoutMs && Math.ceil(timeoutMs),
        killSignal: "SIGKILL",
        maxBuffer: MAX_OUTPUT_BYTES,
      },
      (error, stdout, stderr) => {
        if (typeof error?.code === "string") return reject(error);
        const { pid, exitCode: code, signalCode, killed } = child;
        const termination = killed ? "timeout" : signalCode ? "signal" : "exit";
        resolve({ pid, stdout, stderr, code, signal: signalCode, killed, termination });
      },
    );
    // A program may exit without reading its input.
    child.stdin?.on("error", () => {}).end(input);
  });
}

module.exports = {
  createSubsystemLogger,
  readJsonFileWithFallback,
  resolvePreferredOpenClawTmpDir,
  resolveStateDir,
  resolveUserPath,
  runCommandWithTimeout,
  sleep,
  writeJsonFileAtomically,
};
