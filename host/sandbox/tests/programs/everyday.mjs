// What ordinary Node plugins do, from inside the sandbox.
import assert from "node:assert/strict";
import { execSync, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs/promises";
import { createServer } from "node:http";
import os from "node:os";
import { Worker } from "node:worker_threads";

assert.ok(process.memoryUsage().rss > 0);
assert.ok(os.cpus().length > 0);
assert.ok(Object.keys(os.networkInterfaces()).length > 0);
assert.equal(execSync("echo hi").toString(), "hi\n");

const child = spawn("sleep", ["60"], { detached: true });
child.kill();
assert.deepEqual(await once(child, "exit"), [null, "SIGTERM"]);

const worker = new Worker("require('worker_threads').parentPort.postMessage(7)", { eval: true });
assert.deepEqual(await once(worker, "message"), [7]);

await fs.chmod("own", 0o751);
await fs.copyFile("own", "copy");
assert.equal((await fs.stat("copy")).mode & 0o777, 0o751);
await assert.rejects(fs.readFile("../outside/secret"), { code: "EACCES" });

const server = createServer((_, response) => response.end("served")).listen(0, "127.0.0.1");
await once(server, "listening");
const response = await fetch(`http://127.0.0.1:${server.address().port}`);
assert.equal(await response.text(), "served");
process.exit(0);
