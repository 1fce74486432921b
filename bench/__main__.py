"""Measures the speed targets and prints them as a Markdown table."""

import argparse
import sys
import time
import traceback
from importlib import import_module

from bench.harness import Run, hardware

# In an order that builds the large databases late, and changes them last.
NAMES = (
    *("ingest", "postgresql", "start", "reporter", "calls", "launcher"),
    *("chat", "snapshots", "artifact", "large_task"),
    *("viewers", "slow_view", "screen", "chunks", "lineage", "dense", "workflow", "budget", "cancel"),
    *("alerts", "upkeep"),
    *("pushes", "large_event"),
    *("watch", "passages", "pages", "commands", "full"),
)
VERDICTS = {True: "met", False: "**missed**", None: "not measured"}


def show(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def main():
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"{', '.join(NAMES)} (default: all)")
    parser.add_argument("--quick", action="store_true", help="a twentieth of each size: a trial, with no verdicts")
    options = parser.parse_args()
    if unknown := set(options.names) - set(NAMES):
        parser.error(f"{', '.join(sorted(unknown))}: choose from {', '.join(NAMES)}")

    print(hardware(), end="\n\n")
    show("Measure", "Target", "Result", "Verdict")
    show(*["---"] * 4)
    failed, began = [], time.monotonic()
    with Run(options.quick) as run:
        for name in filter(lambda name: name in (options.names or NAMES), NAMES):
            try:
                for row in import_module(f"bench.{name}").measure(run):
                    show(*row[:3], "trial" if run.quick else VERDICTS[row.met])
            except Exception:
                traceback.print_exc()
                show(name, "", "The benchmark failed.", VERDICTS[None])
                failed.append(name)
    print(f"\nMeasured in {(time.monotonic() - began) / 60:.1f} minutes.")
    sys.exit(f"These could not be measured: {', '.join(failed)}" if failed else 0)


main()
