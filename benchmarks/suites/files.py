"""A file to a live, evaluated model: a linear /train beside pandas + scikit-learn in process."""

from collections.abc import Iterator
from contextlib import chdir
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from benchmarks import data
from benchmarks.forks import apart
from benchmarks.memory import MIB
from benchmarks.peers import jobs
from benchmarks.rows import Row, disagreement
from benchmarks.run import Run
from benchmarks.servers import Server, our_server, scratch
from benchmarks.timing import in_turns, timed

# Ending: rows.
FORMATS = {"parquet": 200_000, "arrow": 200_000, "csv.gz": 50_000, "json": 50_000, "xlsx": 5000}
QUICKEST = {"engine": "pyarrow"}


def measure(run: Run) -> None:
    import_module("benchmarks.peers.pipelines")  # Once, before the peer's processes fork.
    with scratch() as folder, our_server(folder) as server:
        for table in ("raisin", "bank", "Telco", "pulsar", "adult"):
            run.case(f"real file, {table}", real_file, server, table)
        for ending, rows in FORMATS.items():
            run.case(f"{ending}, {rows:,} mixed rows", other_format, server, ending, rows)
    for kind in ("numeric", "mixed"):
        run.case(f"80 MB CSV, {kind}", large_csv, kind == "mixed")


def race(
    run: Run, name: str, server: Server, file: Path, target: str | int, reading: dict[str, Any]
) -> Row:
    """pandas is given the `reading` options that the file needs; we get only the target."""
    budget, column = run.size(0.4, 0), f"c{target + 1}" if isinstance(target, int) else target
    upload = partial(server.upload, "/train", file, target=column, terms="linear")

    def peer() -> tuple[float, jobs.Answer]:
        with scratch() as folder, chdir(folder):
            return timed(lambda: jobs.train("linear", jobs.read(file, **reading), target), budget)

    turns = [partial(timed, upload, budget), partial(apart, peer)]
    (seconds, answer), (peer_seconds, theirs) = in_turns(turns, min(run.rounds, 3))
    # Each side holds out its own rows, so the figures agree only to sampling error.
    ours, theirs = answer["metrics"]["test"], theirs["metrics"]["test"]
    fault = disagreement(ours, {"roc_auc": theirs["roc_auc"]}, 1.5 / ours["rows"] ** 0.5)
    row = Row(name, "s", seconds, {"pandas + scikit-learn": peer_seconds}, times=2, fault=fault)
    row.note = f"{file.stat().st_size / 1e6:.2f} MB"
    return row


def real_file(run: Run, name: str, server: Server, table: str) -> Iterator[Row]:
    _, target, options = data.REAL_TABLES[table]
    yield race(run, name, server, data.real_file(table), target, options)


def other_format(run: Run, name: str, server: Server, ending: str, rows: int) -> Iterator[Row]:
    with scratch() as folder:
        file = data.write_table(folder / f"t.{ending}", run.size(rows, 1000), run.seed, mixed=True)
        yield race(run, name, server, file, "y", QUICKEST)


def large_csv(run: Run, name: str, mixed: bool) -> Iterator[Row]:
    size = run.size(80e6, 2e6)
    with scratch() as folder, our_server(folder) as server:
        tenth = data.write_sized(folder / "tenth.csv", size / 10, run.seed, mixed=mixed)
        file = data.write_sized(folder / "whole.csv", size, run.seed, mixed=mixed)
        short, _ = timed(
            partial(server.upload, "/train", tenth, target="y", terms="linear"), run.size(1, 0)
        )
        peaks, _ = server.peak_during(
            partial(server.upload, "/train", file, target="y", terms="linear")
        )
        row = race(run, name, server, file, "y", QUICKEST)
        yield row
        yield Row(f"{name}: ten times the rows", "× the time", (row.ours or 0) / short, at_most=12)
        file_size = file.stat().st_size / MIB
        for whose, peak in (("the training process", max(peaks)), ("all processes", sum(peaks))):
            what, note = f"{name}: peak memory of {whose}", f"{peak:.0f} MiB, interpreters included"
            yield Row(what, "× the file", peak / file_size, at_most=5, note=note)
