// The plugin's process: its output and its crashes.

const { traceOf } = require("./errors.cjs");
const { Lifecycle } = require("./lifecycle.cjs");

// Node queues what a full pipe will not take and drops the queue at exit, and with it the last
// words of a crash. Only the stream's handle can turn that off. The streams are slow to make, so
// they stay unmade until they are used.
for (const name of ["stdout", "stderr"]) {
  const { get } = /** @type {{get(): object}} */ (Object.getOwnPropertyDescriptor(process, name));
  Object.defineProperty(process, name, {
    get() {
      const stream = get();
      Reflect.get(stream, "_handle")?.setBlocking(true);
      Object.defineProperty(process, name, { get });
      return stream;
    },
  });
}

// A child of the plugin inherits this list through `fork`, and has no use for the runner's flag.
process.execArgv = process.execArgv.filter((flag) => flag !== "--expose-internals");

// Node's own frames fill the default ten before a failed `require` reaches the plugin's line.
Error.stackTraceLimit = 30;

process.on("uncaughtException", (error) => {
  process.stderr.write(`Uncaught ${traceOf(error)}\n`);
  process.exit(1);
});
process.on("unhandledRejection", (reason) => {
  process.stderr.write(`Unhandled rejection: ${traceOf(reason)}\n`);
});

new Lifecycle().link.open();
