// Slash commands and gateway methods, each turned into a declaration and a function.

/** @import { Run } from "../../runner/registry.cjs" */
/** @import { Json } from "../../types/index.js" */
/** @import { Command, GatewayHandler } from "../../types/upstream.js" */

/** @param {Command} command @param {Json} config The host's config, as the plugin sees it. */
function adaptCommand(command, config) {
  const name = typeof command?.name === "string" ? command.name.trim().replace(/^\//, "") : "";
  if (!/^\S+$/.test(name) || typeof command.handler !== "function") {
    throw new TypeError("api.registerCommand takes an object with a one-word name and a handler");
  }
  /** @type {Run} */
  const run = async ({ args, context }) => {
    const reply = await command.handler({
      channel: "cli",
      // Only the host's operator can run a command.
      isAuthorizedSender: true,
      senderIsOwner: true,
      ...context,
      args: args ?? "",
      commandBody: `/${name} ${args ?? ""}`.trim(),
      config,
    });
    if (typeof reply === "string") return { text: reply };
    const parts = reply?.suppressReply ? [] : [reply?.text, reply?.mediaUrls ?? reply?.mediaUrl];
    return {
      text: parts.flat().filter(Boolean).join("\n"),
      continueAgent: reply?.continueAgent === true,
    };
  };
  const declaration = {
    name: name.toLowerCase(),
    description: String(command.description ?? ""),
    acceptsArgs: Boolean(command.acceptsArgs),
  };
  return { declaration, run };
}

/** @param {string} name @param {GatewayHandler} handler @returns {Run} */
function adaptMethod(name, handler) {
  if (typeof name !== "string" || name === "" || typeof handler !== "function") {
    throw new TypeError("api.registerGatewayMethod takes a name and a handler");
  }
  return (request, call) =>
    new Promise((resolve, reject) => {
      const params = request.params ?? {};
      /** @type {Parameters<GatewayHandler>[0]["respond"]} */
      const respond = (ok, payload, error) => {
        if (ok) return resolve(payload);
        const reason = error?.message ?? error ?? payload?.error ?? payload ?? `${name} failed`;
        reject(new Error(typeof reason === "string" ? reason : JSON.stringify(reason)));
      };
      const req = { id: String(call.id), method: name, params };
      // A handler that returns nothing may yet respond from a callback.
      Promise.resolve(handler({ params, respond, req, signal: call.signal })).then(
        (returned) => returned !== undefined && resolve(returned),
        reject,
      );
    });
}

module.exports = { adaptCommand, adaptMethod };
