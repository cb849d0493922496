"""The command that does what a form does, or repeats a result."""

import streamlit as st

from engine.api.catalogue import TrainingConfig, functions_in
from pages.widgets.common.messages import escape_markdown


def command_box(caption: str, command: str) -> None:
    """The caption says whose command it is."""
    st.caption(escape_markdown(caption))
    st.code(command, language="bash", wrap_lines=True)


def config_command(whose: str, config: TrainingConfig) -> None:
    if functions := functions_in(config):
        st.caption(f"{whose}: no command can give the {' and the '.join(functions)}, which came from Python.")
    else:
        command_box(f"{whose}, from a terminal", config.command())


def form_command(command: str) -> None:
    """Folded away, so that it is never taken for the command of the result on show."""
    with st.popover("These settings as a command", icon=":material/terminal:", type="tertiary"):
        st.code(command, language="bash", wrap_lines=True)
