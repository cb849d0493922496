"""Command-line flags, made from the declared options."""

from collections.abc import Callable
from inspect import Parameter, signature
from typing import Annotated

import typer

from engine.options import Option
from engine.training.config import RunConfig, flag

JsonFlag = Annotated[bool, typer.Option("--json", help="Write one JSON value to standard output.")]


def with_flags(config: type[RunConfig]) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command one flag for each option of a run, in place of its `**settings`. An unset flag is None."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        own, flags = signature(command), map(_parameter, config.options.values())
        named = [parameter for parameter in own.parameters.values() if parameter.kind is not Parameter.VAR_KEYWORD]
        command.__signature__ = own.replace(parameters=[*flags, *named])  # type: ignore[attr-defined]
        return command

    return decorate


def _parameter(option: Option) -> Parameter:
    # Values stay text here, so that the command line, the URL and Python get the same checks and messages.
    if isinstance(option.default, bool):
        kind, declared = bool, typer.Option(None, f"{flag(option.name)}/{flag('no_' + option.name)}", help=option.help)
    else:
        listed = f" One of: {', '.join(option.choices)}." if option.choices else ""
        metavar = "NAME" if not option.bounds else "N" if isinstance(option.default, int) else "X"
        kind, declared = str, typer.Option(None, flag(option.name), help=option.help + listed, metavar=metavar)  # type: ignore[assignment]
    return Parameter(option.name, Parameter.KEYWORD_ONLY, default=declared, annotation=kind | None)
