"""Giving columns other roles after the import, and how messages name the way to do so."""

import json
import shutil

import networkx as nx
import numpy as np
import pytest

import engine
from engine.api.data.graphs import delete_graph, rename_graph
from engine.api.views.exports import export_nodes
from tests.importing.test_tables import ring_with
from tests.processes import orrery

TABLES = ring_with(name=list("ABCDEFGHIJKL"), team="ab" * 6, floor=[1, 2, 3] * 4, secret=[f"s{n}" for n in range(12)])


def test_a_change_gives_what_an_import_with_those_choices_gives(take):
    told, _ = take(*TABLES, label="team", features="floor", categories="floor")
    changed = engine.set_columns(told.name, label="Floor")
    assert vars(changed) | {"name": ""} == vars(take(*TABLES, label="floor", features="none")[0]) | {"name": ""}
    assert engine.load_dataset(told.name).class_names == ["1", "2", "3"]


def test_the_kept_tables_hold_pythons_own_values():
    graph = nx.karate_club_graph()
    for node, values in graph.nodes(data=True):
        values |= {"x": np.array([node / 34, 1], np.float32), "odd": node % 2 == 1, "mixed": node % 3 or "zero"}
    checksum = engine.import_graph(graph, "a", label="club", categories="mixed").checksum
    assert engine.set_columns("a", "b").checksum == checksum
    checksum = engine.import_graph(engine.load_dataset("karate"), "c").checksum
    assert (changed := engine.set_columns("c", "d")).checksum == checksum and changed.splits == 1


def test_a_graph_with_runs_stays_as_it_is(take):
    name = take(*TABLES, label="team")[0].name
    run = engine.train(name, "gcn", epochs=1)
    logits = engine.replay(run.run_id).logits
    with pytest.raises(engine.OrreryError, match=r"has runs.*\(new_name=...\)"):
        engine.set_columns(name, label="floor")
    assert engine.set_columns(name, "floors", label="floor").classes == 3
    assert engine.replay(run.run_id).logits.equal(logits)
    assert export_nodes(run.run_id, "csv").decode("utf-8-sig").splitlines()[1].startswith('"0","A","a"')
    assert nx.parse_graphml(export_nodes(run.run_id, "graphml")).nodes["1"]["label"] == "B"


def test_the_tables_go_with_their_last_graph_and_are_not_in_its_file(take, home):
    name = take(*TABLES, label="team", features="floor")[0].name
    assert b"s11" not in (home / "graphs" / f"{name}.npz").read_bytes()
    engine.set_columns(rename_graph(name, "first"), "second", label="floor")
    delete_graph("first")
    assert engine.set_columns("second", label="team").classes == 2
    delete_graph("second")
    assert not list(home.glob("graphs/tables/*"))


def test_a_graph_whose_tables_are_damaged_or_gone_still_opens(take, home):
    name = take(*TABLES, label="team")[0].name
    next(home.glob("graphs/tables/*")).write_bytes(b"PK")
    with pytest.raises(engine.OrreryError, match=r"is damaged\. The graph is whole"):
        engine.set_columns(name, label="floor")
    shutil.rmtree(home / "graphs" / "tables")
    with pytest.raises(engine.OrreryError, match="import its files again"):
        engine.set_columns(name, label="floor")
    assert engine.load_dataset(name).class_names == ["a", "b"]


def test_the_command_lists_and_changes_roles_and_names_flags(take):
    name = take(*TABLES)[0].name
    assert json.loads(orrery("graphs", "columns", name, "--label", "team", "--json").stdout)["classes"] == 2
    roles = [row["role"] for row in json.loads(orrery("graphs", "columns", name, "--json").stdout)]
    assert roles == ["source", "target", "id", "node name", "label", "feature", "feature"]
    refusal = orrery("graphs", "columns", name, "--id", "floor")
    assert refusal.returncode == 2 and "(--id)" in refusal.stderr
