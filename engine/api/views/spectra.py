"""The eigenvalues of a graph with CNs, and the frequencies in a run's layers."""

import numpy as np
from torch_geometric.data import Data

from engine.analysis.frequencies import Frequencies, frequencies
from engine.analysis.spectrum import Spectrum, eigenvector, spectrum
from engine.api.cache import kept
from engine.api.data.datasets import open_dataset
from engine.api.views.layers import RunAtEpoch
from engine.data.files import Progress
from engine.options import Settings

QUICK_NODES = 1000  # up to these, an exact spectrum comes at once


def graph_spectrum(
    settings: Settings, per_class: int, linked: bool = False, progress: Progress | None = None
) -> Spectrum:
    """Of the signed Laplacian, with this many CNs for each class. With none, it is the graph's own Laplacian."""
    data = open_dataset(settings)
    of_cns = (per_class, linked, len(data.class_names), data.train_mask)  # the checksum covers none of these
    inputs = ("spectrum", data.checksum, *(of_cns if per_class else ()))
    return Spectrum(**kept(data.num_nodes, inputs, lambda: vars(spectrum(data, per_class, linked, progress))))


def background_spectrum(settings: Settings) -> Spectrum:
    """The graph's own, for a line behind the CNs' spectrum. There an estimate looks the same, and halves the wait."""
    return spectrum(open_dataset(settings), 0, exact_nodes=QUICK_NODES)


def spectrum_facts(found: Spectrum) -> dict[str, float]:
    counts = {"negative_eigenvalues": found.negative, "eigenvalues": found.size, "bound": found.theorem_bound}
    ends = {"smallest": float(found.values[0]), "largest": float(found.values[-1])}
    return {**counts, **ends, "exact": found.exact, "count_is_exact": found.negative_is_exact}


def graph_eigenvector(settings: Settings, per_class: int, linked: bool, rank: int, value: float) -> np.ndarray:
    """For a point of `graph_spectrum`."""
    return eigenvector(open_dataset(settings), per_class, linked, rank, value)


def run_spectra(at_epoch: RunAtEpoch, exact_nodes: int | None = None) -> tuple[Spectrum, Spectrum | None]:
    """Of the run's graph alone, and with the run's CNs if it has any. Beyond `exact_nodes` they are estimates."""
    return graph_spectra(at_epoch.forward_pass.data, at_epoch.run.config, exact_nodes)


def graph_spectra(data: Data, config: Settings, exact_nodes: int | None = None) -> tuple[Spectrum, Spectrum | None]:
    own, cns = spectrum(data, 0, exact_nodes=exact_nodes), config.get("cns_per_class", 0)
    return own, spectrum(data, cns, config.get("link_cns", False), exact_nodes=exact_nodes) if cns else None


def layer_frequencies(
    at_epoch: RunAtEpoch, progress: Progress | None = None, exact_nodes: int | None = None
) -> Frequencies:
    return frequencies(at_epoch.forward_pass, progress, exact_nodes)
