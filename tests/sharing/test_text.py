"""Names and ids stay what they are, and do no harm, in the terminal and in exports."""

import io

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import engine
from engine.api.views.export_kinds import KINDS, export_kinds
from engine.api.views.exports import export_nodes
from engine.errors import OrreryError
from engine.figures.captions import matching
from engine.figures.exports import WRITERS
from tests.damaging import sql
from tests.processes import orrery

NOT_UTF_8 = b"caf\xe9".decode(errors="surrogateescape")  # as Python receives such an argument


def trained_on(ids, classes=("a", "b")):
    graph = nx.path_graph([*ids, *(f"n{number}" for number in range(20))])
    nx.set_node_attributes(graph, {node: classes[number % 2] for number, node in enumerate(graph)}, "label")
    engine.import_graph(graph, "mine")
    return engine.train("mine", "mlp", epochs=1)


def test_a_name_that_is_not_utf_8_is_refused_and_one_stored_earlier_breaks_nothing(tmp_path):
    run_id = engine.train("karate", "mlp", epochs=1).run_id
    for words in (["runs", "edit", run_id, "--name"], ["report", run_id, "-o", tmp_path / "a.html", "--title"]):
        assert "must be UTF-8" in orrery(*words, NOT_UTF_8).stderr
    assert "There is no run" in orrery("runs", "delete", NOT_UTF_8).stderr
    sql("UPDATE runs SET facts = json_patch(facts, ?)", '{"name": "caf\\udce9", "notes": "\\ud83d\\ude00"}')
    assert "caf?" in orrery("runs").stdout and engine.get_run(run_id).notes == "😀"


def test_escape_codes_do_not_reach_the_terminal():
    run_id, retitling = engine.train("karate", "mlp", epochs=1).run_id, "\x1b]0;title\x07\x9b2J"
    orrery("runs", "edit", run_id, "--name", retitling)
    sql("UPDATE runs SET status = 'stopped', reason = ?", retitling)
    for words in (["runs"], ["depth", run_id], ["runs", "import", retitling]):
        done = orrery(*words)
        assert r"\x1b]0;title\x07\x9b2J" in done.stdout + done.stderr and "\x1b" not in done.stdout + done.stderr


def test_a_search_finds_a_model_by_the_name_that_commands_take():
    runs = [engine.train("karate", model, epochs=1, layers=1, backend="reference") for model in ("mix-ad", "mlp")]
    assert matching(runs, "mix-ad") == matching(runs, "Mix(AD) KARATE") == runs[:1]


def test_the_formats_that_are_called_exact_are(monkeypatch):
    run = trained_on(ids := ["@handle", "=1+1", "007", "-x"])
    readers = {"parquet": pd.read_parquet, "npz": np.load, "xlsx": lambda file: pd.read_excel(file, engine="calamine")}
    assert KINDS.keys() == WRITERS.keys() and {kind for kind in KINDS if "Exact" in KINDS[kind].note} == readers.keys()
    for kind, read in readers.items():
        assert set(ids) <= set(read(io.BytesIO(export_nodes(run.run_id, kind)))["id"])
    assert b'"\'@handle"' in export_nodes(run.run_id, "csv") and "gets a '" in KINDS["csv"].note

    monkeypatch.setenv("ORRERY_READ_ONLY", "1")
    assert KINDS.keys() - export_kinds(run).keys() == {"graphml"}
    with pytest.raises(OrreryError, match="read-only"):
        export_nodes(run.run_id, "graphml")


def test_graphml_is_well_formed_whatever_the_ids_and_classes():
    graph = nx.read_graphml(io.BytesIO(export_nodes(trained_on(["a\uffffb"], ("x\x01y", "z")).run_id, "graphml")))
    assert len(graph) == 21 and {"class", "p(x\ufffdy)"} <= graph.nodes["a\ufffdb"].keys()


def test_graphml_merges_no_nodes():
    with pytest.raises(OrreryError, match="differ only in characters that XML forbids"):
        export_nodes(trained_on(["a\x01b", "a\x02b"]).run_id, "graphml")
