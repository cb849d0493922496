"""Train the two runs that tell the story of depth."""

from functools import partial

from streamlit.delta_generator import DeltaGenerator

from engine.api.access import read_only
from engine.api.catalogue import dataset_names
from engine.api.training.queue import DEEP, submit_deep_pair
from engine.figures.captions import value_title
from pages.widgets.common.address import write_address
from pages.widgets.common.links import linked_choice
from pages.widgets.common.query_params import BESIDE, RUN, last_config
from pages.widgets.common.submit import submit


def deep_pair_button(dataset_place: DeltaGenerator, button_place: DeltaGenerator, notices: DeltaGenerator) -> None:
    """Its dataset is at first the one that this tab used last, with that one's split and options."""
    names, last = dataset_names(), last_config()
    with dataset_place:
        title = partial(value_title, "dataset")
        dataset = linked_choice("Dataset to train on", "pair", names, title, last["dataset"], disabled=read_only())
    settings = last.data_settings() if dataset == last["dataset"] else {"dataset": dataset}
    with button_place:
        if pair := submit(
            f"Train a {DEEP}-layer GCN and Mix(AD)",
            "deep-pair",
            partial(submit_deep_pair, settings),
            dataset,
            notices,
            type="secondary",
            width="stretch",
        ):
            write_address({RUN: pair[0], BESIDE: pair[1]})
