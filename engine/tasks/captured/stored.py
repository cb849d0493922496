"""A run that was captured from a user's own model. It cannot be rebuilt, so its graph and states are stored."""

from typing import Any

from engine.data.graphs import make_graph, undirected_edges
from engine.data.loading import with_split
from engine.data.stored.graph_file import is_graph
from engine.data.targets import target_kind
from engine.errors import OrreryError
from engine.probe.capture import Capture
from engine.tasks.arrays import read_arrays, stored_split, write_arrays
from engine.tasks.states import capture_of, state_arrays
from engine.tasks.task import CAPTURE
from engine.training.metrics import METRICS
from engine.training.scores import score

MOST_CLASSES = 1_000_000


def save_capture(run_id: str, capture: Capture) -> dict[str, Any]:
    """Write its file, and give its scores as fields of Run."""
    data = capture.data
    graph = {"x": data.x.numpy(), "y": data.y.numpy(), "edges": undirected_edges(data).T.numpy()}
    write_arrays(run_id, CAPTURE, state_arrays(capture) | graph)
    if capture.logits is None or not capture.logits.isfinite().all():
        return {}
    metrics = {"accuracy": "accuracy", "score": capture.metric}
    return {
        f"{part}_{field}": score(metric, capture.logits, data, mask)
        for field, metric in metrics.items()
        for part, mask in (("val", data.val_mask), ("test", data.test_mask))
        if mask.any() and target_kind(data.y) in METRICS[metric].targets
    }


def load_capture(run_id: str) -> Capture:
    arrays = read_arrays(run_id, CAPTURE)
    if not is_graph(arrays, MOST_CLASSES):
        raise OrreryError(f"The stored graph of run {run_id} is damaged.")
    graph = make_graph(arrays["x"], arrays["edges"], arrays["y"])
    return capture_of(arrays, with_split(graph, stored_split(arrays, run_id, graph.num_nodes)), run_id)
