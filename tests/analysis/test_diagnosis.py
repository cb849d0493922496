"""Each diagnosis, built on purpose."""

import pytest
from torch import nn
from torch_geometric.data import Data
from torch_geometric.nn import SimpleConv

import engine


class Stack(nn.Module):
    """Layers without weights, and a head that reads the classes off the first channels, or off the wrong ones."""

    def __init__(self, layers, smoothing=0.5, gain=1.0, trained=True):
        super().__init__()
        self.steps = nn.ModuleList(Step(smoothing, gain) for _ in range(layers))
        self.channels = slice(0, 4) if trained else slice(4, 8)

    def forward(self, x, edge_index):
        for step in self.steps:
            x = step(x, edge_index)
        return x[:, self.channels]


class Step(SimpleConv):
    def __init__(self, smoothing, gain):
        super().__init__("mean")
        self.smoothing, self.gain = smoothing, gain

    def forward(self, x, edge_index):
        return self.gain * x.lerp(super().forward(x, edge_index), self.smoothing)


def diagnosis(model, data=None):
    return engine.examine(model, engine.load_dataset("csbm") if data is None else data).diagnosis


@pytest.mark.parametrize(
    ("model", "verdict", "layer"),
    [
        (Stack(4), "healthy", None),
        (Stack(4, trained=False), "underfitted", None),
        (Stack(8, smoothing=0, gain=0.2, trained=False), "vanished", 5),
        (Stack(8, smoothing=0, gain=0.0), "vanished", 1),
        (Stack(8, smoothing=0, gain=5, trained=False), "exploded", 5),
        (Stack(8, gain=1e10), "exploded", 1),
        (Stack(2, gain=float("nan")), "exploded", 1),
    ],
)
def test_a_built_fault_is_named_with_its_layer(model, verdict, layer):
    found = diagnosis(model)
    assert (found.verdict, found.layer) == (verdict, layer)
    assert found.sentence.startswith(verdict.capitalize()) and found.sentence.count(". ") == 0


def test_over_smoothing_is_told_from_shrinking_though_both_lose_their_energy():
    data = engine.load_dataset("csbm")
    smoothed, shrunk = (engine.examine(m, data) for m in (Stack(100), Stack(8, smoothing=0, gain=0.2, trained=False)))
    assert all(found.layers[-1].energy < 1e-2 * found.layers[0].energy for found in (smoothed, shrunk))
    assert (smoothed.diagnosis.verdict, shrunk.diagnosis.verdict) == ("over-smoothed", "vanished")
    assert 4 < smoothed.diagnosis.layer < 100


def test_a_good_classifier_of_low_rank_is_healthy():
    run = engine.train("karate", "gcn", layers=3)
    found = engine.examine_run(run.run_id)
    assert found.layers[-1].effective_rank <= 2 and found.diagnosis.verdict == "healthy"


def test_without_labels_only_the_features_speak():
    graph = engine.load_dataset("csbm")
    data = Data(x=graph.x, edge_index=graph.edge_index)
    assert diagnosis(Stack(100), data).verdict == "over-smoothed"
    assert "without labels" in diagnosis(Stack(2), data).sentence


def test_snapshots_show_a_run_before_it_has_learned():
    run = engine.train("csbm", "gcn", epochs=40, patience=0)
    assert run.snapshots == [0, 1, 2, 4, 8, 16, 32]
    verdicts = [engine.examine_run(run.run_id, epoch=epoch).diagnosis.verdict for epoch in (0, 32, None)]
    assert verdicts == ["underfitted", "healthy", "healthy"]
    with pytest.raises(engine.OrreryError, match="kept no weights of epoch 1000"):
        engine.examine_run(run.run_id, epoch=1000)


def test_a_run_that_diverged_at_once_shows_where_it_exploded():
    run = engine.train("karate", "wave", step=100, layers=64)
    found = engine.examine_run(run.run_id)
    assert (run.status, found.diagnosis.verdict, found.layers[-1].norm) == ("diverged", "exploded", None)
    assert len(found.figures["frequencies"].data[0].x) == 65


@pytest.mark.parametrize(("model", "layers", "healthy"), [("gcn", 2, True), ("mix-ad", 64, True), ("gcn", 64, False)])
def test_on_cora(model, layers, healthy, benchmark_files):
    run = engine.train("cora", model, layers=layers, epochs=40)
    assert (engine.examine_run(run.run_id).diagnosis.verdict == "healthy") is healthy
