import assert from "node:assert/strict";
import { test } from "node:test";
import { loadPlugin } from "openclaw/testing";

test("greet uses the configured greeting and remembers the name", async (t) => {
  const plugin = await loadPlugin({ config: { greeting: "Hi" } });
  t.after(() => plugin.close());

  assert.equal((await plugin.call("greet", { name: "Ada" })).text, "Hi, Ada!");
  assert.deepEqual(await plugin.store(), { last: "Ada" });
});
