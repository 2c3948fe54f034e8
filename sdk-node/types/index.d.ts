/// <reference types="node" />

import type { IncomingMessage, ServerResponse } from "node:http";
import type { AgentAccess } from "./agent.js";
import type { EventName, HookHandler, InternalEvent, InternalName } from "./events.js";
import type { FromSchema, Json, Schema } from "./schema.js";
import type { ServiceApi } from "./services.js";
import type { Command, ToolFactory, UpstreamApi } from "./upstream.js";

export type * from "./agent.js";
export type * from "./events.js";
export type * from "./services.js";
export * from "./upstream.js";
export type { FromSchema, Json, Schema };

/** Gives a plugin's entry its type. Export the result as the default. */
export function definePluginEntry<Config = Record<string, Json>>(
  entry: PluginEntry<Config>,
): PluginEntry<Config>;

export interface PluginEntry<Config = Record<string, Json>> {
  /** The manifest's id wins over this one. */
  id?: string;
  name?: string;
  description?: string;
  /** Declares tools and hooks. A throw refuses the config. Start nothing here. */
  register?(api: PluginApi<Config>): unknown;
  /** Runs once the plugins have registered. Start background work here. */
  activate?(api: PluginApi<Config>): unknown;
  /** Runs after the last call has ended. The store still works. */
  deactivate?(api: PluginApi<Config>): unknown;
}

/** Takes a registration back. Safe to call twice. */
export type Undo = () => void;

export interface PluginApi<Config = Record<string, Json>>
  extends AgentAccess,
    ServiceApi,
    UpstreamApi {
  readonly id: string;
  readonly name: string;
  readonly version: string;
  readonly description?: string;
  /** The plugin's own folder, which is read-only. */
  readonly rootDir: string;
  /** The folder that the plugin may write. */
  readonly dataDir: string;
  /** Checked against the manifest's schema, with its defaults filled in. */
  readonly pluginConfig: Config;
  /** Every plugin, as of activation. Empty before it. */
  readonly registry: readonly RegisteredPlugin[];
  readonly logger: Logger;
  readonly store: Store;
  readonly metrics: Metrics;

  /** Offers a tool, now or at any later time. */
  registerTool<const S extends Schema = Schema>(tool: Tool<S>, options?: ToolOptions): Undo;
  registerTool<const S extends Schema>(tool: UpstreamTool<S>, options?: ToolOptions): Undo;
  registerTool(factory: ToolFactory, options?: ToolOptions): Undo;

  /** Handles an event. Return nothing to have no opinion. */
  on<Name extends EventName>(event: Name, handler: HookHandler<Name>, options?: HookOptions): Undo;

  /** The same as `on`. */
  registerHook<Name extends EventName>(
    hook: { hookName: Name; handler: HookHandler<Name> } & HookOptions,
    options?: HookOptions,
  ): Undo;
  /** Handles upstream OpenClaw's internal events. */
  registerHook(
    events: InternalName | readonly InternalName[],
    handler: (event: InternalEvent) => unknown,
    options?: HookOptions & { name?: string; description?: string },
  ): Undo;

  /** Serves a path on the host's HTTP port. */
  registerHttpRoute(route: HttpRoute): Undo;
  /** Runs work from activation to deactivation. */
  registerService(service: Service): Undo;
  /** Offers a slash command. */
  registerCommand(command: Command): Undo;
}

export interface RegisteredPlugin {
  id: string;
  version: string;
  tools: string[];
  hooks: string[];
}

/** Writes to the plugin's log. Values are formatted as by `console.log`. */
export type Logger = Record<"debug" | "info" | "warn" | "error", (...values: unknown[]) => void>;

/** JSON values that outlive crashes, restarts and updates. */
export interface Store {
  get<T = Json>(key: string): Promise<T | undefined>;
  /** Resolves once the value is on disk. */
  set(key: string, value: unknown): Promise<void>;
  /** Resolves to whether the key was there. */
  delete(key: string): Promise<boolean>;
  /** In sorted order. */
  keys(prefix?: string): Promise<string[]>;
}

interface ToolDeclaration {
  name: string;
  title?: string;
  /** Tells the model when to use the tool. */
  description?: string;
  /** The host checks structured results against it. */
  outputSchema?: Schema;
  annotations?: {
    readOnlyHint?: boolean;
    destructiveHint?: boolean;
    idempotentHint?: boolean;
    openWorldHint?: boolean;
  };
  /** This tool's deadline, unless the operator has set one. */
  timeoutMs?: number;
}

export interface Tool<S extends Schema = Schema> extends ToolDeclaration {
  /** The host checks arguments against it. A literal schema also gives `params` its type. */
  inputSchema?: S;
  parameters?: never;
  /** Returns text, an MCP content block or result, or any JSON. A throw fails the call. */
  execute(params: FromSchema<S>, context: ToolContext): unknown;
}

export interface ToolContext {
  /** The workspace that the caller named, if any. */
  readonly workspaceDir?: string;
  /** Aborted when the call is cancelled or runs out of time. */
  readonly signal: AbortSignal;
  /** Restarts the deadline, and shows progress to a caller that asked for it. */
  readonly progress: (progress: number, total?: number, message?: string) => void;
}

/** A tool as upstream OpenClaw has it. */
export interface UpstreamTool<S extends Schema = Schema> extends ToolDeclaration {
  label?: string;
  parameters: S;
  /** Runs after the host has checked the arguments. */
  prepareArguments?(params: Json): FromSchema<S>;
  execute(
    toolCallId: string,
    params: FromSchema<S>,
    signal?: AbortSignal,
    onUpdate?: (partial: { content: Json[]; details?: unknown }) => void,
  ): unknown;
}

export interface ToolOptions {
  /** Offered only when `tools.allow` names it or its plugin. */
  optional?: boolean;
  /** Accepted for upstream's sake, as is `names`. A tool is offered under its own `name`. */
  name?: string;
  names?: readonly string[];
}

export interface Metrics {
  record(name: string, value: number): void;
}

export interface HttpRoute {
  path: string;
  /** `exact` by default. */
  match?: "exact" | "prefix";
  /** With `gateway`, the default, the host checks its token. With `plugin` it checks nothing. */
  auth?: "gateway" | "plugin";
  /** The response is sent once it has ended. Return `false` for a 404. */
  handler(req: IncomingMessage, res: ServerResponse): unknown;
}

export interface Service {
  id: string;
  /** Starts the work and returns: activation waits for it. */
  start(context: ServiceContext): unknown;
  stop?(context: ServiceContext): unknown;
}

export interface ServiceContext {
  /** Upstream's is the whole host's config, of which a plugin sees only its own entry here. */
  config: Record<string, Json>;
  workspaceDir: string;
  /** The plugin's `dataDir`. */
  stateDir: string;
  logger: Logger;
}

export interface HookOptions {
  /** Higher runs first; 0 by default. */
  priority?: number;
  /** The handler only watches: its answer is not awaited and its failure denies nothing. */
  observer?: boolean;
  /** Replaces the event's deadline. */
  timeoutMs?: number;
  /** The handler hears the calls of these tools only. */
  matcher?: string | readonly string[];
}
