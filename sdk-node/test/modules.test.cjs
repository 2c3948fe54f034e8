const assert = require("node:assert/strict");
const { describe, test } = require("node:test");
const { start } = require("./host.cjs");

const giving = (value) =>
  `(api) => api.registerTool({ name: "get", execute: async () => ${value} })`;
const get = async (t, files, flags) => (await start(t, files, flags)).call("get");

const IMPOSTOR = { "node_modules/openclaw/plugin-sdk/core.js": "throw new Error('impostor')" };

for (const [mode, flags] of [
  ["as the host starts it", undefined],
  ["without the runner's flag", []],
]) {
  describe(mode, () => {
    test("the host's SDK wins in both formats, in the plugin and its dependencies", async (t) => {
      const files = {
        "index.cjs": `
          const copies = async () => [
            require("openclaw/plugin-sdk"), require("old"),
            await import("openclaw/plugin-sdk/plugin-entry"), await import("new")];
          module.exports = ${giving("(await copies()).map((sdk) => sdk.definePluginEntry(7))")}`,
        "node_modules/old/index.js": `module.exports = require("openclaw/plugin-sdk/core")`,
        "node_modules/new/package.json": `{"type": "module", "exports": "./index.js"}`,
        "node_modules/new/index.js": `export { definePluginEntry } from "openclaw/plugin-sdk/core"`,
        ...IMPOSTOR,
      };
      assert.deepEqual(await get(t, files, flags), [7, 7, 7, 7]);
    });

    test("an ES module needs no package.json and has require and __dirname", async (t) => {
      const files = {
        "dist/index.js": `
          import { seen } from "dep";
          import { own } from "./own.js";
          const text = await require("fs/promises").readFile(__dirname + "/asset.txt", "utf8");
          export default ${giving("[text, own, seen]")}`,
        "dist/own.js": `const __dirname = "mine"; export const own = __dirname;`,
        "dist/asset.txt": "asset",
        "node_modules/dep/package.json": `{"exports": {"import": "./index.mjs"}}`,
        "node_modules/dep/index.mjs": "export const seen = typeof require",
      };
      const plugin = await start(t, files, flags);
      assert.deepEqual(await plugin.call("get"), ["asset", "mine", "undefined"]);
      await plugin.stop();
      assert.equal(plugin.output, "");
    });

    for (const type of [undefined, "module", "commonjs"]) {
      test(`TypeScript resolves as its compiler does, with package type ${type}`, async (t) => {
        const files = {
          "src/index.ts": `
            import { definePluginEntry } from "openclaw/plugin-sdk/core";
            import { A } from "./a.js";
            import { b } from "./b";
            import { c } from "./c";
            import data, { d } from "./data.json";
            import e from "dep/deep";
            import f from "./f.cjs";
            const here: string = await Promise.resolve(import.meta.url.split("/").slice(-2).join());
            export default definePluginEntry({ register: ${giving("[A.One, b, c, d, data, e, f, here]")} });`,
          "src/a.ts": "export enum A { One = 1 }",
          "src/a.js": "throw new Error('stale build')",
          "src/b.ts": "export const b: number = 2",
          "src/c/index.ts": "export const c: number = 3",
          "src/data.json": '\ufeff{"d": 4}',
          "src/f.cts": `const g: number = require("./g.cjs"); module.exports = g;`,
          "src/g.cts": "module.exports = 6 as number",
          "node_modules/dep/deep.js": `module.exports = require("./five.json") + !require.cache`,
          "node_modules/dep/five.json": "5",
          ...(type && { "package.json": JSON.stringify({ type }) }),
        };
        assert.deepEqual(await get(t, files, flags), [1, 2, 3, 4, { d: 4 }, 5, 6, "src,index.ts"]);
      });
    }
  });
}

test("a stack trace names the TypeScript file and its line", async (t) => {
  const source = `interface Gone {\n a: 1\n}\nfunction boom(): never {\n throw new Error("no");\n}
    export default ${giving("boom()")}`;
  await assert.rejects(get(t, { "index.ts": source }), { message: "no", trace: /index\.ts:5:/ });
});

for (const [shape, name, source] of [
  ["a function", "index.js", `module.exports = ${giving(1)}`],
  ["an object", "index.js", `module.exports = { register: ${giving(1)} }`],
  ["named exports", "index.mjs", `export const register = ${giving(1)}`],
  ["nested defaults", "index.js", `exports.default = { default: { register: ${giving(1)} } }`],
]) {
  test(`the entry may be ${shape}`, async (t) => {
    assert.equal(await get(t, { [name]: source }), 1);
  });
}

for (const [problem, files, message, hint] of [
  ["no entry", { "a.js": "exports.x = 1" }, /a\.js does not export a plugin/, /export default/],
  ["a throw", { "a.js": "\n\nnull.x" }, /a\.js:3: Cannot read/, /Fix the code/],
  ["bad CommonJS", { "a.cjs": "\nlet let" }, /a\.cjs:2: /, /Fix the code/],
  ["a bad module", { "a.mjs": "import './b.mjs'", "b.mjs": "\n\n)" }, /b\.mjs:3: Unexp/, /Fix/],
  ["a missing export", { "a.mjs": "\nimport { no } from 'fs'" }, /a\.mjs:2: .*'no'/, /the name/],
  ["a missing package", { "a.js": "\nrequire('gone')" }, /a\.js:2: .*'gone'$/, /npm install/],
  ["a missing file", { "a.mjs": "import './gone.js'" }, /gone\.js/, /Check the path/],
  ["an unknown SDK path", { "a.mjs": "import 'openclaw/x'" }, /supplies only/, /one of those/],
]) {
  test(`${problem} fails the load with a place and a hint`, async (t) => {
    await assert.rejects(start(t, files), { message, hint });
  });
}
