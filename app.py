"""Orrery's entry point: navigation, and the worker's lifetime. The theme is in .streamlit/config.toml."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

import streamlit as st

from engine.api.queue import serving_queue
from pages.widgets.messages import explaining

ROOT = Path(__file__).parent
LOGO = str(ROOT / "assets" / "logo.svg")


def main() -> None:
    st.set_page_config(page_title="Orrery", page_icon=LOGO, layout="wide")
    st.logo(LOGO, size="large")
    pages = [
        st.Page(ROOT / "pages" / "data.py", title="Data", icon=":material/hub:"),
        st.Page(ROOT / "pages" / "train.py", title="Train", icon=":material/model_training:", default=True),
        st.Page(ROOT / "pages" / "depth.py", title="Depth", icon=":material/layers:"),
    ]
    with explaining():
        st.navigation(pages, position="top").run()


@asynccontextmanager
async def lifespan(_: st.App) -> AsyncIterator[None]:
    with serving_queue():
        yield


app = st.App(main, lifespan=lifespan)
