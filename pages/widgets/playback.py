"""The player of the Depth page, with its choices of colour and place."""

from typing import Any

import numpy as np
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from engine.analysis.trajectories import Trajectories, channel_values, trace
from engine.figures.captions import percent
from engine.figures.player import Panel, by_value, trajectory_panel
from pages.widgets.drawing import positions_of
from pages.widgets.loading import remembered
from pages.widgets.messages import plain
from pages.widgets.player import player
from pages.widgets.shown import Shown

_SHARED = "Its layers share one projection and one scale."
_ALIGNED = "Each layer has its own projection, turned to match the layer before. The scale is the same for all."


def playback(chosen: list[Shown], controls: DeltaGenerator) -> None:
    colouring: Any = controls.selectbox("Colour by", ("class", "prediction", "error", "channel"), width=130)
    on_graph = controls.selectbox("Place in", ("feature space", "the graph"), width=160) == "the graph"
    traced = [(shown, shown.computed(trace, on_graph)) for shown in chosen]
    widest = max(max(paths.widths) for _, paths in traced)
    channel = controls.number_input("Channel", 0, widest - 1, width=120) if colouring == "channel" else None

    panels: list[Panel] = []
    for shown, paths in traced:
        layout = positions_of(paths.checksum, paths.sample) if on_graph else None
        panels.append(trajectory_panel(_title(shown), paths, "class" if channel is not None else colouring, layout))
        if channel is not None:
            panels[-1] |= by_value(_channel(shown, paths, channel, on_graph), f"Channel {channel}")
    player(panels)
    for column, (shown, paths) in zip(st.columns(len(traced)), traced, strict=True):
        notes = [] if on_graph else [_SHARED if paths.shared else _ALIGNED]
        if len(paths.plane) <= shown.run.config["layers"]:
            notes.append(f"From layer {len(paths.plane)} on, the features hold NaN or infinity.")
        if paths.predicted is None and colouring in ("prediction", "error"):
            notes.append("It gives no prediction, so it is coloured by class.")
        column.caption(plain(" ".join([*notes, paths.sample.note])))
    st.caption("Click a node to follow it and its neighbours, and click beside the nodes to let go.")


def _channel(shown: Shown, paths: Trajectories, channel: int, on_graph: bool) -> np.ndarray:
    key = ("channel", shown.run.run_id, shown.epoch, channel, on_graph)
    return remembered(key, lambda progress: channel_values(shown.subject, paths, channel, progress))


def _title(shown: Shown) -> str:
    is_scored = shown.epoch == shown.run.best_epoch and shown.run.test_accuracy is not None
    return f"{shown.name}: {percent(shown.run.test_accuracy)} on test" if is_scored else shown.name
