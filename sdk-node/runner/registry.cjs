const { Code, ProtocolError } = require("./errors.cjs");

/** @import { Call } from "./call.cjs" */
/** @import { HookOptions, Json } from "../types/index.js" */
/** @typedef {(params: Json, call: Call) => unknown} Run Gets the params of the host's request. */
/** @typedef {Map<string, {declaration: unknown, run?: Run}>} Table */
/** @typedef {"tools" | "hooks" | "routes" | "commands" | "methods" | "programs" | "services"} Callable */

/** What the plugin offers, in the protocol's terms. Each `add` returns its own undo. */
class Registry {
  /** @type {Record<Callable | "requires" | "background" | "notes", Table>} */
  #tables = {
    tools: new Map(),
    hooks: new Map(),
    routes: new Map(),
    commands: new Map(),
    methods: new Map(),
    programs: new Map(),
    services: new Map(),
    requires: new Map(),
    background: new Map(),
    notes: new Map(),
  };
  /** @type {Map<string, number>} */
  #hooksPerEvent = new Map();
  #requirements = 0;
  #changed = false;
  /** @type {((registrations: object) => void) | undefined} */
  #listener;

  /** @param {{name: string} & Record<string, unknown>} declaration @param {Run} run */
  addTool(declaration, run) {
    if (this.#tables.tools.has(declaration.name)) {
      throw new Error(`the tool "${declaration.name}" is already registered`);
    }
    return this.#add(this.#tables.tools, declaration.name, declaration, run);
  }

  /** @param {{event: string} & HookOptions} declaration @param {Run} run */
  addHook(declaration, run) {
    // Counted per event, so that an optional handler of one event does not renumber the others.
    const count = (this.#hooksPerEvent.get(declaration.event) ?? 0) + 1;
    this.#hooksPerEvent.set(declaration.event, count);
    const id = `${declaration.event}#${count}`;
    return this.#add(this.#tables.hooks, id, { id, ...declaration }, run);
  }

  /** Replaces the plugin's own route of that path. @param {{path: string, match: string, auth: string}} declaration @param {Run} run */
  addRoute(declaration, run) {
    const id = `${declaration.match} ${declaration.path}`;
    return this.#add(this.#tables.routes, id, { id, ...declaration }, run);
  }

  /**
   * Replaces the plugin's own of that name.
   * @param {"commands" | "methods" | "programs"} kind
   * @param {{name: string} & Record<string, unknown>} declaration
   * @param {Run} run
   */
  addNamed(kind, declaration, run) {
    return this.#add(this.#tables[kind], declaration.name, declaration, run);
  }

  /** A sentence for `plugin install` and `plugin inspect` to show. @param {string} text */
  addNote(text) {
    return this.#tables.notes.has(text) ? undefined : this.#add(this.#tables.notes, text, text);
  }

  /** @param {{name: string, version: string, methods: string[]}} declaration @param {Run} run */
  addService(declaration, run) {
    if (this.#tables.services.has(declaration.name)) {
      throw new Error(`the service "${declaration.name}" is already provided`);
    }
    return this.#add(this.#tables.services, declaration.name, declaration, run);
  }

  /** @param {{name: string, version?: string, optional: boolean}} declaration */
  addRequirement(declaration) {
    return this.#add(this.#tables.requires, String(++this.#requirements), declaration);
  }

  /** @param {string} name */
  addBackground(name) {
    if (this.#tables.background.has(name)) {
      throw new Error(`the service "${name}" is already registered`);
    }
    return this.#add(this.#tables.background, name, name);
  }

  /** @param {Callable} kind @param {string} key */
  find(kind, key) {
    const entry = this.#tables[kind].get(key);
    if (!entry?.run)
      throw new ProtocolError(Code.notFound, `"${key}" is not among the plugin's ${kind}`);
    return entry.run;
  }

  /** Everything registered. The caller must send it to the host. */
  take() {
    this.#changed = false;
    return Object.fromEntries(
      Object.entries(this.#tables).map(([kind, table]) => [
        kind,
        Array.from(table.values(), (entry) => entry.declaration),
      ]),
    );
  }

  /** @param {(registrations: object) => void} listener */
  onChange(listener) {
    this.#listener = listener;
    this.announce();
  }

  /** Tells the listener of changes that it has not heard of. */
  announce = () => {
    if (this.#changed) this.#listener?.(this.take());
  };

  /** @param {Table} table @param {string} key @param {unknown} declaration @param {Run} [run] */
  #add(table, key, declaration, run) {
    // Copied now, so that a schema that JSON cannot hold fails at the line that registers it.
    const entry = { declaration: JSON.parse(JSON.stringify(declaration)), run };
    table.set(key, entry);
    this.#noteChange();
    return () => {
      if (table.get(key) !== entry) return;
      table.delete(key);
      this.#noteChange();
    };
  }

  #noteChange() {
    if (!this.#changed) queueMicrotask(this.announce);
    this.#changed = true;
  }
}

exports.Registry = Registry;
