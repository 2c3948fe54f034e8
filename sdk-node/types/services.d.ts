import type { ToolContext, Undo } from "./index.js";
import type { Json } from "./schema.js";

export interface ServiceApi {
  /** Offers async JSON methods to other plugins, now or at any later time. */
  provideService<Methods extends object>(service: ProvidedService<Methods>): Undo;
  /**
   * Called in `register`, it holds activation back until the service is there, unless it is optional.
   * What the manifest's `requires` says of the service wins over `options`.
   */
  requireService<Methods = Record<string, (...args: Json[]) => Json>>(
    name: string,
    options?: { version?: string; optional?: boolean },
  ): RequiredService<Methods>;
  /** Calls another plugin's tool, through its hooks. It needs the `tools` permission. */
  callTool(name: string, args?: object, options?: CallOptions): Promise<ToolOutput>;
}

export interface ProvidedService<Methods> {
  name: string;
  /** A semantic version, such as `1.2.0`. */
  version: string;
  /** Its own enumerable functions. A thrown error's string `code` reaches the consumer. */
  methods: Methods & ThisType<ServiceCall>;
}

/** A method's `this`. */
export interface ServiceCall extends ToolContext {
  /** The id of the plugin that calls. */
  readonly consumer: string;
}

export interface RequiredService<Methods> {
  /** Who provides it now. Known from activation on. */
  readonly provider: Provider | undefined;
  readonly methods: Remote<Methods>;
  /** The methods, called with `options`. */
  with(options: CallOptions): Remote<Methods>;
  call(method: string, args?: unknown[], options?: CallOptions): Promise<Json>;
  /** Hears when a provider comes, goes or gives way to another. A crash or a reload is no change. */
  onChange(listener: (provider: Provider | undefined) => void): Undo;
  /** Takes the requirement back. */
  release: Undo;
}

export type Remote<Methods> = {
  readonly [Name in keyof Methods]: Methods[Name] extends (...args: infer Args) => infer Result
    ? (...args: Args) => Promise<Awaited<Result>>
    : never;
};

export interface Provider {
  /** The service's name. */
  name: string;
  version: string;
  methods: string[];
  plugin: string;
}

export interface CallOptions {
  /** A call is also cancelled with the call that made it. */
  signal?: AbortSignal;
  onProgress?(progress: number, total?: number, message?: string): void;
}

/** As in MCP. */
export interface ToolOutput {
  content: Json[];
  structuredContent?: Json;
  isError?: boolean;
}
