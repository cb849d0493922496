"""A widget for any declared option."""

from collections.abc import Callable
from typing import Any

import streamlit as st

from engine.data.catalogue import DATASETS
from engine.models.registry import MODELS
from engine.options import Option
from engine.training.config import OPTIONS, RunConfig
from pages.widgets.address import change_config

_TITLES: dict[str, Callable[[str], str]] = {
    "dataset": lambda name: DATASETS[name].title,
    "model": lambda name: MODELS[name].title,
}


def control(config: RunConfig, name: str) -> None:
    """Nothing is shown for an option that has no effect on this run."""
    if name not in config:
        return
    option, value = OPTIONS[name], config[name]
    if option.choices:
        choices = DATASETS[config["dataset"]].splits if name == "split" else option.choices
        st.selectbox(option.label, choices, format_func=_TITLES.get(name, str), **_bound(option, value))
    elif isinstance(value, bool):
        st.toggle(option.label, **_bound(option, value))
    elif isinstance(option.default, str):
        _word_or_number(option, value)
    else:
        _number(option, value)


def _number(option: Option, value: float) -> None:
    assert option.bounds is not None
    low, high = option.bounds
    if isinstance(option.default, int):
        st.number_input(option.label, int(low), int(high), step=1, **_bound(option, value))
    elif high <= 1:
        st.slider(option.label, float(low), float(high), step=0.05, **_bound(option, float(value)))
    else:
        step = (option.default or 0.5) / 5  # type: ignore[operator]
        st.number_input(option.label, float(low), float(high), step=step, format="%g", **_bound(option, float(value)))


def _word_or_number(option: Option, value: str | float) -> None:
    assert option.bounds is not None
    key, is_word = f"word-{option.name}", value == option.default
    other = sum(option.bounds) / 2 if is_word else option.default
    st.session_state[key] = is_word
    label = f"{option.label} is {option.default}"
    st.toggle(label, key=key, help=option.help, on_change=change_config, kwargs={option.name: other})
    if not is_word:
        _number(option, float(value))


def _bound(option: Option, value: object) -> dict[str, Any]:
    """The arguments that make a widget show this value, and write a change back to the settings."""
    key = f"setting-{option.name}"
    st.session_state[key] = value
    return {"key": key, "help": option.help, "on_change": lambda: change_config(**{option.name: st.session_state[key]})}
