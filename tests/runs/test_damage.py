"""What is damaged is named and can be mended, and it hides nothing else."""

import json
import shlex
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import networkx as nx
import pytest

import engine
from engine.api.data.graphs import rename_graph
from engine.api.runs import annotate_run, find_run
from engine.api.training.sweeps import create_sweep, list_sweeps, sweep_state
from engine.data.zips import fault_of
from engine.errors import ConflictError, OrreryError
from engine.runs.store import Store
from tests.damaging import damage_an_index, flip_a_bit, sql, truncate
from tests.processes import orrery, orrery_process


def quick(dataset="karate", **settings):
    return engine.train(dataset, "gcn", epochs=2, backend="reference", device="cpu", **settings)


@pytest.fixture
def runs(tmp_path):
    """Two, of which the first will be damaged, and a backup of both."""
    both = quick(), quick(seed=1)
    assert orrery("runs", "export", *(run.run_id for run in both), "-o", tmp_path / "backup.zip").returncode == 0
    return both


def doctor():
    done = orrery("doctor", "--json")
    told = json.loads(done.stdout)
    assert done.returncode == (1 if told["problems"] else 0)
    return told


def named():
    return [problem["name"] for problem in doctor()["problems"]]


@pytest.mark.parametrize("damage", [truncate, flip_a_bit, lambda path: path.unlink()])
def test_damaged_weights_are_not_exported_and_an_archive_mends_them(runs, damage, home, tmp_path):
    run_id, backup = runs[0].run_id, (tmp_path / "backup.zip").read_bytes()
    logits = engine.replay(run_id).logits
    damage(home / "runs" / run_id / "checkpoint.npz")
    refused = orrery("runs", "export", run_id, "-o", tmp_path / "backup.zip")
    assert refused.returncode == 2 and f"Run {run_id} is damaged: checkpoint.npz" in refused.stderr
    assert (tmp_path / "backup.zip").read_bytes() == backup and named() == [run_id]
    assert f"Run {run_id} now has the archive's files" in orrery("runs", "import", tmp_path / "backup.zip").stdout
    assert named() == [] and engine.replay(run_id).logits.equal(logits)


def test_a_truncated_run_is_not_counted_as_done(runs, home):
    sweep_id = create_sweep("Two", [run.config for run in runs], ["seed"])
    truncate(home / "runs" / runs[0].run_id / "checkpoint.npz")
    assert sweep_state(sweep_id).runs == [runs[1]] and find_run(runs[0].config) is None


def test_doctor_sets_a_damaged_snapshot_aside(runs, home):
    truncate(path := home / "runs" / runs[0].run_id / "epoch-0.npz")
    content, told = path.read_bytes(), doctor()
    assert told["problems"] == [] and "epoch 0" in told["mended"][0]
    assert engine.get_run(runs[0].run_id).snapshots == [1, 2]
    assert [kept.read_bytes() for kept in home.glob("set-aside/*/*/*")] == [content]


@pytest.mark.parametrize("damage", [truncate, flip_a_bit])
@pytest.mark.parametrize("cure", ["import", "archive"])
def test_a_damaged_graph_hides_no_other_and_the_same_graph_mends_it(damage, cure, home, tmp_path):
    for name in ("mine", "other"):
        engine.import_graph(nx.karate_club_graph(), name, label="club")
    run = quick("mine")
    orrery("runs", "export", run.run_id, "--with-graphs", "-o", tmp_path / "backup.zip")
    damage(home / "graphs" / "mine.npz")
    listed = orrery("graphs")
    assert listed.returncode == 0 and "other" in listed.stdout and named() == ["mine"]
    assert damage is flip_a_bit or "keeps its runs" in listed.stderr
    assert orrery("runs", "export", run.run_id, "--with-graphs", "-o", tmp_path / "b.zip").returncode == 2
    with pytest.raises(OrreryError, match="trained on another graph"):
        engine.import_graph(nx.path_graph(3), "mine")
    if cure == "import":
        engine.import_graph(nx.karate_club_graph(), "mine", label="club")
    else:
        orrery("runs", "import", tmp_path / "backup.zip")
    assert named() == [] and engine.replay(run.run_id).logits.shape == (34, 2)


def test_doctor_notes_a_graph_that_is_gone_or_replaced_and_an_archive_says_that_it_is_back(home, tmp_path):
    engine.import_graph(nx.karate_club_graph(), "mine", label="club")
    engine.import_graph(nx.path_graph(3), "other")
    run_id, _ = quick("mine").run_id, quick()
    orrery("runs", "export", run_id, "--with-graphs", "-o", tmp_path / "backup.zip")
    assert doctor()["notes"] == []
    (home / "graphs" / "other.npz").replace(home / "graphs" / "mine.npz")
    assert f"mine is not the one that run {run_id} trained on" in orrery("doctor").stdout
    (home / "graphs" / "mine.npz").unlink()
    assert f"mine, of run {run_id}, is not here" in doctor()["notes"][0] and named() == []
    assert "mine was missing or damaged" in orrery("runs", "import", tmp_path / "backup.zip").stdout
    assert doctor()["notes"] == []


def test_doctor_sets_damaged_tables_aside_and_their_graph_stays(home):
    engine.import_graph(nx.path_graph(3), "mine")
    assert doctor()["mended"] == []
    flip_a_bit(path := next(home.glob("graphs/tables/*")))
    assert "tables were damaged" in doctor()["mended"][0] and engine.load_dataset("mine").num_nodes == 3
    assert [kept.name for kept in home.glob("set-aside/*/*")] == [path.name]


def test_the_twins_that_macos_leaves_are_no_damage(runs, home, tmp_path):
    (home / "runs" / runs[0].run_id / "._checkpoint.npz").write_bytes(b"\0\5\x16\7")
    assert named() == [] and orrery("runs", "export", runs[0].run_id, "-o", tmp_path / "b.zip").returncode == 0
    assert orrery("runs", "import", tmp_path / "b.zip").returncode == 0


@pytest.mark.parametrize(
    "change",
    [
        "facts = '{\"test_acc'",
        'facts = \'{"test_accuracy": "high"}\'',
        "config = 'not JSON'",
        "config = '{}'",
        "config = CAST(x'7bff7d' AS TEXT)",
        "kind = 'other'",
    ],
)
def test_a_damaged_row_is_named_and_the_other_runs_work(runs, change, tmp_path):
    broken, sound = (run.run_id for run in runs)
    for cure in (["import", tmp_path / "backup.zip"], ["delete", broken]):
        sql(f"UPDATE runs SET {change} WHERE run_id = ?", broken)
        listed = orrery("runs")
        assert sound in listed.stdout and f"Run {broken} is damaged" in listed.stderr and named() == [broken]
        assert find_run(runs[1].config) == runs[1] == engine.list_runs(limit=1)[0]
        with Store() as store:
            assert store.with_dataset("karate") == [runs[1]] and store.remedy_trials(sound) == []
        assert orrery("runs", *cure).returncode == 0 and named() == []
        assert len(engine.list_runs()) == (2 if cure[0] == "import" else 1)


def test_an_emptied_database_is_named_and_the_folders_stay(runs, home, tmp_path):
    (home / "orrery.db").write_bytes(b"")
    listed, ids = orrery("runs"), sorted(run.run_id for run in runs)
    assert "No runs yet" not in listed.stdout and all(f"Run {each} has a folder" in listed.stderr for each in ids)
    assert named() == ids and len(list(home.glob("runs/*/checkpoint.npz"))) == 2
    assert orrery("runs", "delete", ids[0]).returncode == 0 and named() == ids[1:]
    orrery("runs", "import", tmp_path / "backup.zip")
    assert named() == [] and len(engine.list_runs()) == 2


def test_doctor_rebuilds_a_damaged_database_and_keeps_the_old_one(runs, home):
    stored = [(run, engine.get_history(run.run_id)) for run in engine.list_runs()]
    damage_an_index()
    content = (home / "orrery.db").read_bytes()
    assert "orrery doctor" in orrery("runs").stderr
    with Store():
        assert "once the app and other commands have ended" in doctor()["problems"][0]["message"]
    assert named() == [] and [(run, engine.get_history(run.run_id)) for run in engine.list_runs()] == stored
    assert [kept.read_bytes() for kept in home.glob("set-aside/*/orrery.db")] == [content]


@pytest.mark.parametrize("damage", [truncate, lambda path: path.write_bytes(b"no database" * 100)])
def test_after_worse_damage_the_store_works_and_a_backup_fills_it(runs, damage, home, tmp_path):
    damage(home / "orrery.db")
    assert set(named()) <= {run.run_id for run in runs}
    assert orrery("runs", "import", tmp_path / "backup.zip").returncode == 0
    assert named() == [] and [len(engine.get_history(run.run_id)) for run in runs] == [2, 2]


def test_a_damaged_sweep_stops_nothing_and_is_set_aside(runs, home):
    engine.import_graph(nx.path_graph(3), "mine")
    broken = create_sweep("One", [runs[0].config], [])
    sql("UPDATE sweeps SET configs = '[[\"nod'")
    sound = create_sweep("Other", [runs[1].config], [])
    assert list(list_sweeps()) == [sound] and rename_graph("mine", "theirs")
    with pytest.raises(OrreryError, match=f"Sweep {broken} is damaged"):
        sweep_state(broken)
    assert broken in doctor()["mended"][0] and "nod" in next(home.glob("set-aside/*/*.json")).read_text()


def test_what_a_killed_import_left_is_cleared_by_the_next_command(home):
    (scratch := home / ".partial-abc" / "runs").mkdir(parents=True)
    orrery("runs")
    assert not scratch.parent.exists()


def test_a_torn_line_in_the_journal_of_trials_loses_no_other(home):
    pytest.importorskip("optuna")
    tune = ["tune", "--dataset", "karate", "--model", "mlp", "--epochs", 1, "--seeds", 1, "--trials"]
    orrery(*tune, 1)
    with (home / "tuning.log").open("ab") as journal:
        journal.write(b'{"op_code":4,"wor')
    resumed = orrery(*tune, 2)
    assert resumed.returncode == 0 and "Trial 2 of 2" in resumed.stderr and "Trial 1 " not in resumed.stderr


def test_on_a_full_disk_runs_can_be_listed_exported_and_deleted(runs, home, tmp_path, monkeypatch):
    (disk := tmp_path / "disk").mkdir()
    private, mount = ["unshare", "--map-root-user", "--mount", "sh", "-ec"], f"mount -t tmpfs -o size=2m full {disk}"
    if not shutil.which("unshare") or subprocess.run([*private, mount], capture_output=True).returncode:
        pytest.skip("this system lets no user mount a small disk")
    first, second = (run.run_id for run in runs)
    commands = ["runs --json", f"runs export {first} -o {tmp_path}/saved.zip", f"runs delete {first}", "runs --json"]
    program = f"from tests.processes import orrery\nfor each in {commands}: print(orrery(*each.split()).stdout, end='')"
    script = f"""{mount}; cp -r {home} {disk}; export ORRERY_HOME={disk}/home; cat /dev/zero > {disk}/filler || true
        {shlex.join([sys.executable, "-c", program])}; mv {disk}/home {tmp_path}/after"""
    done = orrery_process(script, command=private)
    before, deleted, after = done.stdout.splitlines()
    assert [[run["run_id"] for run in json.loads(listed)] for listed in (before, after)] == [[second, first], [second]]
    assert deleted == "Deleted 1 run." and fault_of(tmp_path / "saved.zip") is None
    monkeypatch.setenv("ORRERY_HOME", str(tmp_path / "after"))
    assert named() == [] and sql("SELECT run_id FROM runs") == [(second,)]


def test_a_killed_run_is_not_shown_as_training_on_a_read_only_host(runs, home, monkeypatch):
    sql("UPDATE runs SET status = 'running'")
    hold = "import sys, filelock; lock = filelock.FileLock(sys.argv[1]); lock.acquire(); print(flush=True); input()"
    arguments = [sys.executable, "-c", hold, home / "runs" / runs[1].run_id / "lock"]
    with subprocess.Popen(arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as trainer:
        trainer.stdout.readline()
        monkeypatch.setenv("ORRERY_READ_ONLY", "1")
        statuses = [engine.get_run(run.run_id).status for run in runs]
        trainer.communicate(b"\n")
    assert statuses == ["failed", "running"] and sql("SELECT status FROM runs") == [("running",)] * 2


def test_notes_that_were_saved_meanwhile_are_not_overwritten_unseen():
    run_id = quick().run_id
    annotate_run(run_id, "", "First tab", seen=("", ""))
    with pytest.raises(ConflictError) as conflict:
        annotate_run(run_id, "A name", "Second tab", seen=("", ""))
    assert conflict.value.stored == {"notes": "First tab"} and engine.get_run(run_id).name == ""
    saved = annotate_run(run_id, "A name", "", seen=("", ""))
    assert (saved.name, saved.notes) == ("A name", "First tab")

    with ThreadPoolExecutor(6) as pool:
        saves = [pool.submit(annotate_run, run_id, notes=str(n), seen=(saved.name, saved.notes)) for n in range(6)]
    assert sum(isinstance(save.exception(), ConflictError) for save in saves) == 5
