"""A dataset is its spec: nothing else needs to know of it."""

import hashlib
import io
import subprocess
import sys

import networkx as nx
import numpy as np
import pytest

import engine
from engine.api.data.graphs import rename_graph
from engine.api.publishing.sharing import Selection, import_archive, make_archive
from engine.data.catalogue import DATASETS, dataset_names, dataset_spec
from engine.data.graphs import make_graph
from engine.data.spec import Checksum, DatasetSpec, FileSet


def read_path_graph(paths):
    labels = np.loadtxt(paths["labels.txt"], dtype=int)
    return make_graph(np.eye(len(labels)), [(node - 1, node) for node in range(1, len(labels))], labels)


def test_a_spec_names_its_own_reader_and_checksums(home, monkeypatch):
    content = b"0\n1\n" * 10
    (folder := home / "downloads" / "path").mkdir(parents=True)
    (folder / "labels.txt").write_bytes(content)
    checksums = {"labels.txt": Checksum(hashlib.sha256(content).hexdigest(), len(content))}
    files = FileSet("path", "owner/repo/commit", ("labels.txt",), checksums)
    spec = DatasetSpec("path", "Path", "", "", f"{__name__}:read_path_graph", graph_files=files)
    monkeypatch.setitem(DATASETS, "path", spec)
    assert engine.load_dataset("path").y.tolist() == [0, 1] * 10
    assert engine.train("path", "gcn", epochs=2).status == "finished"


def test_the_catalogue_loads_no_numerical_library():
    script = "import sys, engine.data.catalogue; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "engine.data.datasets.planetoid" in loaded
    assert not {"numpy", "torch", "scipy", "pandas", "networkx", "sklearn"} & set(loaded)


@pytest.fixture
def older_run(monkeypatch):
    """On a graph that was imported as "actor" when we had none of that name."""
    engine.import_graph(nx.karate_club_graph(), "actor", label="club")
    return engine.train("actor", "gcn", epochs=2)


def test_an_imported_graph_keeps_its_name_when_one_of_ours_takes_it(older_run):
    assert engine.replay(older_run.run_id).data.num_nodes == 34 and older_run.is_private
    assert dataset_names().count("actor") == 1
    rename_graph("actor", "club")
    assert dataset_spec("actor") is DATASETS["actor"] and engine.get_run(older_run.run_id).data_name == "club"


def test_such_a_graph_is_renamed_when_it_comes_in_an_archive(older_run, tmp_path, monkeypatch):
    content = make_archive(Selection.of([older_run.run_id]), with_graphs=True)
    monkeypatch.setenv("ORRERY_HOME", str(tmp_path / "colleague"))
    assert import_archive("runs.zip", io.BytesIO(content)).notes == ["The graph actor is called actor-2 here."]
    assert engine.replay(older_run.run_id).data.num_nodes == 34 and dataset_spec("actor") is DATASETS["actor"]


def test_an_import_may_take_the_name_of_a_newer_dataset_and_gets_none_of_its_settings():
    for name in ("tree", "mine"):
        engine.import_graph(engine.load_dataset("karate"), name)
    hiding, plain = (engine.train(name, "gcn", epochs=1) for name in ("tree", "mine"))
    assert dict(hiding.config) == {**plain.config, "dataset": "tree"} and hiding.is_private
