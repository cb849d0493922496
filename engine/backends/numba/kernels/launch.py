"""Compile a kernel once, and run it on PyTorch's own threads.

A second pool would fight PyTorch's for the cores between two products, and Numba's crashes beside it on macOS.
"""

import ctypes
import hashlib
import logging
import os
from collections.abc import Callable
from functools import cache, cached_property
from pathlib import Path
from types import FunctionType
from typing import Any, get_type_hints

import numba
import torch

from engine.backends.numba.kernels.arguments import Layout
from engine.home import home_path

FLOATS_WORTH_A_THREAD = 16_384

_SOURCES = Path(__file__).parent
_ENTRY_SIGNATURE = "void(int64, int64, voidptr)"

helper = numba.njit(error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True)
"""Marks a function that kernels call."""


class Kernel:
    """Decorates `body(first, last, ...)`, which does the items from `first` up to `last` of some range."""

    def __init__(self, body: Callable[..., None]) -> None:
        self._body = body
        self._layout = Layout(list(get_type_hints(body, include_extras=True).values())[2:-1])

    def __call__(self, items: int, floats_each: int, *arguments: Any) -> None:
        """Share the range of `items` among the threads. Nothing checks the shapes: the caller answers for them."""
        grain = FLOATS_WORTH_A_THREAD // max(floats_each, 1) + 1
        if _parallel_for()(0, items, grain, self._compiled.address, self._layout.pack(arguments)):
            raise RuntimeError(f"PyTorch could not run the kernel {self._body.__name__}.")

    @cached_property
    def _compiled(self) -> Any:
        # Numba names a cache after its function, and watches only that function's file. So each kernel gets a copy
        # of `_entry`, whose name changes with any of the sources.
        names = {"__name__": __name__, "body": helper(self._body), "unpack": self._layout.unpacker()}
        entry = FunctionType(_entry.__code__, names)
        entry.__qualname__ = f"{self._body.__name__}_{_source_digest()}"
        usual = numba.config.CACHE_DIR
        if not usual and not os.access(_SOURCES, os.W_OK):
            numba.config.CACHE_DIR = str(home_path() / "kernels")
        try:
            return numba.cfunc(_ENTRY_SIGNATURE, cache=True)(entry)
        except Exception:  # no folder takes the cache, the disk is full, or a file in it is damaged
            compiled = numba.cfunc(_ENTRY_SIGNATURE)(entry)
            _warn_of_cache(numba.config.CACHE_DIR or str(_SOURCES / "__pycache__"))
            return compiled
        finally:
            numba.config.CACHE_DIR = usual


def _entry(first: int, last: int, words: Any) -> None:
    body(first, last, *unpack(words))  # type: ignore[name-defined]  # noqa: F821


@cache
def _warn_of_cache(folder: str) -> None:
    logging.getLogger("orrery").warning(
        "Warning: the kernels' cache cannot be used, so they are compiled at each start. If %s exists, delete it.",
        folder,
    )


@cache
def _source_digest() -> str:
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(_SOURCES.glob("*.py")))).hexdigest()[:12]


@cache
def _parallel_for() -> Any:
    """at::parallel_for, from PyTorch's stable C interface. ctypes lets go of the GIL for the call."""
    libraries = Path(torch.__file__).with_name("lib").glob("*torch_cpu.*")
    function = ctypes.CDLL(str(next(path for path in libraries if path.suffix != ".lib"))).torch_parallel_for
    function.argtypes = [ctypes.c_int64] * 3 + [ctypes.c_void_p] * 2
    return function
