"""A bump under a mix of two equations, shown between its parts."""

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from engine.api.catalogue import NodeConfig
from engine.api.views.sandbox import MIXES, mix_limit, simulate_mix
from engine.figures.sandbox import OPENING_ALPHA, history_figure, mix_caption, mix_formula, mix_panels, mix_titles
from pages.widgets.common.caching import cached
from pages.widgets.common.charts import show_chart
from pages.widgets.common.components.player import player
from pages.widgets.common.links import linked_choice, linked_number
from pages.widgets.common.messages import escape_markdown
from pages.widgets.sandbox.bump import mass_and_energy
from pages.widgets.sandbox.controls import bump_steps, scene_controls


def mix_view(shape: str, config: NodeConfig, side: DeltaGenerator, top_of_side: DeltaGenerator) -> None:
    with top_of_side:
        pair = _pair()
        alpha = linked_number("α", "alpha", 0.0, 1.0, OPENING_ALPHA[pair[1]], step=0.01)
    titles = mix_titles(pair, alpha)
    with side:
        world, name, note, field, width = scene_controls(shape, config, MIXES[pair].transports)
        # The weights are linear in α, so the mix's limit lies between those of its ends.
        ends = {titles[0]: 0.0, titles[2]: 1.0}
        limits = cached(
            ("mix limits", name, field, pair),
            lambda _: {title: mix_limit(world, field, pair, end) for title, end in ends.items()},
        )
        h, steps = bump_steps(limits)
    options = (field, width, h, steps, pair, alpha)
    runs = dict(zip(titles, cached(("mix", name, *options), lambda _: simulate_mix(world, *options)), strict=True))

    st.markdown(" &emsp; ".join(f"${part}$" for part in mix_formula(pair, h, alpha)))
    start = 1 if world.is_ring else 0.3  # in the plane a bump fades sooner
    player(mix_panels(world, runs), "Step", start=start, key="mix-player")
    with st.container():
        if world.is_ring:
            for place, (column, (title, run)) in enumerate(zip(st.columns(3), runs.items(), strict=True)):
                with column:
                    show_chart(history_figure(title, run, steps), f"history-{place}", f"{title}, at every step")
    st.caption(escape_markdown(mix_caption(pair, world.is_ring)))
    mass_and_energy(runs, note)


def _pair() -> tuple[str, str]:
    """A key of MIXES."""
    at_zero = linked_choice("At α = 0", "at-0", list(dict.fromkeys(second for _, second in MIXES)), str.title)
    partners = [first for first, second in MIXES if second == at_zero]
    return linked_choice("At α = 1", "at-1", partners, str.title), at_zero
