// One Cordis context, with the services that plugins take for granted, and the entries mounted on it.

import path from "node:path";
import { Context, Logger } from "@deepseek-ai/cordis";
import { Group, interpolate, Loader } from "@deepseek-ai/cordis-plugin-loader";
import { SystemPrompt } from "@deepseek-ai/dsh-system-prompt";
import { Code, messageOf, ProtocolError, traceOf } from "../../runner/errors.cjs";
import { bridgeEvents } from "./events.mjs";
import { borrowServices, offerServices } from "./services.mjs";
import { Redeclared, withShorthands } from "./shorthands.mjs";
import { offerTools, Tools } from "./tools.mjs";

/** @import { Runtime } from "../../runner/lifecycle.cjs" */
/** @import { Json } from "../../types/index.js" */

const PROMPT = "@deepseek-ai/dsh-system-prompt";
const TOOLS = "@deepseek-ai/dsh-tools";
const WEB = "@deepseek-ai/dsh-web";
const ACTIVE = 2;

export class Application {
  /** @type {Json} */
  #root = new Context();
  /** @type {Json} The loader's. */
  #fiber;
  /** @type {unknown} The first failure of an import that the loader made. */
  #importError;
  #runtime;

  /** @param {Runtime} runtime */
  constructor(runtime) {
    this.#runtime = runtime;
    /** @type {Json} */
    const exporter = {
      levels: { default: 2 },
      /** @param {Json} message */
      export: (message) => {
        if (message.args[0] instanceof Redeclared) return;
        const log = /** @type {Json} */ (runtime.logger)[message.type];
        log(`[${message.name}] ${Logger.format(exporter, message)}`);
      },
    };
    this.#root.logger.exporter(exporter);
  }

  /** @param {string} name A file, or a package. @returns {Promise<Json>} */
  async importPlugin(name) {
    // These two are on the root, where every plugin sees them. Their entries only configure them.
    if (name === PROMPT || name === TOOLS) return () => {};
    if (name === "cordis:group") return Group;
    const exported = path.isAbsolute(name)
      ? await this.#runtime.importFile(name)
      : await import(name === WEB ? "./web.mjs" : name);
    return Loader.prototype.unwrapExports(exported);
  }

  /** @param {Json[]} entries */
  async start(entries) {
    const root = this.#root;
    /** @param {string} name */
    const configOf = (name) => interpolate(root, entries.find((it) => it.name === name)?.config);
    new SystemPrompt(
      root,
      SystemPrompt.Config({ includeHarnessIdentity: false, ...configOf(PROMPT) }),
    );
    new Tools(root, Tools.Config(configOf(TOOLS) ?? {}));
    offerTools(root, this.#runtime);
    bridgeEvents(root, this.#runtime);
    const optionals = borrowServices(root, this.#runtime);

    this.#fiber = await withShorthands(root).plugin(Loader);
    /** @param {string} name */
    root.loader.import = (name) =>
      this.importPlugin(name).catch((error) => {
        this.#importError ??= error;
        throw error;
      });
    await root.loader.root.update(entries);
    await this.#settle();
    if (this.#fibers().some((fiber) => "web" in fiber.inject) && !root.get("web", false)) {
      root.plugin(await this.importPlugin(WEB));
      await this.#settle();
    }
    await this.#checkEntries(optionals);
    await offerServices(root, this.#runtime, optionals.length > 0);
  }

  async stop() {
    await Promise.all(
      this.#fibers()
        .filter((it) => it.entry)
        .map((it) => it.dispose()),
    );
    await this.#fiber?.dispose();
  }

  /** @returns {Json[]} */
  #fibers() {
    return [...this.#root.registry.values()].flatMap((runtime) => [...runtime.fibers]);
  }

  /** Waits until nothing is loading or unloading. One plugin's start may set off another's. */
  async #settle() {
    for (;;) {
      await new Promise(setImmediate);
      const changing = this.#fibers().flatMap((fiber) => fiber.inertia ?? []);
      const tasks = [...changing, ...this.#root.loader.getTasks()];
      if (tasks.length === 0) return;
      await Promise.allSettled(tasks);
    }
  }

  /**
   * Cordis carries on without a plugin that fails or waits, which would lose a guard unnoticed.
   * @param {string[]} optionals The services that entries may be left waiting for.
   */
  async #checkEntries(optionals) {
    if (this.#importError) throw this.#importError;
    const waiting = [];
    for (const { fiber, options } of this.#root.loader.entries()) {
      if (!fiber?.uid || fiber.state === ACTIVE) continue;
      await fiber.await().catch((/** @type {unknown} */ error) => {
        if (error instanceof Redeclared) return;
        const message = `the entry "${options.id}" failed: ${messageOf(error)}`;
        throw new ProtocolError(Code.failed, message, { trace: traceOf(error) });
      });
      const missing = Object.keys(fiber.inject).filter((name) => !fiber.ctx.get(name));
      const message = `the entry "${options.id}" is pending, for want of ${missing.join(", ")}`;
      if (missing.every((name) => optionals.includes(name))) this.#runtime.logger.warn(message);
      else waiting.push(message);
    }
    if (waiting.length === 0) return;
    throw new ProtocolError(Code.failed, waiting.join("; "), {
      hint: "Add an entry that provides each service to cordis.yml, or list it under `requires` if another plugin does.",
    });
  }
}
