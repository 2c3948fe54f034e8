// Serves `http/request` with Node's own HTTP code over a connection in memory, so that `req` and
// `res` are the real things and no port is needed.

const http = require("node:http");
const { Duplex } = require("node:stream");
const { Code, ProtocolError } = require("../../runner/errors.cjs");

/** @import { Run } from "../../runner/registry.cjs" */
/** @import { HttpRoute, Json } from "../../types/index.js" */

/** What fits in a frame as base64. */
const MAX_BODY_BYTES = 47 * 1024 * 1024;
const maxHeaderSize = 1024 * 1024;
/** These describe one connection, and the host has its own. */
const HOP_BY_HOP = /^(connection|keep-alive|transfer-encoding|upgrade|expect|trailer)$/i;

/** One end of a connection. */
class End extends Duplex {
  /** @type {End} */
  other = this;

  _read() {}

  /** @type {Duplex["_write"]} */
  _write(chunk, _encoding, done) {
    process.nextTick(() => {
      this.other.push(chunk);
      done();
    });
  }

  /** @type {Duplex["_final"]} */
  _final(done) {
    this.other.push(null);
    done();
  }

  /** @type {Duplex["_destroy"]} */
  _destroy(error, done) {
    if (!this.writableEnded) this.other.destroy();
    done(error);
  }

  // The host keeps the deadline, and there is no TCP to tune.
  setTimeout = () => this;
  setNoDelay = () => this;
  setKeepAlive = () => this;
}

/** @param {HttpRoute["handler"]} handler @returns {Run} */
function serveRoute(handler) {
  return async (request, call) => {
    const [near, far] = [new End(), new End()];
    near.other = far;
    far.other = near;
    call.signal.addEventListener("abort", () => near.destroy());
    try {
      return await new Promise((resolve, reject) => {
        listen(far, handler, reject);
        send(near, request).then(resolve, reject);
      });
    } finally {
      near.destroy();
    }
  };
}

/** @param {End} end @param {HttpRoute["handler"]} handler @param {(error: unknown) => void} fail */
function listen(end, handler, fail) {
  const server = http.createServer({ requireHostHeader: false, maxHeaderSize });
  server.on("request", async (req, res) => {
    res.sendDate = false;
    try {
      if ((await handler(req, res)) === false && !res.headersSent) res.writeHead(404).end();
    } catch (error) {
      // Webhook handlers often answer first and work afterwards. Their answer stands.
      if (res.writableEnded) console.error(error);
      else fail(error);
    }
  });
  server.emit("connection", end);
}

/** @param {End} end @param {Json} request */
async function send(end, { method, url, headers, body }) {
  const bytes = Buffer.from(body ?? "", "base64");
  const kept = /** @type {[string, string][]} */ (headers ?? []).filter(
    ([name]) => !HOP_BY_HOP.test(name) && name !== "content-length",
  );
  /** @type {Json} Node's types know neither a list of headers nor a stream as the socket. */
  const options = {
    method,
    path: url,
    headers: [...kept.flat(), "content-length", String(bytes.length)],
    createConnection: () => end,
    maxHeaderSize,
  };
  /** @type {http.IncomingMessage} */
  const response = await new Promise((resolve, reject) => {
    http.request(options, resolve).on("error", reject).end(bytes);
  });
  return {
    status: response.statusCode,
    headers: Object.entries(response.headersDistinct)
      .filter(([name]) => !HOP_BY_HOP.test(name))
      .flatMap(([name, values = []]) => values.map((value) => [name, value])),
    body: (await readBody(response)).toString("base64"),
  };
}

/** @param {http.IncomingMessage} response */
async function readBody(response) {
  const chunks = [];
  let size = 0;
  for await (const chunk of response) {
    size += chunk.length;
    if (size > MAX_BODY_BYTES) {
      throw new ProtocolError(Code.tooLarge, `the response is over ${MAX_BODY_BYTES >> 20} MiB`);
    }
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

module.exports = { serveRoute };
