import pytest

import engine
from engine.api.runs import annotate_run
from engine.meshes.files import importing
from tests.meshes import blobs, faust_layout, zipped

MARKUP = "<img src=x onerror=alert(1)></script> **bold** [a](http://127.0.0.1:9) $x$ :red[y] :smile:"


@pytest.fixture
def marked():
    """A run whose name and notes are full of HTML and Markdown."""
    run = engine.train("karate", "uygcn", layers=3, epochs=20)
    annotate_run(run.run_id, MARKUP, f"Notes {MARKUP}")
    return engine.get_run(run.run_id)


@pytest.fixture
def as_if_faust(tmp_path, monkeypatch):
    """A run on generated meshes that the importer is made to take for licensed ones."""
    monkeypatch.setattr(importing, "_is_faust", lambda _: True)
    return engine.correspond(zipped(tmp_path / "a.zip", faust_layout(blobs())), "gcn", epochs=1)
