"""Train the matcher that ships with Orrery again, from synthetic bodies alone."""

import os
import pickle
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Annotated, Literal

import torch
import typer

from engine.errors import OrreryError
from engine.meshes.matching.examples import example
from engine.meshes.matching.matcher import SurfaceMatcher, save_matcher, shipped_path
from engine.meshes.matching.training import Pool, Sizes, train_matcher
from engine.training.config import DEVICE
from engine.training.devices import choose_device
from engine.training.resuming import LastEpoch, Resumption
from engine.writing import replacing

RECIPES = {
    "shipped": Sizes(bodies=2000, hidden=80, layers=5, steps=8000, batch=4),
    "quick": Sizes(bodies=500, hidden=64, layers=4, steps=2000, batch=2),
}


def make_pool(bodies: int, jobs: int, device: torch.device) -> Pool:
    os.environ["OMP_NUM_THREADS"] = "1"  # for the workers, each of which has a core
    pool = Pool()
    with ProcessPoolExecutor(jobs, get_context("spawn")) as workers:
        for number, parts in enumerate(workers.map(example, range(bodies), chunksize=4)):
            for name, part in zip(parts, map(torch.from_numpy, parts.values()), strict=True):
                if name not in pool:
                    pool[name] = part.new_empty(bodies, *part.shape, device=device)
                pool[name][number] = part
    return pool


def resumption_in(path: Path, sizes: Sizes) -> Resumption:
    def save(last: LastEpoch) -> None:
        with replacing(path) as file:
            torch.save(last | {"sizes": list(sizes)}, file)

    if not path.exists():
        return Resumption(None, save)
    try:
        last = torch.load(path, "cpu")
    except (OSError, EOFError, RuntimeError, LookupError, pickle.UnpicklingError):
        last = None
    if not isinstance(last, dict) or last.get("sizes") != list(sizes):
        raise OrreryError(f"{path} is no checkpoint of this recipe and this version of Orrery. Name another file.")
    return Resumption(last, save)


def rebuild(sizes: Sizes, path: Path, jobs: int, device: torch.device, checkpoint: Path | None) -> None:
    def write(matcher: SurfaceMatcher) -> None:
        with replacing(path) as file:
            save_matcher(matcher, file)

    def report(step: int, loss: float, matcher: SurfaceMatcher) -> None:
        print(f"Step {step} of {sizes.steps}: loss {loss:.3f}, {time.monotonic() - start:.0f} s", flush=True)
        write(matcher)

    start, resumption = time.monotonic(), resumption_in(checkpoint, sizes) if checkpoint else None
    pool = make_pool(sizes.bodies, jobs, device)
    print(f"Made {sizes.bodies} bodies in {time.monotonic() - start:.0f} s", flush=True)
    torch.set_float32_matmul_precision("high" if device.type == "cuda" else "highest")
    write(train_matcher(pool, sizes, report, resumption))


Size = Annotated[int | None, typer.Option(min=1, help="In place of the recipe's.")]


def main(
    recipe: Literal["shipped", "quick"] = "shipped",
    bodies: Size = None,
    hidden: Size = None,
    layers: Size = None,
    steps: Size = None,
    batch: Size = None,
    device: str = "auto",
    jobs: Annotated[int, typer.Option(min=1, help="Processes that make the bodies.")] = torch.get_num_threads(),
    output: Annotated[Path, typer.Option("--output", "-o", help="Written every 500 steps.")] = shipped_path(),  # noqa: B008
    checkpoint: Annotated[Path | None, typer.Option(help="From this file, the same command resumes.")] = None,
) -> None:
    """Train the matcher that ships with Orrery again, from synthetic bodies alone."""
    given = zip((bodies, hidden, layers, steps, batch), RECIPES[recipe], strict=True)
    try:
        sizes = Sizes(*(size or usual for size, usual in given))
        rebuild(sizes, output, jobs, choose_device(str(DEVICE.parse(device))), checkpoint)
    except OrreryError as error:
        raise typer.BadParameter(str(error)) from error


if __name__ == "__main__":
    typer.run(main)
