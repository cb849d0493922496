"""Keep in the URL what a component of ours holds in the browser, such as the player's frame."""

from collections.abc import Callable, Sequence
from typing import Any

import streamlit as st

from pages.widgets.common.address import write_address
from pages.widgets.common.links import read_link
from pages.widgets.common.query_params import VIEW


def linked_place(key: str, names: Sequence[str]) -> tuple[dict[str, Any], Callable[[], None]]:
    """Data for the component with this key, and the callback for its state `place`, which has a text or null by name.

    The data have the linked `place` and a `visit`, which changes when the component must go there, as after Back.
    They don't follow the component's own moves, which would arrive late and pull it back.
    """
    link = st.session_state.setdefault(f"{key}-link", {"visit": 0})
    place = {name: read_link(name) for name in names}
    if key not in st.session_state or place != link.get("known"):
        link.update(known=place, place=place, visit=link["visit"] + 1)

    def remember() -> None:
        link["known"] = told = {name: st.session_state[key].place.get(name) for name in names}
        write_address({VIEW + name: text for name, text in told.items()})

    return {"place": link["place"], "visit": link["visit"]}, remember
