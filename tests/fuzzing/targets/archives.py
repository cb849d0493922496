"""Archives of runs. What is taken in must also be listed, opened and exported again."""

import hashlib
import io
import json
import shutil
from contextlib import suppress
from pathlib import Path
from zipfile import ZipFile

import engine
from engine.api.data.graphs import list_graphs
from engine.api.doctor import check_store
from engine.api.publishing.sharing import Selection, import_archive, make_archive
from engine.api.training.sweeps import list_sweeps, sweep_state
from engine.figures.captions import graph_caption, run_facts, run_title, scored_caption, sweep_caption
from engine.home import home_path
from engine.runs.archive import MANIFEST

STORED = Path(__file__).parents[2] / "runs"


def samples(folder):
    """One run of each kind, from both formats. A .json is a manifest, which holds most of what is parsed."""
    for version, chosen in ((1, ("club", "your graph")), (2, ("own-3b89514c43", "residual_sage.py:ResidualSAGE"))):
        with ZipFile(STORED / f"archive-version-{version}.zip") as archive:
            for number, setting in enumerate(chosen):
                told = json.loads(archive.read(MANIFEST))
                run = next(run for run in told["runs"] if setting in run["config"].values())
                members = {
                    name: archive.read(name) for name in told["files"] if run["run_id"] in name or setting in name
                }
                sweeps = [sweep | {"configs": sweep["configs"][:1]} for sweep in told["sweeps"][:1]]
                told |= {"runs": [run], "sweeps": sweeps, "files": {name: told["files"][name] for name in members}}
                (path := folder / f"{version}-{number}.zip").write_bytes(zipped(members | {MANIFEST: json.dumps(told)}))
                path.with_suffix(".json").write_text(json.dumps(told | {"files": {}}))
                yield from (path, path.with_suffix(".json"))


def read(path):
    shutil.rmtree(home_path(), ignore_errors=True)
    content = zipped({MANIFEST: path.read_bytes()}) if path.suffix == ".json" else resealed(path.read_bytes())
    taken, runs = import_archive(path.name, io.BytesIO(content)), engine.list_runs()
    assert len(runs) == len(taken.new)
    words = [text for run in runs for text in (run_title(run), scored_caption(run), *run_facts(run))]
    words += [sweep_caption(sweep_state(each)) for each in list_sweeps()]
    "".join([*words, *map(graph_caption, list_graphs())]).encode()
    if runs and not check_store().problems:
        import_archive("again.zip", io.BytesIO(make_archive(Selection(runs, []), with_graphs=True)))
        for run in runs:
            if run.viewable:
                engine.replay(run.run_id)


def zipped(members):
    with ZipFile(file := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def resealed(content):
    """With checksums that fit the changed members, if it can be read that far, so that those are parsed too."""
    with suppress(Exception), ZipFile(io.BytesIO(content)) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
        told = json.loads(members[MANIFEST])
        told["files"] = {name: hashlib.sha256(members[name]).hexdigest() for name in told["files"]}
        return zipped(members | {MANIFEST: json.dumps(told)})
    return content
