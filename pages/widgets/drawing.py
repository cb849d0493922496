"""Where a graph's nodes are drawn, which is the same on every page."""

import numpy as np
from torch_geometric.data import Data

from engine.analysis.layout import MAX_NODES, lay_out
from engine.data.files import Progress
from engine.data.sampling import Sample, sample_graph
from pages.widgets.loading import remembered


def drawing(data: Data) -> tuple[Sample, np.ndarray]:
    sample = sample_graph(data, MAX_NODES, hubs=True)
    return sample, positions_of(data.checksum, sample)


def positions_of(checksum: str, sample: Sample) -> np.ndarray:
    def compute(progress: Progress) -> np.ndarray:
        progress("Laying out the graph", 0)
        return lay_out(sample)

    return remembered(("layout", checksum, len(sample.nodes)), compute)
