"""The numbers behind the Data and Depth pages."""

from base64 import b64decode

import networkx as nx
import numpy as np
import pytest
import torch
from sklearn.decomposition import PCA
from torch.testing import assert_close
from torch_geometric.utils import homophily, to_networkx

from engine import load_dataset
from engine.analysis import trajectories
from engine.analysis.layout import lay_out
from engine.analysis.projection import Projection, aligned, moments
from engine.analysis.statistics import describe
from engine.data.sampling import sample_graph
from engine.figures.depth.player import FULL_SCALE, trajectory_panel
from engine.figures.depth.trails import trails_figure
from engine.figures.graphs.graph import balance_figure, graph_figure
from tests.graphs import network_on, random_data, states_of
from tests.passes import pass_of


def traced(data, **settings):
    return trajectories.trace(pass_of(network_on(data, **settings).eval(), data), "feature space")


def test_the_projection_is_scikit_learns_up_to_signs():
    x = torch.randn(50, 8).double() * torch.arange(1, 9)
    assert_close(Projection.principal(*moments(x))(x).abs(), torch.from_numpy(PCA(3).fit_transform(x.numpy())).abs())


def test_aligning_undoes_a_rotation_and_keeps_the_size():
    points, turn = torch.randn(30, 3).double(), torch.linalg.qr(torch.randn(3, 3).double()).Q
    assert_close(aligned(0.01 * points @ turn, points), 0.01 * points)


def test_layers_in_one_basis_share_one_projection():
    states = states_of(network_on(data := random_data(), model="mix-ad").eval())
    paths = traced(data, model="mix-ad")
    stacked = torch.cat(states).detach().double()
    affine = torch.cat([stacked, stacked.new_ones(len(stacked), 1)], dim=1).numpy()
    fitted = np.linalg.lstsq(affine, paths.plane.reshape(-1, 2))[0]
    assert paths.shared and np.allclose(affine @ fitted, paths.plane.reshape(-1, 2))


def test_a_collapse_reaches_the_player_at_its_true_size():
    paths = traced(random_data(density=0.5), model="gcn", layers=64)
    panel = trajectory_panel("GCN", paths)
    boxes = np.array(panel["boxes"])
    unit = np.frombuffer(b64decode(panel["positions"]), "<i2").reshape(65, -1, 2) / FULL_SCALE
    assert boxes[-1, 2:].max() < 1e-3 * boxes[0, 2:].max()
    assert (abs(boxes[:, None, :2] + unit * boxes[:, None, 2:] - paths.plane) <= 1e-4 * boxes[:, None, 2:]).all()


def test_a_large_graph_is_a_labelled_sample_that_keeps_its_cns(monkeypatch):
    monkeypatch.setattr(trajectories, "MAX_NODES", 10)
    paths = traced(random_data(), model="uygcn", cns_per_class=2)
    assert paths.is_cn.tolist() == [False] * 10 + [True] * 6 and paths.labels[10:].tolist() == [0, 0, 1, 1, 2, 2]
    assert "10 of 30 nodes" in paths.sample.note


def test_statistics_agree_with_pyg_and_networkx():
    data = load_dataset("karate")
    facts = describe(data)
    assert (facts.nodes, facts.edges, facts.components, facts.class_counts.sum()) == (34, 78, 1, 34)
    assert facts.homophily == pytest.approx(homophily(data.edge_index, data.y))
    assortativity = nx.attribute_assortativity_coefficient(to_networkx(data, ["y"], to_undirected=True), "y")
    assert facts.adjusted_homophily == pytest.approx(assortativity)


@pytest.mark.parametrize("density", [0, 0.04, 0.3])
def test_every_node_is_drawn_at_a_place_of_its_own_and_names_stay_text(density):
    data = random_data(density=density)
    data.class_names = ["<b>bold</b>", "b", "c"]
    sample, paths = sample_graph(data, 100), traced(data, model="uygat", hidden=1)
    positions = lay_out(sample)
    assert np.isfinite(positions).all() and len(np.unique(positions, axis=0)) == 30
    figures = [graph_figure(sample, positions), balance_figure(describe(data)), trails_figure(paths, 3)]
    for figure in figures:
        assert "&lt;b&gt;bold" in str(figure.to_dict()) and "<b>" not in str(figure.to_dict())


def test_points_are_coloured_by_prediction_error_or_channel():
    network = network_on(data := random_data(), model="gcn").eval()
    states, predicted = states_of(network), network().argmax(dim=1)
    paths = trajectories.trace(forward_pass := pass_of(network, data))
    groups = {
        group["name"]: group["points"]
        for colouring in ("prediction", "error")
        for group in trajectory_panel("", paths, colouring)["groups"]
    }
    assert groups["Wrong"] == (predicted != data.y).nonzero().flatten().tolist()
    assert groups[f"Class {predicted[0]}"] == (predicted == predicted[0]).nonzero().flatten().tolist()
    values = trajectories.channel_values(forward_pass, paths, 5)
    assert values[1].tolist() == states[1][:, 5].tolist() and np.isnan(values[-1]).all()
