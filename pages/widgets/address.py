"""Keep the settings in the URL. They follow the user from page to page, and survive a reload."""

from pathlib import Path

import streamlit as st

from engine.errors import OrreryError
from engine.training.config import RunConfig
from pages.widgets.messages import show_error

RUN, BESIDE = "run", "beside"  # the parameters that are not settings


def page_file(name: str) -> Path:
    return Path(__file__).parents[1] / f"{name}.py"


def read_config() -> RunConfig:
    """The settings in the URL or, if it has none, those that this tab used last."""
    given = {name: value for name, value in st.query_params.items() if name not in (RUN, BESIDE)}
    if given:
        st.session_state["config"], problem = RunConfig.salvage(given)
        if problem:
            show_error(f"Part of this address was left out. {problem}")
    else:
        write_config(st.session_state.get("config") or RunConfig.resolve({}))
    if refusal := st.session_state.pop("refusal", None):
        show_error(refusal)
    config: RunConfig = st.session_state["config"]
    return config


def write_config(config: RunConfig) -> None:
    st.session_state["config"] = config
    runs = {name: st.query_params[name] for name in (RUN, BESIDE) if name in st.query_params}
    st.query_params.from_dict({name: str(value).lower() for name, value in config.departures().items()} | runs)


def change_config(**changes: object) -> None:
    """For a widget's callback. A change that is refused leaves the settings as they were."""
    try:
        write_config(st.session_state["config"].changed(**changes))
    except OrreryError as error:
        st.session_state["refusal"] = str(error)
