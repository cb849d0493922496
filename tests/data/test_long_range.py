import networkx as nx
import pytest
from torch_geometric.utils import to_networkx

import engine
from engine.api.data.drawing import drawn_sample
from engine.tasks.nodes.config import NodeConfig


def labelled_copies(data):
    graph = to_networkx(data, to_undirected=True)
    targets = (data.y >= 0).nonzero().flatten().tolist()
    assert len(targets) == nx.number_connected_components(graph) == 400
    return [(target, nx.shortest_path_length(graph, target)) for target in targets]


def test_a_rings_answer_is_held_by_the_opposite_node_alone():
    data = engine.load_dataset("ring", distance=4)
    for target, hops in labelled_copies(data):
        (holder,) = (node for node in hops if data.x[node, :4].any())
        assert hops[holder] == 4 and data.x[holder].argmax() == data.y[target]


def test_a_trees_answer_is_the_class_of_the_leaf_with_the_roots_key():
    data = engine.load_dataset("tree", distance=3)
    for root, hops in labelled_copies(data):
        key = int(data.x[root, 12:].argmax())
        (leaf,) = (node for node in hops if data.x[node, 4 * key : 4 * key + 4].any())
        assert hops[leaf] == 3 and data.x[leaf].argmax() % 4 == data.y[root]


@pytest.mark.parametrize(("name", "checksum"), [("ring", "7647283a85d6"), ("tree", "e7fd3f36e20b")])
def test_the_tasks_never_change(name, checksum):
    assert engine.load_dataset(name, distance=3).checksum.startswith(checksum)


@pytest.mark.parametrize("name", ["ring", "tree"])
def test_the_preset_reaches_the_answer_and_whole_copies_are_drawn(name):
    config = NodeConfig.resolve({"dataset": name, "model": "gcn"})
    assert config["layers"] == config["distance"] and config.changed(distance=3)["layers"] == 3
    sample = drawn_sample(config)
    assert nx.number_connected_components(nx.Graph(sample.edges.tolist())) == (sample.labels >= 0).sum() == 6


@pytest.mark.parametrize("name", ["ring", "tree"])
def test_a_gcn_learns_them_at_a_small_distance(name):
    assert engine.train(name, "gcn", distance=2).val_accuracy > 0.9
