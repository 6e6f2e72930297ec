"""Rewrite the tables and the chart of docs/benchmarks.md from the saved results."""

import re
import sys
from pathlib import Path
from typing import Any

from benchmarks import chart, results
from benchmarks.environments import ROOT
from benchmarks.summaries import listed, summary

PAGE = ROOT / "docs" / "benchmarks.md"
CHART = Path("images") / "benchmarks.svg"


def publish(page: Path = PAGE) -> None:
    saved = results.load()
    if not saved:
        sys.exit("There are no results of a full run yet. Run `make bench` first.")
    text = page.read_text()
    # A suite with no saved run keeps what the page says of it.
    for suite, run in saved.items():
        text = fill(text, suite, f"{summary(suite, run['rows'])}\n\n{provenance(suite, run)}")
    machines = sorted({run["hardware"] for run in saved.values()})
    page.write_text(fill(text, "hardware", f"Measured on {'; and on '.join(machines)}."))
    charted = {
        f"{suite}: {row.name}": row
        for suite, run in saved.items()
        for row in listed(suite, run["rows"])
        if row.times and row.verdict in chart.COLOURS
    }
    chart.draw(charted, page.parent / CHART)
    print(f"Published {', '.join(saved)}.")


def fill(text: str, marker: str, content: str) -> str:
    start, end = f"<!-- {marker} -->", f"<!-- /{marker} -->"
    text, found = re.subn(f"(?s){start}.*?{end}", lambda _: f"{start}\n{content}\n{end}", text)
    if found != 1:
        sys.exit(f"The page needs one pair of {start} and {end}.")
    return text


def provenance(suite: str, run: dict[str, Any]) -> str:
    verdicts = [row.verdict for row in run["rows"] if row.verdict]
    return (
        f"{verdicts.count('met')} of {len(verdicts)} targets met, with seed {run['seed']} on "
        f"{run['date']} ([every row](../benchmarks/results/{suite}.json))."
    )
