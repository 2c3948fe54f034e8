// Runs an AweeClaw "in-process" plugin as an MCP server on descriptors 3 and 4, which no
// `console.log` can corrupt. The host translates MCP, as it does for any other server.
//
// Arguments: the plugin's module, and the folder of the libraries.

const { Socket } = require("node:net");
const { createInterface } = require("node:readline");
const { pathToFileURL } = require("node:url");
const { createHost } = require("./host.cjs");

/** @import { Json } from "../../types/index.js" */

const FACTORY_NAMES = ["default", "createMcpServer", "create"];

/** CommonJS exports arrive under `default`. @param {Json} exported */
function findFactory(exported) {
  return [exported, exported.default]
    .flatMap((holder) => FACTORY_NAMES.map((name) => holder?.[name]))
    .find((candidate) => typeof candidate === "function");
}

/** @param {string[]} args */
async function serve([main, packages]) {
  Reflect.set(globalThis, "__AWEECLAW_HOST__", createHost(packages));
  const factory = findFactory(await import(pathToFileURL(main).href));
  if (!factory) throw `${main} exports no function as ${FACTORY_NAMES.join(", ")}`;
  const { server, clientTransport } = (await factory()) ?? {};
  if (!clientTransport) throw `the factory of ${main} must return { server, clientTransport }`;

  const output = new Socket({ fd: 4, readable: false });
  clientTransport.onmessage = (/** @type {Json} */ message) => output.write(toLine(message));
  clientTransport.onclose = () => output.end();
  await clientTransport.start();
  for await (const line of createInterface(new Socket({ fd: 3, writable: false }))) {
    clientTransport.send(JSON.parse(line));
  }
  await server?.close();
}

/** A result that JSON cannot hold fails its own call. @param {Json} message @returns {string} */
function toLine(message) {
  try {
    return `${JSON.stringify(message)}\n`;
  } catch (error) {
    const failure = { code: -32603, message: `the result is not JSON: ${error}` };
    return toLine({ jsonrpc: "2.0", id: message.id, error: failure });
  }
}

process.on("unhandledRejection", (reason) => console.error("Unhandled rejection:", reason));

serve(process.argv.slice(2)).then(
  () => process.exit(0),
  (error) => {
    console.error(error);
    process.exit(1);
  },
);
