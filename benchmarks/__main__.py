"""Run the peers and us in turn, and print each ratio beside its target."""

import argparse
import os
import sys
import time
from collections import Counter
from importlib import import_module

from benchmarks import results
from benchmarks.forks import apart
from benchmarks.rows import Row
from benchmarks.run import Run


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("suites", nargs="*", metavar="SUITE", help=f"{', '.join(results.SUITES)}; all by default")
    add("--only", default="", metavar="TEXT", help="the cases whose name holds this text")
    add("--seed", type=int, default=0, metavar="N", help="of generated rows, shapes and folds")
    add("--quick", action="store_true", help="tiny sizes, to see that it runs; figures mean little")
    add("--publish", action="store_true", help="rewrite docs/benchmarks.md from the saved results")
    arguments = parser.parse_args()
    if unknown := set(arguments.suites) - set(results.SUITES):
        parser.error(f"no suite {', '.join(unknown)}; choose from {', '.join(results.SUITES)}")
    return arguments


def run_suite(name: str, run: Run) -> list[Row]:
    print(f"\n{name}", flush=True)
    start = time.perf_counter()
    with run.errors_as_rows(f"the suite {name}"):
        import_module(f"benchmarks.suites.{name}").measure(run)
    seconds = time.perf_counter() - start
    results.save(name, run, seconds)
    print(f"  ({name} took {seconds:.0f} s)", flush=True)
    return run.rows


def main() -> int:
    arguments = parse_arguments()
    # Before NumPy is imported, and for every process that follows.
    for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
        os.environ.pop(name, None)
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # An install keeps its bytecode.
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])

    if arguments.quick:
        print(
            "A quick run: sizes are far below those named, so a target may be missed for no fault."
        )
    rows: list[Row] = []
    for name in arguments.suites or (() if arguments.publish else results.SUITES):
        rows += apart(run_suite, name, Run(arguments.seed, arguments.quick, arguments.only))
    if arguments.publish:
        import_module("benchmarks.publish").publish()
    elif not rows:
        sys.exit(f"No case's name holds {arguments.only!r}.")
    verdicts = Counter(row.verdict or "with no target" for row in rows)
    print("\n" + ", ".join(f"{count} {verdict}" for verdict, count in verdicts.items()))
    for row in rows:
        if row.verdict in ("MISSED", "FAILED", "not run"):
            print(f"  {row.verdict}: {row.name}")
    return int("FAILED" in verdicts)


if __name__ == "__main__":
    sys.exit(main())
