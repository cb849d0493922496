"""A run's settings, and the options and models that they choose from. Importing this loads no numerical library."""

from engine.models.lookup import Argument
from engine.models.registry import model_names, model_spec
from engine.models.remedy_options import REMEDIES
from engine.models.spec import SOURCE
from engine.options import Option
from engine.tasks.correspondence.config import MESH_MODELS, MeshConfig
from engine.tasks.correspondence.equations import mesh_equations
from engine.tasks.nodes.config import OPTIONS, NodeConfig, declared_options, metrics_for
from engine.training.config import NODE_RECIPE, TRAINING, TrainingConfig
from engine.training.functions import functions_in, is_function

__all__ = [
    "MESH_MODELS",
    "NODE_RECIPE",
    "OPTIONS",
    "REMEDIES",
    "SOURCE",
    "TRAINING",
    "Argument",
    "MeshConfig",
    "NodeConfig",
    "Option",
    "TrainingConfig",
    "declared_options",
    "functions_in",
    "is_function",
    "mesh_equations",
    "metrics_for",
    "model_names",
    "model_spec",
]
