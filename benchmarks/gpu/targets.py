"""The table of the timings, beside the best PyG and the targets, which are for an H100."""

from collections.abc import Iterator, Mapping
from typing import Any

from benchmarks.gpu.jobs import Job
from benchmarks.gpu.timings import Plan, Timed
from benchmarks.tables import header, row
from engine.backends.triton.upwind.tiles import TUNINGS

CORA, SEEDS, ARXIV, OWN, PRESS = "Cora", "Seeds", "Arxiv's size", "A user's model", "Pressing Train"
RIVAL = ", in PyG"


def timing_jobs(plan: Plan) -> list[Job]:
    """Those that take longest to warm up come first."""
    timings: dict[str, tuple[object, ...]] = {
        PRESS: ("pressing_train",),
        ARXIV + RIVAL: ("best_pyg", plan.arxiv),
        CORA + RIVAL: ("best_pyg", plan.cora),
        ARXIV: ("orrery", plan.arxiv),
        CORA: ("orrery", plan.cora),
        SEEDS: ("orrery", plan.cora, plan.seeds),
        OWN: ("own_model",),
        OWN + RIVAL: ("own_model_in_plain_loop",),
    }
    return [
        Job(name, f"benchmarks.gpu.timings:{function}", (plan, *arguments), is_timing=True)
        for name, (function, *arguments) in timings.items()
    ]


def tuning_jobs(plan: Plan) -> list[Job]:
    """Today's tuning for each size of graph, and that with one thing changed."""
    jobs = []
    for size, case in (("small", plan.cora), ("large", plan.arxiv)):
        forward, backward, programs = today = TUNINGS[size]
        tunings = {"as it is": today, "dK elsewhere": today._replace(programs=0 if programs else 528)}
        changes = {"slots": (16, 32), "warps": (4, 8), "unroll": (4, 8), "longest": (8, 4), "registers": (None, 168)}
        for direction, tile in (("forward", forward), ("backward", backward)):
            for field, values in changes.items():
                value: Any = next(value for value in values if value != getattr(tile, field))
                changed: Any = {direction: tile._replace(**{field: value})}
                tunings[f"{direction} {field} {value}"] = today._replace(**changed)
        function = "benchmarks.gpu.timings:tuned"
        jobs += [Job(f"{size}: {name}", function, (plan, case, each), is_timing=True) for name, each in tunings.items()]
    return jobs


def tuning_table(found: Mapping[str, Timed]) -> Iterator[str]:
    yield header("Graph: tuning", "An epoch")
    for name in sorted(found, key=lambda name: (name.partition(":")[0], found[name].seconds)):
        yield row(name, duration(found[name].seconds))


def table(plan: Plan, found: Mapping[str, Timed]) -> Iterator[str]:
    yield header("Work", "Orrery", "Best PyG", "× best", "Must", "Aim", "Meets", "What ran")
    cora, arxiv = (f"{case.graph_name}, {case.layers} layers" for case in (plan.cora, plan.arxiv))
    rival = found.get(CORA + RIVAL)
    rows = [
        (f"An epoch: {cora}", CORA, rival, 0.0025, 0.0015),
        (f"{plan.seeds} seeds of it; PyG's in turn", SEEDS, rival and Timed(plan.seeds * rival.seconds), 0.012, 0.005),
        (f"An epoch: {arxiv}", ARXIV, found.get(ARXIV + RIVAL), 0.017, 0.01),
        (f"A user's {plan.own_layers}-layer model, against its plain loop", OWN, found.get(OWN + RIVAL), 4, 10),
        ("From pressing Train to the first row's result, warm", PRESS, None, 2, 1),
    ]
    for title, name, theirs, must, aim in rows:
        ours = found.get(name)
        gain = ours and theirs and theirs.seconds / ours.seconds
        if name == OWN:
            targets, meets = (f"{must}×", f"{aim}×"), gain and _verdict(gain >= must, gain >= aim)
        else:
            targets, meets = (duration(must), duration(aim)), ours and _verdict(ours[0] <= must, ours[0] <= aim)
        times = (timed and duration(timed.seconds) for timed in (ours, theirs))
        cells = (*times, gain and f"{gain:.1f}", *targets, plan.device != "cpu" and meets, ours and ours.note)
        yield row(title, *(cell or "–" for cell in cells))


def duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 0.5 else f"{1e3 * seconds:.3g} ms"


def _verdict(meets_must: bool, meets_aim: bool) -> str:
    return "the aim" if meets_aim else "the must" if meets_must else "neither"
