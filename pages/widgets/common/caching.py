"""Keep results that take long to compute, and charge their time to whoever asked first."""

from collections.abc import Callable, Hashable
from threading import Lock
from typing import Any, TypeVar
from uuid import uuid4

import streamlit as st

from engine.api.allowance import computing
from engine.api.catalogue import Progress
from pages.widgets.common.messages import progress_bar

Result = TypeVar("Result")


def cached(key: Hashable, compute: Callable[[Progress], Result]) -> Result:
    """Shared by all visitors, so don't change the result. Streamlit's own caches could not show the progress."""
    lock, slot = _slot(key)
    with progress_bar() as progress:  # its place is taken even if unused, or a rerun would shift all below it
        if not slot:
            with st.spinner("Computing"), lock:  # those who ask at once wait for one computation
                if not slot:
                    with computing(visitor_id()):
                        slot.append(compute(progress))
    result: Result = slot[0]
    return result


def visitor_id() -> str:
    """Streamlit gives no address for this machine, so a proxy here is trusted to name the visitor last."""
    forwarded = st.context.headers.get("X-Forwarded-For", "").rpartition(",")[2].strip()
    return st.context.ip_address or forwarded or str(st.session_state.setdefault("visitor", uuid4()))


@st.cache_resource(show_spinner=False, max_entries=64)
def _slot(key: Hashable) -> tuple["Lock", list[Any]]:
    return Lock(), []
