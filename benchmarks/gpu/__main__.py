"""Check a GPU and time it, within five minutes. It downloads nothing, and exits with 1 if anything fails."""

import os
import re
import sys
from argparse import ArgumentParser, Namespace
from collections import Counter
from contextlib import suppress
from tempfile import TemporaryDirectory
from time import monotonic

import psutil

from benchmarks.gpu.jobs import Job, run_jobs
from engine.errors import OrreryError
from engine.home import home_path

MOST_PROCESSES = 14
BYTES_A_PROCESS = 3e9  # allowed for, both on the host and on the card


def parse() -> Namespace:
    parser = ArgumentParser("python -m benchmarks.gpu", description=__doc__)
    parser.add_argument("--device", default="cuda", choices=("cuda", "cpu"), help="cpu rehearses it at a tiny size")
    parser.add_argument("--seconds", type=float, default=295, help="after which it stops")
    parser.add_argument("--seconds-each", type=float, default=200, help="after which a job counts as hung")
    parser.add_argument("--processes", type=int, choices=range(1, 257), metavar="N", help="at once")
    parser.add_argument("--only", type=re.compile, default="", metavar="REGEX", help="the jobs whose names match")
    parser.add_argument("--no-browser", action="store_true", help="press Train through the queue")
    work = parser.add_mutually_exclusive_group()
    work.add_argument("--checks-only", action="store_true", help="time nothing")
    work.add_argument("--tune", action="store_true", help="only time a few tunings of the kernels")
    return parser.parse_args()


def run(arguments: Namespace, home: str, start: float) -> bool:
    """The imports are late, since they read the environment."""
    import torch

    from benchmarks.gpu import targets
    from benchmarks.gpu.timings import Plan
    from benchmarks.tables import header, machine, row
    from engine.training.devices import choose_device
    from tests.gpu_checks import checks

    print(machine(device := choose_device(arguments.device)), end="\n\n", flush=True)
    room, cores = psutil.virtual_memory().available, torch.get_num_threads()
    if device.type == "cuda":
        room = min(room, torch.cuda.mem_get_info(device)[0])
        visible = os.environ.get("CUDA_VISIBLE_DEVICES")  # every process gets this card alone
        os.environ["CUDA_VISIBLE_DEVICES"] = visible.split(",")[device.index] if visible else str(device.index)
    processes = arguments.processes or max(min(cores, MOST_PROCESSES, int(room / BYTES_A_PROCESS)), 1)
    os.environ.update(OMP_NUM_THREADS=str(max(cores // processes, 1)), TORCHINDUCTOR_COMPILE_THREADS="1")

    plan = Plan.on(arguments.device, not arguments.no_browser)
    jobs = [Job(name, "tests.gpu_checks:run_check", (name, plan.device)) for name in checks(plan.device)]
    if not arguments.checks_only:
        jobs = targets.tuning_jobs(plan) if arguments.tune else jobs + targets.timing_jobs(plan)
    if not (jobs := [job for job in jobs if arguments.only.search(job.name)]):
        raise OrreryError(f"No job's name matches {arguments.only.pattern}.")

    counts, timed, faults = Counter(Passed=0, Failed=0, Skipped=0), {}, []
    left = arguments.seconds - (monotonic() - start)
    for job, outcome, value in run_jobs(jobs, processes, left, arguments.seconds_each, home):
        counts[outcome] += 1
        line = f"{outcome}: {job.name}"
        if outcome != "Passed":
            faults.append(line := f"{line}. {value}")
        elif job.is_timing:
            timed[job.name], line = value, f"Timed: {job.name}. {targets.duration(value.seconds)} {value.note}"
        print(f"{monotonic() - start:5.0f} s  {line}", flush=True)
    print("", *(f"- {fault}" for fault in faults), "", header(*counts), row(*counts.values()), "", sep="\n")
    if timed:
        print(*(targets.tuning_table(timed) if arguments.tune else targets.table(plan, timed)), sep="\n")
    return not counts["Failed"]


def main() -> None:
    start, arguments = monotonic(), parse()
    os.environ["TRITON_INTERPRET"] = "1" if arguments.device == "cpu" else "0"
    with suppress(ImportError):  # of platformdirs. Cora may be among the user's downloads
        os.environ.setdefault("ORRERY_DATA", str(home_path() / "downloads"))
    with TemporaryDirectory(ignore_cleanup_errors=True) as home:
        os.environ["ORRERY_HOME"] = home
        try:
            sys.exit(not run(arguments, home, start))
        except OrreryError as error:
            print(f"Error: {error}", file=sys.stderr)
            sys.exit(2)


if __name__ == "__main__":
    main()
