import type { EventName } from "./events.js";
import type { Json } from "./schema.js";

/** Starts the plugin on a real host with throwaway state. Rejects if it does not start. */
export function loadPlugin(options?: LoadOptions): Promise<LoadedPlugin>;

/** Apart from `folder`, the plugin's entry in `openclaw.yaml`. */
export interface LoadOptions {
  /** By default, the plugin that the current folder is in. */
  folder?: string;
  config?: object;
  env?: Record<string, string>;
  permissions?: object;
  limits?: object;
}

/** MCP's tool result. */
export interface ToolResult {
  /** The text blocks, joined. */
  text: string;
  content: Json[];
  structuredContent?: Json;
  isError: boolean;
}

export interface LoadedPlugin {
  /** A call that fails or is blocked gives a result with `isError`. */
  call(tool: string, args?: object): Promise<ToolResult>;
  /** The handlers' merged result, once the observers have finished too. Rejects if one fails. */
  emit(event: EventName, payload?: object, context?: object): Promise<Record<string, Json>>;
  /** The tools as an agent is offered them. */
  tools(): Promise<Json[]>;
  /** All of the key-value store. */
  store(): Promise<Record<string, Json>>;
  logs(): Promise<string>;
  /** Starts a new process on the same data. */
  restart(): Promise<void>;
  /** Stops the plugin and deletes its data. The end of the process does the same. */
  close(): Promise<void>;
}
