// What each event's handler gets and may return. docs/events.md has the rules.

import type { Json } from "./schema.js";

type Fields = Record<string, Json>;

interface On<Payload = Fields, Result = unknown> {
  payload: Payload;
  result: Result;
}

interface ToolCall {
  toolName: string;
  params: Fields;
  /** The plugin that owns the tool. */
  pluginId?: string;
  toolCallId?: string;
  runId?: string;
}

interface Conversation {
  /** The other party, or "" when it is not known. */
  peer: string;
  /** The same as `content` or `prompt`. */
  text: string;
}

interface Message extends Conversation {
  content: string;
  from?: string;
  to?: string;
  messageId?: string;
  threadId?: string;
  metadata?: Fields;
}

interface Prompt extends Conversation {
  prompt: string;
  messages: Json[];
  systemPrompt?: string;
}

interface Ending {
  success?: boolean;
  error?: string;
  durationMs?: number;
}

interface ModelCall {
  runId?: string;
  provider?: string;
  model?: string;
}

interface Session {
  sessionId?: string;
  sessionKey?: string;
}

interface Block {
  block?: boolean;
  blockReason?: string;
}

interface AddedContext {
  prependContext?: string;
  appendContext?: string;
}

interface PromptChanges extends AddedContext {
  systemPrompt?: string;
  prependSystemContext?: string;
  appendSystemContext?: string;
  toolsAllow?: string[];
}

interface Delivery {
  name: string;
  /** The same when a delivery is repeated. */
  deliveryId: string;
  headers: Record<string, string>;
  body: Json;
  /** In place of `body`, if that is not UTF-8. */
  bodyBase64?: string;
}

type Claim = Fields & { handled?: boolean; reason?: string };
type Usage = Partial<Record<"input" | "output" | "total", number>>;
type BootstrapFile = { name: string; path: string; missing?: boolean; content?: string };

export interface Events {
  before_tool_call: On<ToolCall, Block & { params?: Fields; requireApproval?: Fields }>;
  after_tool_call: On<ToolCall & { result?: Json; error?: string; durationMs?: number }>;
  resolve_exec_env: On<Fields, Record<string, string>>;
  tool_result_persist: On<Fields, { message?: Json }>;
  before_model_resolve: On<Prompt, { modelOverride?: string; providerOverride?: string }>;
  agent_turn_prepare: On<Prompt, AddedContext>;
  before_prompt_build: On<Prompt, PromptChanges>;
  heartbeat_prompt_contribution: On<Fields, AddedContext>;
  before_agent_run: On<Prompt, { outcome?: "pass" | "block"; reason?: string; message?: string }>;
  before_agent_reply: On<Fields, Claim>;
  before_agent_finalize: On<Fields, Fields & { action?: "finalize" | "revise" | "continue" }>;
  agent_end: On<Prompt & Ending>;
  agent_error: On<Fields & Ending>;
  agent_bootstrap: On<{ bootstrapFiles: BootstrapFile[] }, { bootstrapFiles?: BootstrapFile[] }>;
  model_call_started: On<ModelCall>;
  model_call_ended: On<ModelCall & { outcome?: string; durationMs?: number }>;
  llm_input: On<ModelCall & Prompt & { historyMessages?: Json[] }>;
  llm_output: On<ModelCall & { assistantTexts?: string[]; usage?: Usage }>;
  message_received: On<Message>;
  message_transcribed: On<Message & Fields>;
  message_preprocessed: On<Message & Fields>;
  inbound_claim: On<Message, Claim>;
  before_dispatch: On<Message, Claim>;
  reply_dispatch: On<Fields, Claim>;
  message_sending: On<Message, { cancel?: boolean; cancelReason?: string; content?: string }>;
  reply_payload_sending: On<Fields, { cancel?: boolean; reason?: string; payload?: Json }>;
  before_message_write: On<Fields, Block & { message?: Json }>;
  message_sent: On<Message & Ending>;
  channel_pairing_requested: On;
  session_start: On<Session & { resumedFrom?: string }>;
  session_end: On<Session & { messageCount?: number; durationMs?: number; reason?: string }>;
  session_patch: On;
  session_auto_reset: On;
  before_reset: On;
  before_compaction: On;
  after_compaction: On;
  before_command: On<{ command: string; args: string }>;
  after_command: On<{ command: string; args: string; success: boolean; error?: string | null }>;
  command_new: On;
  command_reset: On;
  command_stop: On;
  subagent_delivery_target: On<Fields, { origin?: Fields }>;
  subagent_spawned: On;
  subagent_progress: On;
  subagent_ended: On;
  gateway_start: On<{ port?: number | null }>;
  gateway_stop: On<{ reason?: string }>;
  gateway_pre_restart: On;
  before_install: On<Fields, Block & { findings?: Json[] }>;
  cron_reconciled: On;
  cron_changed: On;
  webhook: On<Delivery>;
  skill_proposal_evaluate: On<Fields, Fields & { decision?: "pass" | "revise" | "block" }>;
  skill_proposal_changed: On;
  skill_changed: On;
}

/** The other names of events. */
export interface Spellings {
  "tool.before_call": "before_tool_call";
  "tool.before": "before_tool_call";
  "tool.after_call": "after_tool_call";
  "tool.after": "after_tool_call";
  "agent.before_execute": "before_prompt_build";
  before_agent_start: "before_prompt_build";
  "agent.after_execute": "agent_end";
  "agent.on_error": "agent_error";
  "agent:bootstrap": "agent_bootstrap";
  "model.before_request": "llm_input";
  "model.after_response": "llm_output";
  "message.received": "message_received";
  "message:received": "message_received";
  "message:transcribed": "message_transcribed";
  "message:preprocessed": "message_preprocessed";
  "message.sent": "message_sent";
  "message:sent": "message_sent";
  "tools/pre-execute": "before_tool_call";
  "tools/result": "after_tool_call";
  "tools/post-execute": "after_tool_call";
  "system-prompt/assemble": "before_prompt_build";
  "session/flush": "agent_end";
  "llm/stream": "llm_input";
  "session/created": "session_start";
  "session/disposed": "session_end";
  "session/event": "before_message_write";
  "session.start": "session_start";
  "session.end": "session_end";
  "session:patch": "session_patch";
  "session:auto-reset": "session_auto_reset";
  "session:compact:before": "before_compaction";
  "session:compact:after": "after_compaction";
  "command.before": "before_command";
  "command.after": "after_command";
  "command:new": "command_new";
  "command:reset": "command_reset";
  "command:stop": "command_stop";
  "gateway:startup": "gateway_start";
  "agent.boot": "gateway_start";
  "gateway:shutdown": "gateway_stop";
  "agent.shutdown": "gateway_stop";
  "gateway:pre-restart": "gateway_pre_restart";
}

export type EventName = keyof Events | keyof Spellings | `webhook.${string}`;

type Entry<Name extends EventName> = Events[Name extends keyof Events
  ? Name
  : Name extends keyof Spellings
    ? Spellings[Name]
    : "webhook"];

export type EventPayload<Name extends EventName> = Entry<Name>["payload"];
export type EventResult<Name extends EventName> = Entry<Name>["result"];

// biome-ignore lint/suspicious/noConfusingVoidType: a handler need not return anything
type Answer<Result> = Result | null | void;

/** Return nothing to have no opinion. Edits to the event's rewritable field count too. */
export type HookHandler<Name extends EventName> = (
  event: EventPayload<Name>,
  context: EventContext,
) => Answer<EventResult<Name>> | Promise<Answer<EventResult<Name>>>;

export interface EventContext {
  agentId?: string;
  sessionKey?: string;
  runId?: string;
  /** The plugin's own JSON, kept from event to event of one run, and across restarts. */
  state: Fields;
  /** Aborted when the handler runs out of time. */
  readonly abortSignal: AbortSignal;
  [field: string]: Json;
}

type InternalSpelling = Extract<keyof Spellings, `${string}:${string}`>;
type Family<Name> = Name extends `${infer Type}:${string}` ? Type : never;

/** A name such as `command:new`, or its family, such as `command`. */
export type InternalName = InternalSpelling | Family<InternalSpelling>;

/** An event of upstream OpenClaw's internal hooks. `command:new` is a type and an action. */
export interface InternalEvent {
  type: string;
  action: string;
  sessionKey: string;
  timestamp: Date;
  /** The payload, the context and `pluginConfig`. */
  context: Fields;
  messages: string[];
}
