"""What the charts of the measures by layer show. Both `lines.py` and `printed/curves.py` draw them."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from engine.figures.captions import MEASURES
from engine.probe.measures import LayerMeasures
from engine.training.metrics import metric_named

MAIN_MEASURES = ("relative_energy", "effective_rank", "probe_score", "gradient_norm")


class LayerChart(NamedTuple):
    title: str
    series: dict[str, Sequence[float | None]]  # by run, from layer 0
    logarithmic: bool
    is_fraction: bool


def layer_charts(runs: Mapping[str, Sequence[LayerMeasures]], metrics: Sequence[str]) -> dict[str, LayerChart]:
    """One for each measure that applies to any of the runs. `metrics` has each run's."""
    charts = {}
    for measure, words in MEASURES.items():
        series = {name: [getattr(layer, measure) for layer in layers] for name, layers in runs.items()}
        if all(value is None for values in series.values() for value in values):
            continue
        title, is_fraction = words.title, False
        if measure.startswith("probe"):
            scored = [metric_named(name if measure == "probe_score" else "accuracy") for name in metrics]
            title += f": {' or '.join(dict.fromkeys(metric.title for metric in scored))}"
            is_fraction = all(metric.is_fraction for metric in scored)
            if len(set(scored)) > 1:
                series = {f"{name}, {x.title}": series[name] for name, x in zip(runs, scored, strict=True)}
        charts[measure] = LayerChart(title, dict(series), words.logarithmic, is_fraction)
    return charts


def distinct(charts: Mapping[str, LayerChart]) -> dict[str, LayerChart]:
    """Where the metric is accuracy, the two probes are one."""
    return {name: x for name, x in charts.items() if name != "probe_score" or x != charts.get("probe_accuracy")}


def main_charts(charts: Mapping[str, LayerChart]) -> list[LayerChart]:
    return [charts[name] for name in MAIN_MEASURES if name in charts]
