"""The description of a run of node classification."""

from collections.abc import Mapping
from typing import Any, Self

from engine.data.catalogue import DATASETS, SPLITS, dataset_names, dataset_options, dataset_spec
from engine.data.imported import is_imported
from engine.errors import OrreryError, quoted, unknown
from engine.models.own.arguments import PREFIX, SHAPE_SETTINGS, UNSET, argument, is_argument
from engine.models.own.model import SOURCE, is_own
from engine.models.own.offered import OFFERED, not_offered, own_model, reference_of
from engine.models.registry import MODELS, is_known, model_names, model_spec
from engine.models.remedy_options import is_remedied
from engine.models.rewiring_options import REWIRING_OPTIONS
from engine.options import Option, Settings, Value
from engine.training.config import SEED, TRAINING, TrainingConfig, flag, flags
from engine.training.metrics import METRICS
from engine.training.presets import preset


class _DatasetName(Option):
    def parse(self, raw: object) -> Value:
        if (name := str(raw).strip().lower()) not in DATASETS and not is_imported(name):
            raise unknown(self.name, raw, dataset_names())
        return name


class _ModelName(Option):
    def parse(self, raw: object) -> Value:
        """This only looks a name up. It never imports anything."""
        text = str(raw).strip()
        if not is_known(name := text if is_own(text) else text.lower()):
            raise not_offered(name) if is_own(name) else unknown(self.name, raw, model_names())
        return name


DATASET = _DatasetName(
    "dataset", "Dataset", "One of ours, or a graph that you imported.", "digits", choices=tuple(DATASETS)
)
MODEL = _ModelName(
    "model",
    "Model",
    "One of ours, or your own as FILE.py:Name or package.module:Name.",
    "mix-ad",
    choices=tuple(MODELS),
)
SPLIT = Option("split", "Split", "Which nodes are for training, validation and test.", "random", choices=SPLITS)
METRIC = Option(
    "metric",
    "Metric",
    "The score that chooses the epoch and heads the results. Each dataset names its own.",
    "accuracy",
    choices=tuple(METRICS),
)


def declared_options(chosen: Settings) -> tuple[Option, ...]:
    spec = model_spec({"model": MODEL.default, **chosen})
    return _around(spec.options, chosen.get("dataset", DATASET.default))


def _around(of_model: tuple[Option, ...], dataset: str) -> tuple[Option, ...]:
    return (DATASET, MODEL, SPLIT, SEED, METRIC, *dataset_options(dataset), *of_model, *REWIRING_OPTIONS, *TRAINING)


OPTIONS = {
    option.name: option for name in DATASETS for spec in MODELS.values() for option in _around(spec.options, name)
}
OPTIONS |= {option.name: option for spec in DATASETS.values() for option in spec.options}  # even if an import hides it


class NodeConfig(TrainingConfig):
    kind = "node-classification"
    options = OPTIONS
    _named = ("dataset", "model")
    _command = "train"

    @classmethod
    def restore(cls, stored: Settings) -> Self:
        """A model that is not ours keeps just what was stored of it, whether or not it is known here."""
        if stored["model"] in MODELS:
            return super().restore(stored)
        always = (option for option in _around((), stored["dataset"]) if not option.needs)
        return cls({option.name: option.default for option in always} | dict(stored))

    @classmethod
    def option_named(cls, name: str) -> Option:
        if is_argument(name):
            return argument(name.removeprefix(PREFIX))
        return SOURCE if name == SOURCE.name else super().option_named(name)

    def option(self, name: str) -> Option:
        declared = self._declared(self) if is_known(self["model"]) else ()
        return next((option for option in declared if option.name == name), None) or self.option_named(name)

    def up_to_date(self) -> Self:
        """With a user's model as its code is now. Values that it no longer takes are left out."""
        if self["model"] in MODELS:
            return self
        return self.salvage({name: value for name, value in self.items() if name != SOURCE.name})[0]

    def departures(self) -> dict[str, Any]:
        return TrainingConfig.departures(self.up_to_date())

    def command(self, whole: bool = False) -> str:
        """`whole` names a user's file without its folder, as it may be passed on."""
        if whole or not is_known(self["model"]):
            settings = {name: value for name, value in self.items() if name != SOURCE.name and value != UNSET}
        else:
            settings = self.departures() | {"model": reference_of(self["model"])}
        return " ".join(["orrery train", *flags(settings)])

    def renamed(self, names: Mapping[str, str]) -> Self:
        return type(self)({**self, "dataset": names.get(self["dataset"], self["dataset"])})

    def data_settings(self) -> dict[str, Any]:
        """The settings that fix the graph, its split and its score."""
        names = ["dataset", "split", "seed", "metric", *(option.name for option in dataset_options(self["dataset"]))]
        return {name: self[name] for name in names}

    def without_effect(self, name: str) -> OrreryError:
        if is_own(self["model"]) and PREFIX + name in self:
            return OrreryError(f"{name} is an argument of {self['model']} itself. Set it so (--set {name}=VALUE).")
        if is_own(self["model"]) and (name in SHAPE_SETTINGS.values() or is_argument(name)):
            wanted = {setting: key for key, setting in SHAPE_SETTINGS.items()}.get(name, name.removeprefix(PREFIX))
            takes = ", ".join(OFFERED[self["model"]].parameters) or "none"
            return OrreryError(f"{self['model']} takes no argument {quoted(wanted)}. It takes: {takes}.")
        if name not in OPTIONS:
            return OrreryError(f"Only a model of your own takes arguments (--set). {self['model']} has options.")
        if (option := OPTIONS[name]) in self._declared(self):
            return super().without_effect(name)
        of_dataset = any(option in spec.options for spec in DATASETS.values())
        owner, specs = ("dataset", DATASETS) if of_dataset else ("model", MODELS)
        owners = ", ".join(key for key, spec in specs.items() if option in spec.options)
        return OrreryError(f"The {owner} {self[owner]} has no option {name} ({flag(name)}). It belongs to: {owners}.")

    @classmethod
    def _declared(cls, values: Settings) -> tuple[Option, ...]:
        return declared_options(values)

    @classmethod
    def _preset(cls, chosen: Settings) -> Settings:
        return preset(cls.defaults(chosen), with_preset_facts(chosen))

    def _carried_over(self, new: Settings) -> dict[str, Any]:
        kept = self.departures()
        if new.get("model", self["model"]) != self["model"]:
            kept = {name: value for name, value in kept.items() if not is_argument(name)}
        if kept.get("split") not in dataset_spec(new.get("dataset", self["dataset"])).splits:
            kept.pop("split", None)
        return kept

    def _check_together(self) -> None:
        splits = dataset_spec(self["dataset"]).splits
        if self["split"] not in splits:
            raise OrreryError(f"{self['dataset']} has no {self['split']} split. Choose from: {', '.join(splits)}.")
        if own := own_model(self):
            own.check(self)
            return
        if self["layers"] > (most := MODELS[self["model"]].most_layers or self["layers"]):
            raise OrreryError(f"{self['model']} widens with depth, so layers may be {most} at most.")
        if self["hidden"] % self.get("heads", 1):
            raise OrreryError(f"hidden ({self['hidden']}) must be a multiple of heads ({self['heads']}).")


def with_preset_facts(chosen: Settings) -> Settings:
    """What the presets may look at: the choices, and what the dataset and the model say of themselves."""
    spec, model = dataset_spec(chosen.get("dataset", DATASET.default)), model_spec({"model": MODEL.default, **chosen})
    facts = {"split": spec.splits[0], "metric": spec.metric, "features": spec.features, "family": model.family}
    facts["target"] = spec.target
    return {**facts, "imported": spec.imported, "remedied": is_remedied(chosen), **model.own_defaults, **chosen}
