// Upstream's tool factories: functions from a session's context to its tools.

const { messageOf, traceOf } = require("../../runner/errors.cjs");
const { adaptTool } = require("./tools.cjs");

/** @import { Runtime } from "../../runner/lifecycle.cjs" */
/** @import { Run } from "../../runner/registry.cjs" */
/** @import { Json } from "../../types/index.js" */
/** @import { Setting } from "./upstream.cjs" */

const MAX_SESSIONS = 64;

/**
 * Offers what the factory gives the default agent. Each other session gets instances of its own.
 * @param {Runtime} runtime
 * @param {Setting} setting
 * @param {(context: Json) => Json} factory
 * @param {(tool: ReturnType<typeof adaptTool>) => () => void} offer
 */
function addFactory({ plugin, registry, logger }, { config, workspaceDir }, factory, offer) {
  /** @type {Map<string, Json[]>} */
  const sessions = new Map();
  /** @param {{agentId?: string, sessionKey?: string}} [caller] @returns {Json[]} */
  const toolsFor = ({ agentId = "default", sessionKey = `agent:${agentId}:main` } = {}) => {
    const key = JSON.stringify([agentId, sessionKey]);
    const tools =
      sessions.get(key) ??
      [
        factory({
          config,
          runtimeConfig: config,
          getRuntimeConfig: () => config,
          workspaceDir,
          agentDir: plugin.dataDir,
          agentId,
          sessionKey,
        }) ?? [],
      ].flat();
    sessions.delete(key);
    sessions.set(key, tools);
    if (sessions.size > MAX_SESSIONS) sessions.delete(sessions.keys().next().value ?? "");
    return tools;
  };

  /** One fault must not cost the plugin its other tools. @template T @param {() => T[]} work */
  const attempt = (work) => {
    try {
      return work();
    } catch (error) {
      logger.error(traceOf(error));
      registry.addNote(`A tool is left out: ${messageOf(error)}`);
      return [];
    }
  };

  return attempt(toolsFor)
    .filter(Boolean)
    .flatMap((tool) => {
      /** @type {Run} */
      const run = (params, call) => {
        const own = toolsFor(params.context).find((it) => it?.name === tool.name);
        if (!own) throw new Error(`the plugin does not offer "${tool.name}" to this session`);
        return adaptTool(own).run(params, call);
      };
      return attempt(() => [offer({ declaration: adaptTool(tool).declaration, run })]);
    });
}

module.exports = { addFactory };
