"""Cordis services that cross to other processes."""

import os
import signal

from harness import text_of, until, write_files

PROVIDER = {
    "cordis.yml": """
        plugins: [{ path: ./rates.mjs }]
        provides: [{ service: rates, version: 1.1.0 }]
        """,
    "rates.mjs": """
        import { Service } from 'cordis'
        export default class extends Service {
          constructor(ctx) { super(ctx, 'rates') }
          _rate() { return 2 }
          async convert(amount) {
            if (amount < 0) throw Object.assign(new Error('below zero'), { code: 'NEGATIVE' })
            return amount * this._rate()
          }
        }
        """,
}
CONSUMER = {
    "cordis.yml": """
        plugins: [{ path: ./price.mjs }, { path: ./tax.mjs }]
        requires: [{ service: rates, version: '^1' }, { service: taxes, optional: true }]
        """,
    "price.mjs": """
        export const inject = ['rates']
        export const apply = (ctx) => ctx.tools.define('price', {
          execute: ({ method, amount }) => ctx.rates[method](amount).catch(({ code }) => code),
        })
        """,
    "tax.mjs": """
        export const inject = ['taxes']
        export const apply = (ctx) => ctx.tools.define('tax', { execute: () => ctx.taxes.rate() })
        """,
}
TAXES = """
    module.exports = (api) =>
      api.provideService({ name: "taxes", version: "1.0.0", methods: { rate: () => "a fifth" } });
    """


def test_services_cross_in_both_directions_and_outlive_a_crash(claw):
    for id, files in {"bank": PROVIDER, "shop": CONSUMER}.items():
        claw.run("plugin", "install", write_files(claw.folder / id, files), "--yes")
    assert text_of(claw.call("price", method="convert", amount=21)) == "42"

    claw.serve()
    assert text_of(claw.call("price", method="convert", amount=-1)) == "NEGATIVE"
    assert text_of(claw.call("price", method="_rate")) == "-31010"
    os.kill(claw.plugin("bank")["pid"], signal.SIGKILL)
    until(lambda: claw.plugin("bank")["restarts"])
    assert text_of(claw.call("price", method="convert", amount=1)) == "2"

    assert "tax" not in claw.tool_names()
    assert "pending, for want of taxes" in claw.log("shop")
    claw.add("office", {"index.cjs": TAXES}, entry="index.cjs")
    until(lambda: "tax" in claw.tool_names())
    assert text_of(claw.call("tax")) == "a fifth"
    claw.run("plugin", "disable", "office")
    until(lambda: "tax" not in claw.tool_names())
