"""The PDEs by name. Each becomes a model on graphs and on meshes. Importing this loads no numerical library."""

import copyreg
from importlib import import_module

from engine.dynamics.equations.equation import Equation, Weights

__all__ = ["EQUATIONS", "Equation", "Weights"]

_MODULES = (
    "mixes",
    "pure",
)

EQUATIONS = {
    equation.name: equation
    for module in _MODULES
    for equation in vars(import_module(f"{__name__}.{module}")).values()
    if isinstance(equation, Equation)
}


def _named(name: str) -> Equation:
    return EQUATIONS[name]


copyreg.pickle(Equation, lambda equation: (_named, (equation.name,)))  # by name, since its `weights` may be a lambda
