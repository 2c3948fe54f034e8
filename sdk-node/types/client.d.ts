import type { EventName } from "./events.js";
import type { Json, Schema } from "./schema.js";

export interface ClientOptions {
  /** Where `openclaw serve` listens; by default `http://127.0.0.1:18900`. */
  url?: string;
  /** By default `$OPENCLAW_TOKEN`, or for a host on this machine the state folder's. */
  token?: string;
  /** The agent whose tool policy applies. */
  agent?: string;
}

export interface RequestOptions {
  /** Aborting cancels the request on the host too. */
  signal?: AbortSignal;
}

/** As MCP lists it. */
export interface Tool {
  name: string;
  description?: string;
  inputSchema: Schema;
  outputSchema?: Schema;
  annotations?: Record<string, Json>;
}

export interface Emitted {
  /** The handlers' results, merged. */
  result: Record<string, Json>;
  /** Whether a handler blocked, cancelled or claimed the event. */
  stopped: boolean;
  reason: string | null;
}

export class ClientError extends Error {
  /** The protocol's name for the error, such as `blocked`; or `unauthorized`, `unreachable`. */
  kind: string;
  hint?: string;
}

/** Drives a running `openclaw serve`. No request is ever sent twice. */
export class Client {
  constructor(options?: ClientOptions);
  tools(options?: RequestOptions): Promise<Tool[]>;
  /** Rejects if the call is refused or fails; a tool's own error result has `isError`. */
  call(
    tool: string,
    args?: object,
    options?: RequestOptions,
  ): Promise<import("./testing.js").ToolResult>;
  emit(
    event: EventName,
    payload?: object,
    options?: RequestOptions & { context?: object },
  ): Promise<Emitted>;
  /** Any method of the control API. */
  request(method: string, params?: object, options?: RequestOptions): Promise<Json>;
}
