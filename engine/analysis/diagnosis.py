"""Say what went wrong with depth, from the measures alone. docs/microscope.md gives the rules in words."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from engine.analysis.measures import LayerMeasures, Measures, Scores

Verdict = Literal["healthy", "over-smoothed", "vanished", "exploded", "underfitted"]

GOOD_SHARE = 0.8  # of the best probe's lead over the majority class
MARGIN = 0.03  # a smaller lead over the majority class counts as none
SCALE_FACTOR = 1000
ALIKE_SHARE, SAME_SHARE = 0.1, 0.001  # of the largest cosine distance so far
FITTED = 0.9
COLLAPSED_RANK = 1.5


@dataclass(frozen=True, kw_only=True)
class Diagnosis:
    verdict: Verdict
    sentence: str
    layer: int | None = None  # where the trouble starts, if a layer is to blame


def diagnose(measures: Measures) -> Diagnosis:
    layers, scores = measures.layers, measures.scores
    broken = next((layer.layer for layer in layers if layer.norm is None), None)
    if broken is None and scores and _is_good(layers, scores):
        return _said("healthy", None, f"{_accuracy(scores)}, against {_yardsticks(layers, scores)}")
    faults = (fault for end in range(1, broken or len(layers)) for fault in _faults(layers[: end + 1], scores))
    if broken is not None:
        grown = (fault for fault in faults if fault.verdict == "exploded") if broken else iter(())
        return next(grown, _said("exploded", broken, "the features hold NaN or infinity"))
    if first := next(faults, None):
        return first
    intact = "no layer collapses, vanishes or explodes"
    if scores is None:
        return _said("healthy", None, f"{intact}, though without labels nothing shows whether the model has learned")
    if scores.training is not None and scores.training >= FITTED:
        weak = f"{_accuracy(scores)} beside {scores.training:.0%} on the training nodes"
        return _said("healthy", None, f"{intact}, but {weak}, for a reason other than depth")
    trained = "" if scores.training is None else f" and {scores.training:.0%} on the training nodes"
    return _said(
        "underfitted", None, f"{intact}, yet {_accuracy(scores)}{trained}, against {_yardsticks(layers, scores)}"
    )


def _is_good(layers: list[LayerMeasures], scores: Scores) -> bool:
    lead = scores.validation - scores.majority
    return lead > MARGIN and lead >= GOOD_SHARE * (_best_probe(layers, scores) - scores.majority)


def _faults(layers: list[LayerMeasures], scores: Scores | None) -> Iterator[Diagnosis]:
    """Those that the last of these layers shows."""
    first, *_, now = layers
    start, norm = first.norm or 0, now.norm or 0
    if norm > SCALE_FACTOR * start > 0:
        yield _said("exploded", now.layer, f"the features' norm grows from {start:.2g} at layer 0 to {norm:.2g}")
    elif norm <= start / SCALE_FACTOR:
        yield _said("vanished", now.layer, f"the features' norm shrinks from {start:.2g} at layer 0 to {norm:.2g}")

    widest = max(layer.cosine_distance or 0 for layer in layers)
    if now.cosine_distance is None or now.cosine_distance > ALIKE_SHARE * widest:
        return
    alike = f"the cosine distance between neighbours falls from {widest:.2g} to {now.cosine_distance:.2g}"
    if scores is None:
        if (rank := now.effective_rank or 0) < COLLAPSED_RANK:
            yield _said("over-smoothed", now.layer, f"{alike}, and the effective rank to {rank:.1f}")
        return
    best, probe = _best_probe(layers, scores), now.probe_accuracy or 0
    is_falling = probe < max(layer.probe_accuracy or 0 for layer in layers) - MARGIN
    if is_falling and best - scores.majority > MARGIN and probe - scores.majority <= (best - scores.majority) / 2:
        lost = f"a linear probe falls to {probe:.0%} where {best:.0%} was in reach"
        yield _said("over-smoothed", now.layer, f"{alike}, and {lost}")
    elif now.cosine_distance <= SAME_SHARE * widest:  # a probe magnifies what is left, but the model does not
        yield _said("over-smoothed", now.layer, f"{alike}, and {_accuracy(scores)}")


def _best_probe(layers: list[LayerMeasures], scores: Scores) -> float:
    return max(scores.input_probe, *(layer.probe_accuracy or 0 for layer in layers))


def _accuracy(scores: Scores) -> str:
    measured = "the last layer's probe" if scores.training is None else "validation accuracy"
    return f"{measured} is {scores.validation:.0%}"


def _yardsticks(layers: list[LayerMeasures], scores: Scores) -> str:
    return (
        f"{_best_probe(layers, scores):.0%} for the best linear probe and {scores.majority:.0%} for the majority class"
    )


def _said(verdict: Verdict, layer: int | None, evidence: str) -> Diagnosis:
    where = "" if layer is None else f" from layer {layer}"
    return Diagnosis(verdict=verdict, layer=layer, sentence=f"{verdict.capitalize()}{where}: {evidence}.")
