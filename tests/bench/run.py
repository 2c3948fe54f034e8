"""Runs the product and its peers side by side, and prints Markdown tables.

    .venv/bin/python tests/bench/run.py [--rounds N] [WORD ...]

Words select cases by their names. A row takes its two figures in turn, round after round, and shows
the medians.
`tests/bench/peers/install` fetches the heavier peers; without them those rows are skipped.
"""

import argparse
import statistics
import subprocess

import features
import goals
import growth
from rig import DRIVER_LOADS, ROOT


def figure(value, unit):
    if unit == "µs" and value >= 1000:
        return figure(value / 1000, "ms")
    return f"{value:,.0f} {unit}" if value >= 100 else f"{value:.3g} {unit}"


def show(row, rounds):
    if row.ours is None:
        return f"| {row.name} | skipped: {row.against} is not installed | | | | |"
    pairs = [(row.ours(), row.theirs() if row.theirs else 0) for _ in range(rounds)]
    ours, theirs = (statistics.median(side) for side in zip(*pairs, strict=True))
    if not row.theirs:
        return f"| {row.name} | {figure(ours, row.unit)} | | | | {row.against} |"
    if row.within:
        ratio = ours / theirs
        verdict = f"within {row.within}x" + ("" if ratio <= row.within else ", **missed**")
        said = f"{ratio:.1f}x as much"
    else:
        ratio = ours / theirs if row.unit == "calls/s" else theirs / ours
        verdict = f"{row.goal}x" + ("" if ratio >= row.goal else ", **missed**") if row.goal else ""
        said = f"{ratio:.1f}x better" if ratio >= 1 else f"{1 / ratio:.1f}x worse"
    cells = [row.name, figure(ours, row.unit), row.against, figure(theirs, row.unit), said, verdict]
    return f"| {' | '.join(cells)} |"


def build():
    """Apart, so that the plugin and the peer do not get the features that the host asks for."""
    for options in [
        "--release -p openclaw -p bench-driver",
        "--profile stock -p bench-plugin",
        "--profile stock -p bench-peer",
    ]:
        subprocess.run(["cargo", "build", "--locked", *options.split()], cwd=ROOT, check=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--no-build", action="store_true")
    options = parser.parse_args()
    if not options.no_build:
        build()
    for module in [goals, features, growth]:
        named = {f"{module.__name__}.{case.__name__}": case for case in module.CASES}
        cases = [
            case for name, case in named.items() if any(w in name for w in options.words or [""])
        ]
        if cases:
            print(f"\n### {module.__doc__.strip()}\n")
            print("| | openclaw | Against | Its figure | Ratio | Goal |\n|---|---|---|---|---|---|")
        for case in cases:
            for row in case():
                print(show(row, options.rounds), flush=True)
    if DRIVER_LOADS:
        print(f"\nUnder load the driver took at most {max(DRIVER_LOADS):.0%} of a core.")


if __name__ == "__main__":
    main()
