// Forms that tutorials for Cordis teach, and that Cordis itself would refuse or take for something else.

import { asListener } from "./events.mjs";

/** @import { Json } from "../../types/index.js" */

/** Ends a plugin's start, to begin again once the services that it has just asked for are there. */
export class Redeclared extends Error {}

/** @param {Json} ctx @param {string[]} names */
function declareNeeds({ fiber, reflect }, names) {
  const added = names.filter((name) => !(name in fiber.inject));
  if (added.length === 0) return;
  for (const name of added) fiber.inject[name] = null;
  fiber.await().catch(() => reflect.notify(added));
  throw new Redeclared(`waiting for ${added.join(", ")}`);
}

/** @param {Json} root @returns {Json} The context to mount plugins on. */
export function withShorthands(root) {
  // For a service's methods that write `ctx` for `this.ctx`. The root can read every service.
  Object.assign(globalThis, { ctx: root });
  return root.extend({
    // A reload replaces the whole process, so there is nothing to accept.
    hmr: { accept() {} },

    /** @this {Json} @param {string[]} names @param {unknown} callback */
    inject(names, callback) {
      if (typeof callback === "function") return this.registry.inject(names, callback);
      return declareNeeds(this, names);
    },

    /** @this {Json} @param {Json[]} args */
    waterfall(...args) {
      const [name, transform] = args;
      const listener = args.length === 2 && asListener(name, transform);
      return listener ? this.on(name, listener) : this.events.waterfall(...args);
    },
  });
}
