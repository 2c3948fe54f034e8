// The parts of upstream OpenClaw's API that work here.

import type { IncomingMessage, ServerResponse } from "node:http";
import type { Logger, PluginApi, Undo, UpstreamTool } from "./index.js";
import type { Json } from "./schema.js";

export type OpenClawPluginApi = PluginApi;

export function textResult<T>(text: string, details?: T): ToolResult<T>;
/** The value as indented JSON. */
export function jsonResult<T>(value: T): ToolResult<T>;

export interface ToolResult<T> {
  content: { type: "text"; text: string }[];
  details: T;
}

export interface UpstreamApi {
  /** The entry file. */
  readonly source: string;
  readonly registrationMode: "full";
  /** Has the shape of upstream's config, and of the plugins only this one's entry. */
  readonly config: Json;
  readonly runtime: UpstreamRuntime;
  /** `~` is the data folder, and a relative path starts at the plugin's own. */
  resolvePath(path: string): string;
  /** Offers a method to clients of the control API. */
  registerGatewayMethod(name: string, handler: GatewayHandler, options?: object): Undo;
  /** Offers `openclaw NAME`. `program` is Commander's. */
  registerCli(
    registrar: (context: {
      program: Json;
      config: Json;
      workspaceDir: string;
      logger: Logger;
    }) => unknown,
    options: { commands?: string[]; descriptors?: { name: string }[]; parentPath?: string[] },
  ): void;
  /** Sees the requests that no route serves, with no token checked, and says whether it answered. */
  registerHttpHandler(handler: (req: IncomingMessage, res: ServerResponse) => unknown): void;
}

export interface UpstreamRuntime {
  config: { current(): Json; loadConfig(): Json };
  llm: {
    complete(request: {
      messages: { role: "system" | "user" | "assistant"; content: string }[];
      systemPrompt?: string;
      model?: string;
      maxTokens?: number;
      temperature?: number;
      signal?: AbortSignal;
    }): Promise<{
      text: string;
      model: string;
      usage: { inputTokens: number; outputTokens: number };
    }>;
  };
  state: { resolveStateDir(): string };
  logging: { getChildLogger(bindings?: object): Logger; shouldLogVerbose(): boolean };
  system: {
    /** Puts the text before the session's next prompt. */
    enqueueSystemEvent(text: string, options?: { sessionKey?: string }): boolean;
    runCommandWithTimeout(
      argv: string[],
      options: number | { timeoutMs: number; cwd?: string; input?: string; env?: object },
    ): Promise<{
      stdout: string;
      stderr: string;
      code: number | null;
      signal: string | null;
      killed: boolean;
      termination: "exit" | "timeout" | "signal";
    }>;
  };
}

/** Called once for each session. What it gives the default agent is what is listed. */
export type ToolFactory = (context: {
  config: Json;
  workspaceDir: string;
  agentId: string;
  sessionKey: string;
}) => UpstreamTool | UpstreamTool[] | null | undefined;

export interface Command {
  /** Without the slash. Case does not matter. */
  name: string;
  description?: string;
  /** Without it, text after the name is an error. */
  acceptsArgs?: boolean;
  handler(context: CommandContext): CommandResult | Promise<CommandResult>;
}

export interface CommandContext {
  /** The text after the name. */
  args: string;
  commandBody: string;
  channel: string;
  isAuthorizedSender: boolean;
  senderIsOwner: boolean;
  agentId?: string;
  sessionKey?: string;
  config: Json;
}

export type CommandResult = string | CommandReply | undefined;

export interface CommandReply {
  text?: string;
  /** Shown after the text. */
  mediaUrl?: string;
  mediaUrls?: string[];
  /** The agent takes a turn as well. */
  continueAgent?: boolean;
  suppressReply?: boolean;
}

/** Answers by calling `respond`, or by returning something other than `undefined`. */
export type GatewayHandler = (request: {
  params: Record<string, Json>;
  respond(ok: boolean, payload?: Json, error?: Json): void;
  req: { id: string; method: string; params: Record<string, Json> };
  signal: AbortSignal;
}) => unknown;
