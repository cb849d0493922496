"""A class or a function that makes a user's network, and the options that its signature gives it."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from inspect import Parameter, getdoc, signature
from typing import Any

from engine.errors import OrreryError, quoted
from engine.models.options import DROPOUT, EDGE_DROPOUT, HIDDEN, LAYERS, NORMALIZE
from engine.models.own import arguments
from engine.models.own.arguments import PREFIX, SHAPE_SETTINGS, SIZES, UNSET, argument
from engine.models.own.source import Source
from engine.models.remedy_options import ROUND_LAYERS
from engine.models.spec import SOURCE, ModelSpec
from engine.options import Option, Settings, Value

IN_PYTHON = "python"  # in place of a file's name, for what the calling program passed
_SHAPE = {"num_layers": LAYERS, "hidden_channels": HIDDEN, "dropout": DROPOUT}


def is_own(name: str) -> bool:
    """Ours have no colon."""
    return ":" in name


def is_passed(name: str) -> bool:
    """Whether the calling program gave the class or the function itself."""
    return name.startswith(f"{IN_PYTHON}:")


def own_title(name: str) -> str:
    origin, _, attribute = name.rpartition(":")
    return f"{attribute} ({'Python' if origin == IN_PYTHON else origin})"


@dataclass(frozen=True, eq=False)
class OwnModel:
    name: str  # as a run stores it: "net.py:Net", with no folder
    reference: str  # as it was named, which a command can repeat
    builder: Callable[..., Any]
    digest: str
    source: Source | None = None

    @cached_property
    def parameters(self) -> dict[str, Parameter]:
        """Those that can be passed by name."""
        named = (Parameter.POSITIONAL_OR_KEYWORD, Parameter.KEYWORD_ONLY)
        return {name: each for name, each in signature(self.builder).parameters.items() if each.kind in named}

    @cached_property
    def takes_any(self) -> bool:
        return any(each.kind is Parameter.VAR_KEYWORD for each in signature(self.builder).parameters.values())

    def accepts(self, name: str) -> bool:
        """Of the five standard arguments. **kwargs takes them only if it must take the sizes too."""
        return name in self.parameters or (self.takes_any and not set(SIZES) & set(self.parameters))

    def spec(self, chosen: Settings) -> ModelSpec:
        """A model with **kwargs also has an option for each further argument that is `chosen`."""
        shape = [option for name, option in _SHAPE.items() if self._is_shape(name, option.name in chosen)]
        standard = (*SIZES, *(name for name, option in _SHAPE.items() if option in shape))
        named = {PREFIX + name: _option(each) for name, each in self.parameters.items() if name not in standard}
        further = [name for name in chosen if self.takes_any and arguments.is_argument(name) and name not in named]
        options = (
            SOURCE,
            *shape,
            NORMALIZE,
            *named.values(),
            *(argument(n.removeprefix(PREFIX)) for n in further),
            *ROUND_LAYERS,
            EDGE_DROPOUT,
        )
        return ModelSpec(
            self.name,
            own_title(self.name),
            self._summary,
            "",
            options,
            own_defaults=self._defaults,
            check=self._check,
            why_lacks=self._why_lacks,
        )

    def is_code_of(self, settings: Settings) -> bool:
        return bool(settings[SOURCE.name] == self.digest)

    def require_code_of(self, settings: Settings) -> None:
        if not self.is_code_of(settings):
            raise OrreryError(f"The code of {self.name} has changed since this run was set up. Start it again.")

    def _why_lacks(self, setting: str) -> str | None:
        if setting in self.parameters and setting not in SHAPE_SETTINGS:
            return f"{setting} is an argument of {self.name} itself. Set it so (--set {setting}=VALUE)."
        if setting not in SHAPE_SETTINGS.values() and not arguments.is_argument(setting):
            return None
        wanted = {ours: name for name, ours in SHAPE_SETTINGS.items()}.get(setting, setting.removeprefix(PREFIX))
        return f"{self.name} takes no argument {quoted(wanted)}. It takes: {', '.join(self.parameters) or 'none'}."

    def _is_shape(self, name: str, is_chosen: bool) -> bool:
        """Whether Orrery's own option sets it. A default that this cannot hold, such as a list of widths, stays."""
        if name not in self.parameters:
            return self.accepts(name) or (self.takes_any and is_chosen)
        return (
            is_chosen or _SHAPE[name].name in self._defaults or self.parameters[name].default in (None, Parameter.empty)
        )

    def _check(self, settings: Settings) -> None:
        """Refuse a value that is plainly not of its default's type."""
        self.require_code_of(settings)
        for name, value in arguments.as_keywords(settings).items():
            default = self.parameters[name].default if name in self.parameters else None
            if type(default) is bool and value not in (True, False, None):
                raise OrreryError(f"{name} must be true or false, not {quoted(value)}.")
            if type(default) in (int, float) and isinstance(value, str):
                raise OrreryError(f"{name} must be a number, not {quoted(value)}.")

    def keywords(self, settings: Settings, features: int, classes: int) -> dict[str, Any]:
        given = {name: size for name, size in zip(SIZES, (features, classes), strict=True) if self.accepts(name)}
        given |= {name: settings[setting] for name, setting in SHAPE_SETTINGS.items() if setting in settings}
        given |= arguments.as_keywords(settings)
        if missing := [
            name for name, each in self.parameters.items() if each.default is each.empty and name not in given
        ]:
            raise OrreryError(
                f"{self.name} needs {', '.join(missing)}. Give a value (--set {missing[0]}=VALUE), or a default in "
                f"the code. Orrery itself passes {', '.join(SIZES)}, {', '.join(_SHAPE)}."
            )
        return given

    @cached_property
    def _summary(self) -> str:
        words = getdoc(self.builder) if vars(self.builder).get("__doc__") or not isinstance(self.builder, type) else ""
        return " ".join((words or "Your own model.").partition("\n\n")[0].split())[:300]

    @cached_property
    def _defaults(self) -> dict[str, Value]:
        """The model trains as it was written: no preset changes its shape, or the features that it gets."""
        found: dict[str, Value] = {SOURCE.name: self.digest, NORMALIZE.name: False}
        for name, option in _SHAPE.items():
            with suppress(KeyError, OrreryError):
                found[option.name] = option.parse(self.parameters[name].default)
        return found


def _option(parameter: Parameter) -> Option:
    if parameter.default is parameter.empty:
        return argument(parameter.name, UNSET, "An argument that your model needs.")
    if arguments.is_literal(parameter.default):
        return argument(parameter.name, arguments.as_setting(parameter.default))
    return argument(parameter.name, UNSET, "An argument of your model. Left empty, it keeps its default.")
