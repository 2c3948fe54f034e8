export interface AgentAccess {
  /** `provider/model`, or by default the agent's. The host holds the key. */
  getModel(name?: string): Model;
  /** Hands the agent a message that came in on this channel. Resolves to the reply, if any. */
  askAgent(message: IncomingChatMessage): Promise<string | undefined>;
}

export interface Model {
  generate(request: string | GenerateOptions): Promise<Generated>;
}

export interface GenerateOptions {
  prompt?: string;
  system?: string;
  /** The conversation that leads up to `prompt`. */
  messages?: readonly { role: "system" | "user" | "assistant"; content: string }[];
  maxTokens?: number;
  temperature?: number;
  timeoutMs?: number;
  signal?: AbortSignal;
  /** Gets the text piece by piece. */
  onText?(piece: string): void;
}

export interface Generated {
  text: string;
  model: string;
  /** The text ends because it reached `maxTokens`. */
  truncated: boolean;
  /** In tokens. */
  usage: { input: number; output: number };
}

export interface IncomingChatMessage {
  /** Each has a session of its own. */
  conversation: string;
  text: string;
  sender?: string;
  isGroup?: boolean;
}
