"""Command-line flags, made from the declared options."""

from collections.abc import Callable
from inspect import Parameter, signature
from typing import Annotated

import typer

from engine.options import Option
from engine.training.config import OPTIONS, flag

JsonFlag = Annotated[bool, typer.Option("--json", help="Write one JSON value to standard output.")]


def with_run_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command one flag for each option of a run, in place of its `**settings`. An unset flag is None."""
    own = signature(command)
    named = [parameter for parameter in own.parameters.values() if parameter.kind is not Parameter.VAR_KEYWORD]
    command.__signature__ = own.replace(parameters=[*map(_parameter, OPTIONS.values()), *named])  # type: ignore[attr-defined]
    return command


def _parameter(option: Option) -> Parameter:
    # Values stay text here, so that the command line, the URL and Python get the same checks and messages.
    if isinstance(option.default, bool):
        kind, declared = bool, typer.Option(None, f"{flag(option.name)}/{flag('no_' + option.name)}", help=option.help)
    else:
        listed = f" One of: {', '.join(option.choices)}." if option.choices else ""
        metavar = "NAME" if option.choices else "N" if isinstance(option.default, int) else "X"
        kind, declared = str, typer.Option(None, flag(option.name), help=option.help + listed, metavar=metavar)  # type: ignore[assignment]
    return Parameter(option.name, Parameter.KEYWORD_ONLY, default=declared, annotation=kind | None)
