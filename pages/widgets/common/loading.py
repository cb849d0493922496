"""Load PyTorch behind the first page, which does not need it."""

import atexit
import gc
import os
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from importlib import import_module

import streamlit as st

from engine.api.catalogue import BRIEF_SPINNING


@cache
def start_loading() -> Future[None]:
    os.environ.update(BRIEF_SPINNING | os.environ)
    import_module("engine.figures.tables")  # two threads must not both be first to import NumPy, pandas or Plotly
    return ThreadPoolExecutor(1).submit(_load)


def await_engine() -> None:
    """Call this before importing anything that needs PyTorch."""
    with st.spinner("Loading"):
        start_loading().result()


def _load() -> None:
    # What the Depth page needs.
    for module in ("api.views.layers", "figures.depth.animation", "figures.depth.lines", "figures.depth.trails"):
        import_module(f"engine.{module}")
    import_module("engine.api.views.depth").warm_up()
    gc.freeze()  # or each full collection would walk all of PyTorch
    atexit.register(gc.unfreeze)  # or Triton reports its objects as leaks
