"""Write a file on request, and then offer it. A download that starts at once could not say why it failed."""

from collections.abc import Callable

import streamlit as st

from engine.api.allowance import computing
from engine.api.catalogue import Progress
from engine.figures.captions import file_size
from pages.widgets.common.caching import visitor_id
from pages.widgets.common.messages import progress_bar, showing_errors


@showing_errors()
def download_on_request(kind: str, file_name: str, make: Callable[[Progress], bytes]) -> None:
    row = st.container(horizontal=True)  # a menu that grew downwards could leave the screen
    if row.button(f"Write the {kind}"):
        with st.spinner("Writing"), computing(visitor_id()), progress_bar() as progress:
            content = make(progress)
        label = f"Download it ({file_size(len(content))})"
        row.download_button(label, content, file_name, on_click="ignore", type="primary", icon=":material/download:")
