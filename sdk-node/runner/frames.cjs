// Lines of JSON on descriptors 3 and 4. Node marks both close-on-exec as it starts, so the
// plugin's children never see them.

const { writeFileSync } = require("node:fs");
const { Socket } = require("node:net");
const { Code, ProtocolError } = require("./errors.cjs");

const INPUT = 3;
const OUTPUT = 4;
const NEWLINE = 0x0a;
const MAX_FRAME_BYTES = 64 * 1024 * 1024;
const MAX_BYTES_PER_CHARACTER = 3;
const BATCH_CHARACTERS = 64 * 1024;
// JSON.stringify escapes a surrogate only when it is alone. Escaped backslashes are matched so
// that the text after one is not mistaken for an escape.
const BACKSLASH_OR_SURROGATE = /\\(?:\\|ud[89a-f][0-9a-f]{2})/g;

/**
 * Calls `onFrame` with each of the host's lines, and ends the process after the last.
 * @param {(frame: string) => void} onFrame
 */
function readFrames(onFrame) {
  /** @type {Buffer[]} Joined only once the line is whole, so a long one is copied once. */
  let pieces = [];
  const input = new Socket({ fd: INPUT, readable: true, writable: false });
  input.on("data", (chunk) => {
    const end = chunk.lastIndexOf(NEWLINE);
    if (end === -1) {
      pieces.push(chunk);
      return;
    }
    const whole = chunk.subarray(0, end);
    const text = (pieces.length ? Buffer.concat([...pieces, whole]) : whole).toString();
    pieces = end + 1 < chunk.length ? [chunk.subarray(end + 1)] : [];
    for (const frame of text.split("\n")) onFrame(frame);
  });
  input.on("close", () => process.exit(0));
}

/** Mends lone surrogates in a message and checks its size. @param {string} json */
function toFrame(json) {
  const frame = json.includes("\\ud")
    ? json.replace(BACKSLASH_OR_SURROGATE, (found) => (found === "\\\\" ? found : "\ufffd"))
    : json;
  const mayBeTooLarge = frame.length * MAX_BYTES_PER_CHARACTER > MAX_FRAME_BYTES;
  if (mayBeTooLarge && Buffer.byteLength(frame) > MAX_FRAME_BYTES) {
    throw new ProtocolError(Code.tooLarge, "the message is larger than the limit of 64 MiB", {
      hint: "Send it in parts, or write it to a file and send the path.",
    });
  }
  return frame;
}

let batch = "";

/**
 * Queues a message, to be written with the others that are ready in this turn of the event loop.
 * @param {string} json
 */
function writeFrame(json) {
  const frame = toFrame(json);
  if (batch === "") process.nextTick(flushFrames);
  batch += `${frame}\n`;
  if (batch.length >= BATCH_CHARACTERS) flushFrames();
}

/** Blocks until the batch is written, so a plugin that outruns the host cannot pile up memory. */
function flushFrames() {
  if (batch === "") return;
  const text = batch;
  batch = "";
  try {
    writeFileSync(OUTPUT, text);
  } catch (error) {
    // The host has gone, and the end of the input is about to stop the process.
    if (/** @type {NodeJS.ErrnoException} */ (error).code !== "EPIPE") throw error;
  }
}

module.exports = { flushFrames, readFrames, writeFrame };
