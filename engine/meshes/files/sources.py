"""Find the mesh files in a folder, a zip or an upload. A zip is read in memory, and nothing is unpacked to disk."""

import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice, pairwise
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple
from zipfile import BadZipFile, ZipFile

from engine.errors import OrreryError
from engine.meshes.files.formats import FORMATS, READERS

MAX_MESHES, MAX_LISTED = 1000, 100_000
MAX_FILE_BYTES, MAX_ALL_BYTES = 50e6, 2e9
REGISTRATION = re.compile(r"tr_reg_\d{3}\.ply")
EXPORTS = (".stl", ".glb")  # they seldom keep a vertex order, so they count only where there is nothing else


class Entry(NamedTuple):
    name: str
    size: int
    read: Callable[[], bytes]


@contextmanager
def reading(name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OrreryError(f"Cannot read {name}: {error.strerror or error}.") from error
    except (BadZipFile, zlib.error, EOFError, RuntimeError) as error:  # the last is for a password or an odd method
        raise OrreryError(f"Cannot read {name}: the zip is damaged, truncated or locked ({error}).") from error


def folder_entries(folder: Path) -> list[Entry]:
    paths = list(islice(folder.rglob("*"), MAX_LISTED + 1))
    if len(paths) > MAX_LISTED:
        raise OrreryError(f"{folder} holds over {MAX_LISTED:,} files. Name the folder that has the meshes.")
    files = (path for path in paths if path.is_file())
    return [Entry(path.relative_to(folder).as_posix(), path.stat().st_size, path.read_bytes) for path in files]


def file_entries(name: str, file: IO[bytes]) -> list[Entry]:
    """The members of a zip, or else the file itself. It must stay open while they are read."""
    if not name.lower().endswith(".zip"):

        def read_whole() -> bytes:
            file.seek(0)
            return file.read()

        return [Entry(name, file.seek(0, 2), read_whole)]
    archive = ZipFile(file)

    def read(member: str, size: int) -> bytes:
        with archive.open(member) as opened:
            return opened.read(size + 1)  # with a bound, a member that lies about its size is not unpacked whole

    return [
        Entry(each.filename, each.file_size, partial(read, each.filename, each.file_size)) for each in archive.filelist
    ]


def mesh_entries(entries: Iterable[Entry], source: str) -> list[Entry]:
    """In the natural order of their names. Where FAUST's registrations are among them, only those."""
    meshes = [entry for entry in entries if _is_mesh(PurePosixPath(entry.name))]
    meshes = [entry for entry in meshes if not entry.name.lower().endswith(EXPORTS)] or meshes
    registrations = [entry for entry in meshes if REGISTRATION.fullmatch(PurePosixPath(entry.name).name)]

    def order(entry: Entry) -> list[str]:
        path = PurePosixPath(entry.name)
        stem = path.stem if registrations else str(path.with_suffix(""))
        return [re.sub(r"\d+", lambda digits: digits[0].zfill(20), stem), stem]

    chosen = sorted(registrations or meshes, key=order)
    if not chosen:
        raise OrreryError(f"'{source}' holds no {FORMATS} mesh.")
    for first, second in pairwise(chosen):
        if order(first) == order(second):
            raise OrreryError(f"{first.name} and {second.name} seem to be copies of one mesh. Keep only one of each.")
    _check_sizes(chosen, source)
    return chosen


def _is_mesh(path: PurePosixPath) -> bool:
    return path.suffix.lower() in READERS and "__MACOSX" not in path.parts and not path.name.startswith("._")


def _check_sizes(entries: list[Entry], source: str) -> None:
    for name, size, _ in entries:
        if size > MAX_FILE_BYTES:
            raise OrreryError(
                f"{name} has {size / 1e6:,.0f} MB, and the limit is {MAX_FILE_BYTES / 1e6:.0f} MB a mesh."
            )
    if (total := sum(entry.size for entry in entries)) > MAX_ALL_BYTES or len(entries) > MAX_MESHES:
        raise OrreryError(
            f"'{source}' holds {len(entries):,} meshes of {total / 1e9:.1f} GB in all, "
            f"and the limits are {MAX_MESHES:,} meshes and {MAX_ALL_BYTES / 1e9:.0f} GB."
        )
