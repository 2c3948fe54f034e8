// The host's models and its agent, for any dialect to hand out.

/** @import { Link } from "./link.cjs" */
/** @import { AgentAccess, GenerateOptions } from "../types/index.js" */

/** @param {Link} link @returns {AgentAccess} */
function createAgentAccess(link) {
  return {
    getModel: (model) => ({
      generate: (options) =>
        generate(link, model, typeof options === "string" ? { prompt: options } : options),
    }),
    askAgent: async (message) =>
      (await link.request("channels/receive", message)).text ?? undefined,
  };
}

/** @param {Link} link @param {string | undefined} model @param {GenerateOptions} options */
async function generate(link, model, { onText, signal, ...fields }) {
  let pieces = 0;
  let shown = 0;
  const answer = await link.request(
    "models/generate",
    { ...fields, model, stream: onText !== undefined },
    {
      signal,
      // A congested link drops pieces. From the first gap on, the text is taken from the result.
      onProgress({ progress, message }) {
        if (progress !== pieces + 1) return;
        pieces += 1;
        shown += message.length;
        onText?.(message);
      },
    },
  );
  if (shown < answer.text.length) onText?.(answer.text.slice(shown));
  return answer;
}

module.exports = { createAgentAccess };
