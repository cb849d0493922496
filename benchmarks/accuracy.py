"""The table of docs/results.md: the presets' test accuracy, on seeds that had no part in choosing them."""

from collections.abc import Iterator
from statistics import mean, stdev

from benchmarks.tables import header, row
from engine.data.loading import load
from engine.training.config import RunConfig
from engine.training.loop import fit
from engine.training.scores import majority_accuracy

_CORA: list[dict[str, object]] = [
    {"model": "mlp"},
    {"model": "gcn"},
    {"model": "gcn", "layers": 64},
    {"model": "gat"},
    {"model": "uygcn"},
    {"model": "uygcn", "cns_per_class": 0},
    {"model": "uygat"},
    {"model": "advection", "layers": 64},
    {"model": "advection", "layers": 64, "kernel_lr": 0},
    {"model": "diffusion", "layers": 64},
    {"model": "mix-ad", "layers": 64},
    {"model": "advection", "layers": 4, "scheme": "printed"},
]
_TEXAS: list[dict[str, object]] = [
    {"model": "mlp"},
    {"model": "gcn"},
    {"model": "uygcn"},
    {"model": "uygcn", "cns_per_class": 0},
    {"model": "uygat"},
]
SETS = [("cora", "public", 3, _CORA), ("texas", "balanced", 10, _TEXAS)]


def table(device: str) -> Iterator[str]:
    yield header("Graph", "Split", "Seeds", "Settings", "Layers", "Validation, %", "Test, %")
    for dataset, split, seeds, entries in SETS:
        runs = [{"dataset": dataset, "split": split, "seed": seed, "device": device} for seed in range(seeds)]
        majority = [majority_accuracy(load(RunConfig.resolve(run))) for run in runs]
        yield row(dataset, split, seeds, "majority class", "–", "–", _summary(majority))
        for settings in entries:
            configs = [RunConfig.resolve(run | settings) for run in runs]
            fits = [fit(config, load(config)) for config in configs]
            scores = [result.val_accuracy or 0 for result in fits], [result.test_accuracy or 0 for result in fits]
            named = [f"{name} {value}" for name, value in settings.items() if name not in ("model", "layers")]
            words = ", ".join([str(settings["model"]), *named])
            yield row(dataset, split, seeds, words, configs[0]["layers"], *map(_summary, scores))


def _summary(scores: list[float]) -> str:
    return f"{100 * mean(scores):.1f} ± {100 * stdev(scores):.1f}"
