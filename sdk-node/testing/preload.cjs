// `openclaw plugin test` loads this before each test file, which then imports as a plugin does.

const { readFileSync } = require("node:fs");
const { modules, partial } = require("../dialects/openclaw/index.cjs");
const { installLoader } = require("../runner/modules/loader.cjs");

const layout = JSON.parse(readFileSync(String(process.env.OPENCLAW_TEST_LAYOUT), "utf8"));
installLoader({
  ...layout,
  partial,
  supplied: { ...modules, "openclaw/testing": require.resolve("./index.cjs") },
});
