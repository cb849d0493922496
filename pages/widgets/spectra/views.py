"""Eigenvalues and eigenvectors of a graph, and the frequencies in a run's layers."""

import streamlit as st

from engine.api.catalogue import NodeConfig, Run
from engine.api.data.graph_facts import graph_key
from engine.api.views.layers import RunAtEpoch
from engine.api.views.spectra import Spectrum, background_spectrum, graph_eigenvector, graph_spectrum, layer_frequencies
from engine.figures.captions import run_caption
from engine.figures.graphs.painting import painted_nodes
from engine.figures.spectra import eigenvalue_figure, eigenvector_note, filter_figure, filter_sentence, frequency_figure
from pages.widgets.common.caching import cached
from pages.widgets.common.charts import show_chart
from pages.widgets.common.drawing import drawing
from pages.widgets.common.links import linked_choice, read_link, write_link
from pages.widgets.common.messages import escape_markdown, showing_errors
from pages.widgets.common.runs.run_cache import cached_for_run

_ESTIMATE = "This graph is too large to solve exactly, so this is an estimate by Lanczos's method."
_MIXED = "Within the spectrum, an estimate mixes the eigenvectors near its eigenvalue."


def eigenvalue_view(config: NodeConfig, per_class: int, linked: bool) -> None:
    graph = graph_key(config)
    key = ("spectrum", graph, per_class, linked)
    found = cached(key, lambda progress: graph_spectrum(config, per_class, linked, progress))
    own = cached(("background", graph.checksum), lambda _: background_spectrum(config)) if per_class else found
    _counts(found)

    def choose() -> None:
        for point in st.session_state["eigenvalues"].selection.points:
            write_link("rank", point["x"])

    rank = int(given) if (given := read_link("rank") or "").isdecimal() and len(given) < 10 else int(not found.negative)
    place = min(int(found.ranks.searchsorted(rank)), len(found.ranks) - 1)
    rank, value = int(found.ranks[place]), float(found.values[place])
    values, vector = st.columns(2)
    with values:
        figure = eigenvalue_figure(own, found if per_class else None, rank)
        show_chart(figure, "eigenvalues", "Eigenvalues", on_select=choose, selection_mode="points")
        st.caption(f"Click an eigenvalue to paint its eigenvector. {'' if found.exact else _ESTIMATE}")
    _filter(found)
    with vector:
        entries = cached((key, rank), lambda _: graph_eigenvector(config, per_class, linked, rank, value))
        sample, positions = drawing(config)
        show_chart(painted_nodes(sample, positions, entries, "Entry"), "eigenvector", "An eigenvector on the graph")
        notes = [
            f"The eigenvector of rank {rank}, with λ = {round(value, 9) + 0:.4g}, on the graph's own nodes.",
            eigenvector_note(entries, own.size, sample.nodes),
            "" if found.exact or not value else _MIXED,
            sample.note,
        ]
        st.caption(escape_markdown(" ".join(filter(None, notes))))


def _counts(found: Spectrum) -> None:
    negative, bound, smallest, largest = st.columns(4)
    about = "" if found.exact else "≈ "
    count = f"{'' if found.negative_is_exact else '≈ '}{found.negative:,} of {found.size:,}"
    negative.metric("Negative eigenvalues", count, help="Those of diag(A_c 1) − A_c below −10⁻⁶.")
    beyond = "The bound can exceed their number, yet not all become negative: a constant always has eigenvalue 0."
    bound.metric("Theorem 1 allows", f"{found.theorem_bound:,}", help=beyond)
    smallest.metric("Smallest", f"{about}{found.values[0]:.4g}" if round(found.values[0], 9) else "0")
    largest.metric("Largest", f"{about}{found.values[-1]:.4g}")


@st.fragment
def _filter(found: Spectrum) -> None:
    st.subheader("The flow as a filter", anchor=False)
    words, picture = st.columns([1, 2], gap="large")
    with words:
        st.latex(r"H(t) = U e^{-\Lambda_c t} U^\top H(0)")
        st.caption(
            "Eq. 15. Positive eigenvalues are smoothed away, and negative ones grow until a potential stops them."
        )
        time = linked_choice("Time t", "time", (0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0), str, 0.01, st.select_slider)
    with picture:
        show_chart(filter_figure(found, time), "filter", "Gain by eigenvalue")


def frequency_view(runs: list[Run]) -> None:
    for column, run in zip(st.columns(len(runs), gap="large"), runs, strict=True):
        with column, showing_errors():
            at_epoch = RunAtEpoch(run, run.shown_epoch)
            found = cached_for_run(layer_frequencies, at_epoch)
            st.subheader(escape_markdown(run.name or run_caption(run.config)), anchor=False)
            st.markdown(escape_markdown(f"{filter_sentence(found)} {at_epoch.caveat}"))
            show_chart(frequency_figure(found), f"frequencies-{run.run_id}", "Feature energy by frequency and layer")
            st.caption(
                f"Each layer's squared norm, split by the eigenvalues of I − Â. {'' if found.exact else _ESTIMATE}"
            )
