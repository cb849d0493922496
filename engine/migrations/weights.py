"""The weights of node models up to 0.3.0, which were bound to their graph and not yet stacks of layers."""

import re
from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from torch import nn

_MIXING_SCALE = 0.02  # K = I + this · mixing
_LAYER_PARTS = {
    "maps": "lin",
    "maps_in": "lin_in",
    "biases": "bias",
    "attentions": "attention",
    "couplings": "coupling",
    "maps_out": "lin_out",
    "velocities": "velocity",
    "steps": "adr",
}
_PREFIXES = {
    "wiring.members": "wiring.train_index",
    "wiring.member_class": "wiring.train_class",
    "wiring.false_class": "wiring.shuffled_class",
    "convolutions.": "convs.",
    "coupling.": "conv.coupling.",
    "logits.": "edge_logits.",
    "remedies.remedies.": "orrery_remedies.remedies.",
}
# The optimiser listed its parameters by the first of these that fits, and then in their own order.
_PDE_ORDER = ("encoder", "decoder", "wiring", "reactions", "kernels", "velocities", "logits")
_GROUPS_APART = {
    "mix-adr": (r".*(diffusivity|velocity\.release)", r".*velocity\.maps"),
    "gcnii": ("convolutions",),
    "gcnii-star": ("convolutions",),
    "gprgnn": ("gamma",),
}


def migrated_weights(weights: Mapping[str, Any], name: str, model: "nn.Module") -> Mapping[str, Any]:
    """A stored state_dict of the model with this name, as `model` takes it."""
    if "wiring.members" not in weights:
        return weights
    wanted, migrated = model.state_dict().keys(), dict[str, Any]()
    for key, value in weights.items():
        if key == "kernels":
            value = (value - value.new_ones(value.shape[-1]).diag()) / _MIXING_SCALE
        keys = _new_keys(key, name, weights, wanted)
        migrated |= dict(zip(keys, value, strict=True)) if key == "kernels" else dict.fromkeys(keys, value)
    # Every model held its training nodes, and every PDE a K, whether or not it read them.
    return {key: x for key, x in migrated.items() if key in wanted or not re.fullmatch(r"wiring\..*|.*\.mixing", key)}


def node_last_epoch(last: dict[str, Any], metric: str) -> dict[str, Any]:
    """As far as it can be read without the model. `migrated_last_epoch` does the rest."""
    return {"format": 2, "metric": metric} | last if "moments" in last["trainer"] else last


def migrated_last_epoch(last: dict[str, Any], name: str, model: "nn.Module") -> dict[str, Any]:
    """Adam's moments were stored by their place in the optimiser."""
    if "moments" not in last["trainer"]:
        return last
    weights, wanted, moments = last["weights"], model.state_dict().keys(), {}
    trained = dict(model.named_parameters())
    keys = {key: _new_keys(key, name, weights, wanted) for key in weights}
    order = sorted(
        (key for key in weights if key == "kernels" or keys[key][0] in trained),
        key=lambda key: _rank(key, name, weights),
    )
    for place, state in last["trainer"]["moments"].items():
        if (key := order[place]) != "kernels":
            moments[keys[key][0]] = state
            continue
        for new, mean, square in zip(keys[key], state["exp_avg"], state["exp_avg_sq"], strict=True):
            scaled = {"exp_avg": _MIXING_SCALE * mean, "exp_avg_sq": _MIXING_SCALE**2 * square}
            moments[new] = {"step": state["step"].clone(), **scaled}
    modules = dict(model.named_modules())
    loose = {
        _new_keys(f"{key}.", name, weights, wanted)[0].rstrip("."): values
        for key, values in last["loose"].items()
        if key.partition(".")[0] == "module"  # ours held none that their settings do not give
    }
    return last | {
        **{part: migrated_weights(last[part], name, model) for part in ("weights", "best_weights")},
        "loose": {key: values for key, values in loose.items() if key in modules},
        "trainer": {"optimizer": {key: x for key, x in moments.items() if key in trained}, "objective": {}},
    }


def _new_keys(key: str, name: str, weights: Mapping[str, Any], wanted: Collection[str]) -> list[str]:
    if key.startswith("module."):  # a user's
        return [f"scripted.{key[7:]}" if f"scripted.{key[7:]}" in wanted else key[7:]]
    if key in ("kernels", "logits.alpha"):
        part = "mixing" if key == "kernels" else "alpha_logit"
        return [f"convs.{number}.{part}" for number in range(len(weights["kernels"]))]
    if (found := re.fullmatch(r"(\w+)\.(\d+)(.*)", key)) and found[1] in _LAYER_PARTS and name != "incepgcn":
        lacks_first = found[1] in ("maps", "maps_in") and "decoder.weight" not in weights  # which was the encoder
        part = "" if name == "mlp" else f".{_LAYER_PARTS[found[1]]}"
        return [f"convs.{int(found[2]) + lacks_first}{part}{found[3]}"]
    return [next((new + key.removeprefix(old) for old, new in _PREFIXES.items() if key.startswith(old)), key)]


def _rank(key: str, name: str, weights: Mapping[str, Any]) -> int:
    patterns = _PDE_ORDER if "kernels" in weights else _GROUPS_APART.get(name, ())
    return next((place for place, pattern in enumerate(patterns) if re.match(pattern, key)), -1)
