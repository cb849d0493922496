import networkx as nx
import numpy as np
import pytest

from engine import load_dataset
from engine.analysis.bottlenecks import WORSE, edge_scores, sampled_edges
from engine.analysis.close_up import close_up
from engine.figures.graphs.bottlenecks import worst_bands
from tests.graphs import data_of, random_data


def scores_of(data, per_class=0):
    return edge_scores(data, sampled_edges(data)[0], per_class)


def dense_balanced_forman(a, i, j):
    """Definition 1 of Topping et al., term by term."""
    low, high = sorted(a[[i, j]].sum(axis=1))
    if low == 1:
        return 0
    triangles, nodes = a[i] @ a[j], np.arange(len(a))
    only_i, only_j = a[i] * (1 - a[j]) * (nodes != j), a[j] * (1 - a[i]) * (nodes != i)
    cycles = only_i[:, None] * a * only_j  # 1 for each 4-cycle i, k, w, j without a diagonal
    through = np.concatenate([cycles.sum(axis=0), cycles.sum(axis=1)])
    squares = (through > 0).sum() / through.max() / high if through.any() else 0
    return 2 / low + 2 / high - 2 + 2 * triangles / high + triangles / low + squares


@pytest.mark.parametrize(("density", "per_class"), [(0.06, 0), (0.25, 0), (0.1, 1)])
def test_curvatures_resistances_and_loads_equal_a_dense_computation(density, per_class):
    data = random_data(density=density)
    a = np.zeros((30 + 3 * per_class,) * 2)
    a[*data.edge_index] = 1
    a[30:, :30] = data.train_mask
    a = np.maximum(a, a.T)
    found = scores_of(data, per_class)
    (i, j), degrees = found.edges.T, a.sum(axis=1)
    inverse = np.linalg.pinv(np.diag(degrees) - a, rcond=1e-9, hermitian=True)
    assert found.values["balanced"] == pytest.approx([dense_balanced_forman(a, *edge) for edge in found.edges])
    assert found.values["forman"] == pytest.approx(4 - degrees[i] - degrees[j] + 3 * (a @ a)[i, j])
    assert found.values["resistance"] == pytest.approx(inverse[i, i] + inverse[j, j] - 2 * inverse[i, j])
    assert found.values["load"] == pytest.approx(np.square(inverse[i] - inverse[j]).sum(axis=1))


@pytest.mark.parametrize(
    ("graph", "curvature"),
    [(nx.cycle_graph(3), 1.5), (nx.cycle_graph(4), 1), (nx.cycle_graph(7), 0), (nx.complete_graph(6), 6 / 5)],
)
def test_balanced_curvature_has_its_known_values(graph, curvature):
    assert scores_of(data_of(graph)).values["balanced"] == pytest.approx(curvature)


@pytest.mark.parametrize("measure", WORSE)
def test_on_a_barbell_the_bridge_heads_the_list(measure):
    found = scores_of(data_of(nx.barbell_graph(8, 0)))
    assert found.edges[found.worst(measure, 1)].tolist() == [[7, 8]]
    assert found.edges[worst_bands(found, found, measure)[-1].members].tolist() == [[7, 8]]


def test_bridges_are_ranked_by_what_they_cut_off():
    found = scores_of(data_of(nx.lollipop_graph(6, 4)))
    assert found.edges[worst := found.worst("resistance", 4)].tolist() == [[5, 6], [6, 7], [7, 8], [8, 9]]
    assert found.values["load"][worst] == pytest.approx([cut * (10 - cut) / 10 for cut in (4, 3, 2, 1)])


def test_a_large_component_gets_a_labelled_estimate_that_keeps_its_bridge(monkeypatch):
    graph = nx.disjoint_union(*(nx.random_regular_graph(4, 100, seed) for seed in (0, 1)))
    graph.add_edge(0, 100)
    exact = scores_of(data := data_of(graph))
    monkeypatch.setattr("engine.analysis.resistance.DENSE_NODES", 100)
    found = scores_of(data)
    assert "estimates" in found.note and "stopped" not in found.note and not exact.note
    for measure in ("resistance", "load"):
        assert found.edges[found.worst(measure, 1)].tolist() == [[0, 100]]
        assert np.median(abs(found.values[measure] / exact.values[measure] - 1)) < 0.25


def test_a_dense_graph_gets_a_labelled_sample():
    edges, note = sampled_edges(data_of(nx.complete_graph(200)))
    assert note == f"A sample: {len(edges):,} of 19,900 edges, at random." and len(np.unique(edges, axis=0)) < 3000


def test_a_close_up_parts_the_two_sides_of_a_bridge():
    near = close_up(data_of(nx.barbell_graph(5, 0)), 4, 5)
    assert near.ids[:2] == ["4", "5"] and len(near.edges) == 21
    assert [int(name) > 4 for name in near.ids] == (near.sides == 1).tolist() == (near.positions[:, 0] > 0).tolist()


def test_on_cora_few_edges_share_the_worst_colour(benchmark_files):
    found = scores_of(load_dataset("cora"))
    for measure in WORSE:
        assert 0 < worst_bands(found, found, measure)[-1].members.mean() < 0.03
