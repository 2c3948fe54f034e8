// The members of `api` that only upstream's plugins use, and what such a plugin takes for granted.

const fs = require("node:fs");
const path = require("node:path");
const { adaptMethod } = require("./commands.cjs");
const { resolveUserPath } = require("./helpers/system.cjs");
const { createRuntime } = require("./runtime.cjs");
const { declining, note, withMissing } = require("./unsupported.cjs");

/** @import { Runtime } from "../../runner/lifecycle.cjs" */
/** @import { Json } from "../../types/index.js" */
/** @typedef {{config: Json, workspaceDir: string}} Setting */

const PROVIDERS = `Worker ModelCatalog Embedding MemoryEmbedding Speech RealtimeTranscription
  RealtimeVoice MediaUnderstanding TranscriptSource ImageGeneration VideoGeneration MusicGeneration
  WebFetch WebSearch Decision Compaction Migration`.replace(/\w+/g, "$&Provider");
const REGISTRARS = `Channel Provider ${PROVIDERS} ContextEngine MemoryCapability MemoryRuntime
  MemoryFlushPlan MemoryPromptSection MemoryPromptSupplement MemoryPromptPreparation
  MemoryCorpusSupplement HostedMediaResolver WidgetPresenter McpServerConnectionResolver
  GatewayAccessPolicy BoardWidgetContentKind SessionCatalog NodeCliFeature Reload NodeHostCommand
  NodeInvokePolicy SecurityAuditCollector GatewayDiscoveryService CliBackend TextTransforms
  ConfigMigration AutoEnableProbe InteractiveHandler AgentHarness CodexAppServerExtensionFactory
  AgentToolResultMiddleware SessionExtension TrustedToolPolicy ToolMetadata ControlUiDescriptor
  RuntimeLifecycle AgentEventSubscription SessionSchedulerJob SessionAction
  DetachedTaskRuntime`.replace(/\w+/g, "register$&");
const CALLS = `emitAgentEvent setRunContext getRunContext clearRunContext enqueueNextTurnInjection
  sendSessionAttachment scheduleSessionTurn unscheduleSessionTurnsByTag session agent runContext
  lifecycle`;

/**
 * Upstream hands out its whole config. Here that holds nothing but the plugin's own entry.
 * @param {Runtime} runtime
 * @param {Json} config
 * @returns {Setting}
 */
function settingOf({ plugin }, config) {
  const workspaceDir = path.join(plugin.dataDir, ".openclaw/workspace");
  return {
    workspaceDir,
    config: {
      agents: { defaults: { workspace: workspaceDir } },
      plugins: { entries: { [plugin.id]: { enabled: true, config } } },
    },
  };
}

/** Makes the folders that upstream would have, and notes what the manifest holds in vain. @param {Runtime} runtime @param {Setting} setting */
function prepare({ entry, plugin, registry }, { workspaceDir }) {
  const { release, unmetVersions, skills, mcpServers } = entry.upstream;
  fs.mkdirSync(workspaceDir, { recursive: true });
  for (const range of unmetVersions) {
    registry.addNote(`It asks for upstream OpenClaw ${range}, and this host follows ${release}.`);
  }
  for (const name of mcpServers) note(`The manifest's MCP server "${name}"`);
  const names = skills.flatMap((/** @type {string} */ folder) =>
    skillsIn(path.join(plugin.root, folder)),
  );
  if (names.length > 0) {
    registry.addNote(`It has skills, which are not given to agents: ${names.join(", ")}.`);
  }
}

/** @param {string} folder A skill, or a folder of them. */
function skillsIn(folder) {
  if (fs.existsSync(path.join(folder, "SKILL.md"))) return [path.basename(folder)];
  if (!fs.statSync(folder, { throwIfNoEntry: false })?.isDirectory()) return [];
  /** @param {string} name */
  const isSkill = (name) =>
    name.endsWith(".md") || fs.existsSync(path.join(folder, name, "SKILL.md"));
  return fs.readdirSync(folder).filter(isSkill).sort();
}

/** @param {Json} api @param {Runtime} runtime @param {Setting} setting */
function addUpstreamMembers(api, runtime, setting) {
  const { plugin, registry, entry } = runtime;
  /** @type {Json[]} */
  const httpHandlers = [];
  /** @type {(req: Json, res: Json) => Promise<boolean>} */
  const firstToClaim = async (req, res) => {
    for (const handler of httpHandlers) if (await handler(req, res)) return true;
    return false;
  };
  Object.assign(api, {
    source: entry.main,
    registrationMode: "full",
    config: setting.config,
    runtime: createRuntime(runtime, setting.config),
    resolvePath: (/** @type {string} */ file) => resolveUserPath(file, plugin.root),

    /** @param {string} name @param {Json} handler */
    registerGatewayMethod: (name, handler) =>
      registry.addNamed("methods", { name }, adaptMethod(name, handler)),

    /** @param {Json} registrar @param {Json} options */
    registerCli: (registrar, options) =>
      require("./cli.cjs").addPrograms(runtime, registrar, options, setting),

    /** Retired upstream. The handler sees every request that nothing else serves. @param {Json} handler */
    registerHttpHandler(handler) {
      httpHandlers.push(handler);
      api.registerHttpRoute({ path: "/", match: "prefix", auth: "plugin", handler: firstToClaim });
    },
  });
  withMissing(api, "api", `${REGISTRARS} onConversationBindingResolved`, declining);
  return withMissing(api, "api", CALLS);
}

module.exports = { addUpstreamMembers, prepare, settingOf };
