// Lines of JSON on descriptors 3 and 4. Node marks both close-on-exec as it starts, so the
// plugin's children never see them.

const { isAscii, transcode } = require("node:buffer");
const { writeFileSync } = require("node:fs");
const { Socket } = require("node:net");
const { Code, ProtocolError } = require("./errors.cjs");

const INPUT = 3;
const OUTPUT = 4;
const NEWLINE = 0x0a;
const MAX_FRAME_BYTES = 64 * 1024 * 1024;
const MAX_BYTES_PER_CHARACTER = 3;
const READ_BYTES = 64 * 1024;
const SHORT_BYTES = 1024;
/** A buffer that grew past this is given back. */
const KEPT_BYTES = 16 * 1024 * 1024;
const BATCH_CHARACTERS = 16 * 1024;
// JSON.stringify escapes a surrogate only when it is alone. Escaped backslashes are matched so
// that the text after one is not mistaken for an escape.
const BACKSLASH_OR_SURROGATE = /\\(?:\\|ud[89a-f][0-9a-f]{2})/g;

/**
 * Calls `onFrame` with each of the host's lines, and ends the process after the last.
 * @param {(frame: string) => void} onFrame
 */
function readFrames(onFrame) {
  let buffer = Buffer.allocUnsafeSlow(READ_BYTES);
  /** The length of the unfinished line at the start of the buffer. */
  let held = 0;

  /** @param {number} count */
  function take(count) {
    const newline = buffer.subarray(held, held + count).lastIndexOf(NEWLINE);
    const end = held + newline;
    held += count;
    if (newline === -1) return true;
    const text = decode(buffer.subarray(0, end));
    const next =
      buffer.length > KEPT_BYTES ? Buffer.allocUnsafeSlow(READ_BYTES + held - end) : buffer;
    held = buffer.copy(next, 0, end + 1, held);
    buffer = next;
    for (const frame of text.split("\n")) onFrame(frame);
    return true;
  }

  function room() {
    if (held === 0) return buffer;
    if (held > buffer.length / 2) {
      const larger = Buffer.allocUnsafeSlow(buffer.length * 2);
      buffer.copy(larger, 0, 0, held);
      buffer = larger;
    }
    return buffer.subarray(held);
  }

  const onread = { buffer: room, callback: take };
  const options = { fd: INPUT, readable: true, writable: false, onread };
  const input = new Socket(options);
  input.on("close", () => process.exit(0)).resume();
}

/** Beyond ASCII, `transcode` is up to ten times as fast as V8's own decoder. @param {Buffer} bytes */
function decode(bytes) {
  if (bytes.length < SHORT_BYTES || isAscii(bytes)) return bytes.toString();
  return transcode(bytes, "utf8", "utf16le").toString("utf16le");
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
