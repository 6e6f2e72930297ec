"""numba, set up for serial kernels that threads can run side by side."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Kernel = TypeVar("Kernel", bound=Callable[..., Any])


def compiled(function: Kernel, signature: Any = None) -> Kernel:
    """With a signature it compiles now, and only once for an install; without, with its caller.

    numba checks no bounds, and its cache misses edits to helpers in other files.
    """
    options = {"nogil": True, "fastmath": {"reassoc", "contract", "arcp"}, "error_model": "numpy"}
    if signature is None:
        return cast(Kernel, numba.njit(no_cpython_wrapper=True, **options)(function))
    try:
        return cast(Kernel, numba.njit(signature, cache=True, **options)(function))
    except RuntimeError:  # No cache folder can be written.
        return cast(Kernel, numba.njit(signature, **options)(function))
