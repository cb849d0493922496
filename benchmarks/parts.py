"""A 64-layer Mix(AD) in parts: its memory on a million nodes, and its score beside full batches at arxiv's size."""

import multiprocessing
import os
import resource
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from torch_geometric.data import Data

import engine
from benchmarks.cases import ARXIV_COMMUNITIES, Generated
from benchmarks.tables import header, row

MILLION = Generated(1_000_000, 7_000_000, features=64, communities=True)
# A graph, a batch size and the epochs.
RUNS = ((MILLION, 50_000, 3), (ARXIV_COMMUNITIES, 20_000, 10), (ARXIV_COMMUNITIES, 0, 40))


def table() -> Iterator[str]:
    """Each run has a new process, which loads a saved `Data` and gives it to `engine.train`."""
    yield header("Nodes", "Batch size", "Epochs", "Best epoch", "Validation", "Test", "Peak, GB")
    for graph, batch_size, epochs in RUNS:
        context = multiprocessing.get_context("spawn")
        with TemporaryDirectory() as folder, ProcessPoolExecutor(1, context, max_tasks_per_child=1) as pool:
            pool.submit(_save, graph, Path(folder)).result()
            measured = pool.submit(_train, Path(folder), batch_size, epochs).result()
        yield row(f"{graph.nodes:,}", f"{batch_size:,}" if batch_size else "the whole graph", epochs, *measured)


def _save(graph: Generated, folder: Path) -> None:
    data = graph.build()
    names = ("x", "edge_index", "y", "train_mask", "val_mask", "test_mask")
    torch.save({name: data[name] for name in names}, folder / "graph.pt")


def _train(folder: Path, batch_size: int, epochs: int) -> list[object]:
    os.environ["ORRERY_HOME"] = str(folder / "home")
    data = Data(**torch.load(folder / "graph.pt"))
    run = engine.train(data, "mix-ad", layers=64, batch_size=batch_size, epochs=epochs, dropout=0.1, device="cpu")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    return [run.best_epoch, f"{run.val_score:.1%}", f"{run.test_score:.1%}", f"{peak:.2f}"]
