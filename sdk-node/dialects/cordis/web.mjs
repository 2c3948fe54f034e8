// `ctx.web`, with something to fetch by when no plugin brings its own provider.

import { WebRuntime } from "@deepseek-ai/dsh-web";

/** @import { Json } from "../../types/index.js" */

const MAX_BODY_BYTES = 8 * 1024 * 1024;
const TIMEOUT_MS = 60_000;

/** @param {{url: string}} request @param {AbortSignal} [signal] */
async function fetchPage({ url }, signal) {
  const deadline = AbortSignal.timeout(TIMEOUT_MS);
  const response = await fetch(url, {
    signal: signal ? AbortSignal.any([signal, deadline]) : deadline,
  });
  const chunks = [];
  let size = 0;
  for await (const chunk of response.body ?? []) {
    chunks.push(chunk);
    size += chunk.length;
    if (size > MAX_BODY_BYTES) break;
  }
  const content = new TextDecoder().decode(Buffer.concat(chunks, Math.min(size, MAX_BODY_BYTES)));
  const kind = response.headers.get("content-type")?.includes("html") ? "html" : "text";
  const truncated = size > MAX_BODY_BYTES;
  return { url: response.url, statusCode: response.status, body: { kind, content }, truncated };
}

export default class Web extends WebRuntime {
  /** @param {Json} ctx @param {Json} config */
  constructor(ctx, config) {
    super(ctx, config);
    const available = () => this.fetchProviders.size === 1;
    this.registerFetchProvider({ id: "openclaw", available, fetch: fetchPage });
  }

  /**
   * A bare address gives the body alone, so whatever is wrong with it must be thrown.
   * @param {string | {url: string}} request @param {AbortSignal} [signal]
   */
  async fetch(request, signal) {
    if (typeof request !== "string") return super.fetch(request, signal);
    const { statusCode, body, truncated } = await super.fetch({ url: request }, signal);
    // The rest of the address may hold a key.
    const { host } = new URL(request);
    if (statusCode >= 400) throw new Error(`${host} answered with status ${statusCode}`);
    if (truncated) throw new Error(`the answer of ${host} is too long`);
    return body.content;
  }
}
