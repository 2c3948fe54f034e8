// The parts of upstream OpenClaw's API that work here.

import type { Json } from "./schema.js";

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
