"""What an earlier Orrery stored still opens. Add an archive for each new format, and never rewrite one."""

import shutil
from pathlib import Path

import pytest

import engine
from engine.api.meshes import Matched
from engine.runs.matches import restore_matcher
from engine.training.match_scores import match_test_meshes


@pytest.mark.parametrize(
    "archive", sorted(Path(__file__).parent.glob("home-version-*.zip")), ids=lambda path: path.stem
)
def test_every_stored_run_gives_its_recorded_score_again(archive, home):
    shutil.unpack_archive(archive, home)
    runs = engine.list_runs()
    assert {run.kind for run in runs} == {"node-classification", "mesh-correspondence", "captured"}
    for run in runs:
        assert len(engine.get_history(run.run_id)) == run.epochs
        if run.scores:
            opened = Matched.of(run)
            again = match_test_meshes(restore_matcher(run, len(opened.meshes.template.vertices)), opened.meshes)
            assert again.scores() == pytest.approx(run.scores, abs=0.03) == opened.matches.scores()
        else:
            replay = engine.replay(run.run_id)
            is_right = replay.logits.argmax(dim=1) == replay.data.y
            assert is_right[replay.data.test_mask].float().mean().item() == pytest.approx(run.test_accuracy)
            assert all(engine.examine_run(run.run_id, epoch=epoch).layers for epoch in run.snapshots[:1])
