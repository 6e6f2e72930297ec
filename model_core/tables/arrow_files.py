"""Parquet and Arrow files, both of which can inflate to far more than their size."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from model_core.options import Limits
from model_core.tables.arrow_table import from_arrow
from model_core.tables.body import Body, check_bytes, reading, unreadable
from model_core.tables.table import Table, check_size

_LZ4_FRAME, _ZSTD_FRAME = 0x184D2204, 0xFD2FB528
_VIEWS = (pa.string_view().id, pa.binary_view().id)
_BATCH_CELLS = 2**20
_CELLS_FOR_ONE_CORE = 2**15


def read_arrow(body: bytes, limits: Limits) -> Table:
    """An Arrow stream, or an Arrow (Feather) file."""
    check_bytes(_inflated_size(body), limits)
    with reading("Arrow"):
        opener = pa.ipc.open_file if body.startswith(b"ARROW1") else pa.ipc.open_stream
        try:
            arrow = opener(pa.py_buffer(body)).read_all()
        except pa.ArrowMemoryError as error:  # Any size that can be true was checked above.
            raise unreadable("Arrow", error) from None
        check_size(arrow.num_rows, arrow.num_columns, limits)
        arrow.validate(full=True)
        # Nulls, and views of one long text, take next to no room until they are read.
        views = [place for place, kind in enumerate(arrow.schema.types) if kind.id in _VIEWS]
        viewed = sum(_viewed_size(c) for place in views for c in arrow.column(place).chunks)
        check_bytes(arrow.num_rows * arrow.num_columns + viewed, limits)
        return from_arrow(arrow)


def _inflated_size(body: bytes) -> int:
    """Arrow puts each compressed buffer at a multiple of 8 bytes, just after its full length."""
    halves = np.frombuffer(body, "<u4", len(body) // 8 * 2)
    (marks,) = ((halves == _LZ4_FRAME) | (halves == _ZSTD_FRAME)).nonzero()
    if not len(marks):
        return 0
    frames = marks[(marks % 2 == 0) & (marks > 0)]
    sizes = halves.view("<u8")[frames // 2 - 1]
    # Data may hold a frame's mark by chance, but hardly with a header after it and a size before.
    return int(sizes[(halves[frames + 1] != 0) & (sizes < 2**40)].sum())


def _viewed_size(array: Any) -> int:
    """Each view is 16 bytes, of which the first four are its text's length."""
    views = np.frombuffer(array.buffers()[1] or b"", "<u4", 4 * len(array), 16 * array.offset)
    return int(views[::4].sum(dtype=np.uint64))


def read_parquet(body: Body, limits: Limits) -> Table:
    source = pa.BufferReader(body) if isinstance(body, bytes) else pa.OSFile(str(body))
    with source, reading("Parquet"):
        file = open_parquet(source, limits)
        metadata = file.metadata
        groups = [metadata.row_group(index) for index in range(metadata.num_row_groups)]
        rows = sum(group.num_rows for group in groups)
        check_size(rows, metadata.num_columns, limits)
        check_bytes(rows * row_bytes(file), limits)
        check_bytes(sum(group.total_byte_size for group in groups), limits)
        lists = [p for p in range(len(file.schema)) if file.schema.column(p).max_repetition_level]
        check_bytes(8 * sum(group.column(p).num_values for group in groups for p in lists), limits)
        batches, size = [], 0
        for batch in parquet_batches(file, range(len(groups)), _BATCH_CELLS, limits):
            # A text column's dictionary is counted in the row groups' sizes.
            size += sum(getattr(column, "indices", column).nbytes for column in batch.columns)
            check_bytes(size, limits)
            batches.append(batch)
        return from_arrow(pa.Table.from_batches(batches, None if batches else file.schema_arrow))


def open_parquet(source: Any, limits: Limits) -> Any:
    """The file, set to read text as dictionaries: a long text that repeats is then held once."""
    from pyarrow import parquet

    metadata = parquet.read_metadata(source)
    check_size(1, metadata.num_columns, limits)
    texts = [place for place, size in _delta_sizes(metadata).items() if not size]
    return parquet.ParquetFile(
        source, metadata=metadata, read_dictionary=texts, pre_buffer=False, buffer_size=2**16
    )


def _delta_sizes(metadata: Any) -> dict[int, int]:
    """For each text column, its largest delta-encoded chunk. Those cannot be dictionaries."""
    sizes = {}
    for place in range(metadata.num_columns):
        if metadata.schema.column(place).physical_type == "BYTE_ARRAY":
            chunks = (metadata.row_group(g).column(place) for g in range(metadata.num_row_groups))
            deltas = (chunk for chunk in chunks if "DELTA" in "".join(chunk.encodings))
            sizes[place] = max((chunk.total_uncompressed_size for chunk in deltas), default=0)
    return sizes


def row_bytes(file: Any) -> int:
    """The least that a row of a Parquet file takes once it is read."""
    sizes = {"BOOLEAN": 0, "INT32": 1, "FLOAT": 4, "BYTE_ARRAY": 4}
    columns = (file.schema.column(place) for place in range(len(file.schema)))
    return sum(max(column.length, sizes.get(column.physical_type, 8)) for column in columns)


def parquet_batches(file: Any, groups: Sequence[int], cells: int, limits: Limits) -> Iterator[Any]:
    rows = cells // max(file.metadata.num_columns, row_bytes(file) // 8, 1)
    # One delta-encoded cell can be as long as its whole chunk.
    rows = min(rows, 8 * limits.max_bytes // max(sum(_delta_sizes(file.metadata).values()), 1))
    threaded = file.metadata.num_rows * file.metadata.num_columns > _CELLS_FOR_ONE_CORE
    for batch in file.iter_batches(max(rows, 1), groups, use_threads=threaded) if groups else ():
        batch.validate(full=True)
        yield batch
