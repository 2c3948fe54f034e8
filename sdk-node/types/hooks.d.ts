// `openclaw/hooks`: the types of a HOOK.md folder's handler.

import type { EventContext } from "./events.js";
import type { Json } from "./schema.js";

export type { InternalEvent } from "./events.js";

export interface HookContext {
  /** As HOOK.md spells it. */
  event: string;
  /** A message's also has `message.text` and `message.sender`. */
  payload: Record<string, Json>;
  context: EventContext;
}

/** The event's result fields. The status `error` fails the handler. */
export interface HookResult {
  status?: "ok" | "error";
  [field: string]: unknown;
}
