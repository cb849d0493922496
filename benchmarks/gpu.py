"""Check a GPU and time it, in under ten minutes, and print both as Markdown. It needs only PyTorch, PyG and Numba."""

import os
import sys
from argparse import ArgumentParser
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from tempfile import TemporaryDirectory
from threading import Timer

import psutil
import torch

from benchmarks.tables import header, machine, row
from engine.errors import OrreryError, describe
from engine.training.devices import choose_device

SECONDS, TURNS = 570, 3


def checks(device: str) -> Iterator[tuple[str, Callable[[], None]]]:
    """Every form of every model on the reference path. The fused path compiles, so it gets one model an operator."""
    from tests import gpu_checks
    from tests.graphs import PRINTED, VARIANTS, variant_name

    for backend, forms in (("reference", VARIANTS + PRINTED), ("fused", gpu_checks.ONE_OF_EACH_OPERATOR)):
        for form in forms:
            name = f"{variant_name(form)}, {backend}"
            yield f"{name}: trains", partial(gpu_checks.check_it_trains_like_the_reference, form, backend, device)
            if device == "cuda":
                yield f"{name}: never waits", partial(gpu_checks.check_an_epoch_never_waits, form, backend)
    yield "New masks in each epoch", partial(gpu_checks.check_each_epoch_draws_new_masks, device)


def run_checks(device: str) -> bool:
    """Print each check that does not pass, and say whether none failed."""
    counts = {"Passed": 0, "Failed": 0, "Skipped": 0}
    for name, check in checks(device):
        torch.manual_seed(0)
        try:
            check()
            counts["Passed"] += 1
        except Exception as error:
            needs_scipy = isinstance(error, ModuleNotFoundError) and str(error.name).startswith("scipy")
            outcome = "Skipped" if needs_scipy else "Failed"
            counts[outcome] += 1
            print(f"- {outcome}: {name}. {describe(error)}", flush=True)
    print(f"\n{header(*counts)}\n{row(*counts.values())}\n", flush=True)
    return not counts["Failed"]


def timed(device: str) -> Iterator[str]:
    from benchmarks import speed
    from benchmarks.cases import ARXIV_COMMUNITIES, CORA_SIZE, Case

    cases = [Case(CORA_SIZE, "mix-ad", 64), Case(ARXIV_COMMUNITIES, "mix-ad", 2), Case(CORA_SIZE, "uygat", 2)]
    return speed.epochs(cases, device, TURNS)


def give_up() -> None:
    print("\nTime is up, so the table is not whole. A larger --seconds lets it finish.", flush=True)
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            child.kill()
    os._exit(1)


def main() -> None:
    parser = ArgumentParser("python -m benchmarks.gpu", description=__doc__)
    parser.add_argument("--device", default="cuda", choices=("cuda", "cpu"), help="cpu rehearses the command")
    parser.add_argument("--seconds", type=float, default=SECONDS, help="after which it stops")
    parser.add_argument("--checks-only", action="store_true", help="time nothing")
    arguments = parser.parse_args()
    limit = Timer(arguments.seconds, give_up)
    limit.daemon = True
    limit.start()
    with TemporaryDirectory() as home:
        # The models are imported only after this. Their import needs a home, and the usual one needs platformdirs.
        os.environ["ORRERY_HOME"] = home
        try:
            print(machine(choose_device(arguments.device)), end="\n\n", flush=True)
            is_sound = run_checks(arguments.device)
            for line in () if arguments.checks_only else timed(arguments.device):
                print(line, flush=True)
        except OrreryError as error:
            parser.exit(2, f"Error: {error}\n")
    sys.exit(not is_sound)


if __name__ == "__main__":
    main()
