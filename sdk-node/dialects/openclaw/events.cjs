// The host's payload, as the one event that a handler sees.

/** @import { Json } from "../../types/index.js" */

const TOOL = /^(before|after)_tool_call$/;
const MESSAGE = /^(message_|inbound_claim$|before_dispatch$)/;
const PROMPT =
  /^(before_(prompt_build|model_resolve|agent_run)|agent_(turn_prepare|end)|llm_input)$/;

/** What an event emitted by hand may lack, and handlers take for granted. */
const COMPLETIONS = /** @type {[RegExp, (event: Json) => void][]} */ ([
  [
    TOOL,
    (event) => {
      event.toolName ??= "";
      event.params ??= {};
    },
  ],
  [
    MESSAGE,
    (event) => {
      event.content ??= event.message?.text ?? "";
      event.text = event.content;
      event.peer ??= "";
    },
  ],
  [
    PROMPT,
    (event) => {
      event.prompt ??= event.text ?? "";
      event.text = event.prompt;
      event.messages ??= [];
      event.peer ??= "";
    },
  ],
  [
    /^agent_bootstrap$/,
    (event) => {
      event.bootstrapFiles ??= [];
    },
  ],
]);

/**
 * Completes the payload in place.
 * @param {Json} request The params of `hooks/call`.
 */
function eventOf({ event: name, payload, context }) {
  const event = payload ?? {};
  const peer = event.peer ?? event.from ?? event.to ?? event.senderId ?? context?.senderId;
  if (peer !== undefined) event.peer = peer;
  COMPLETIONS.find(([names]) => names.test(name))?.[1](event);
  return event;
}

module.exports = { MESSAGE, eventOf };
