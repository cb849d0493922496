"""Runs, in a few words."""

from engine.data.catalogue import DATASETS
from engine.models.registry import MODELS
from engine.training.config import RunConfig


def model_caption(config: RunConfig) -> str:
    """For example "Mix(AD), 64 layers, 2 CNs a class"."""
    parts = [MODELS[config["model"]].title, counted(config["layers"], "layer")]
    if config.get("cns_per_class"):
        parts.append(f"{counted(config['cns_per_class'], 'CN')} a class")
    if config.get("scheme") == "printed":
        parts.append("as printed")
    return ", ".join(parts)


def run_caption(config: RunConfig) -> str:
    return f"{model_caption(config)}, on {DATASETS[config['dataset']].title}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def percent(fraction: float | None) -> str:
    return "–" if fraction is None else f"{fraction:.1%}"


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.1f} s" if seconds < 10 else f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
