"""A SciPy sparse matrix as a table."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from model_core.arrays import Floats
from model_core.entries import Entries
from model_core.errors import InputError
from model_core.tables.storage import Column, array_column
from model_core.tables.table import Table


class SparseTable(Table):
    """Only the columns that are asked for become dense. CSR rows of float64 are not copied."""

    def __init__(self, matrix: Any) -> None:
        if matrix.ndim > 2 or matrix.dtype.kind not in "biuf" or matrix.shape[-1] >= 2**31:
            raise InputError(
                "invalid_rows",
                f"The sparse matrix has the shape {matrix.shape} and the type {matrix.dtype.name}. "
                "Send rows × columns of real numbers, with fewer than 2^31 columns.",
            )
        self.form = "vector" if matrix.ndim == 1 else "vectors"
        matrix = (matrix.reshape(1, -1) if matrix.ndim == 1 else matrix).tocsr()
        if not matrix.has_canonical_format:
            matrix = matrix.copy()
            matrix.sum_duplicates()
        self._matrix, self.names = matrix, None
        self.rows, self.width = matrix.shape

    @cached_property
    def entries(self) -> Entries:
        matrix = self._matrix
        indices = np.asarray(matrix.indices[: matrix.nnz], np.int32)
        return Entries(matrix.indptr, indices, np.asarray(matrix.data[: matrix.nnz], np.float64))

    @cached_property
    def _by_column(self) -> Any:
        return self._matrix.tocsc()

    def column(self, place: int) -> Column:
        return array_column(self._by_column[:, [place]].toarray()[:, 0])

    def numbers(self, places: Sequence[int]) -> Floats:
        return np.asarray(self._matrix[:, list(places)].toarray(), np.float64)
