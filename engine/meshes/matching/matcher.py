"""What matching needs of a trained network, and the one that ships with Orrery."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import IO, Protocol
from zipfile import BadZipFile

import numpy as np
import torch
from torch import Tensor, nn

from engine.errors import OrreryError
from engine.home import app_folder
from engine.meshes.geometry.mesh import Mesh
from engine.meshes.models.surface_networks import CosineHead, SpectralSurface, SurfaceNetwork
from engine.migrations.meshes import mesh_weights

SHIPPED_MODEL = "mix-ad"

Scorer = Callable[[np.ndarray, np.ndarray], Tensor]


class TemplateMatcher(Protocol):
    @property
    def template(self) -> Mesh:
        """Standardised, and standing as the training meshes did."""

    @property
    def network(self) -> nn.Module: ...

    def on(self, device: torch.device) -> "TemplateMatcher":
        """A copy that computes there. Its logits still come to the CPU."""

    def scorer(self, mesh: Mesh) -> Scorer:
        """For a cleaned mesh: from a rotation of it and some rows, to their logits as [rows, template's vertices].

        The rows are either all the vertices or evenly spread.
        """


@dataclass(frozen=True, eq=False)
class SurfaceMatcher:
    network: SurfaceNetwork
    head: nn.Module
    template: Mesh

    def on(self, device: torch.device) -> "SurfaceMatcher":
        return replace(self, network=deepcopy(self.network).to(device), head=deepcopy(self.head).to(device))

    def scorer(self, mesh: Mesh) -> Scorer:
        whole, parts = SpectralSurface.of(mesh, self.network.encoder.weight.device), dict[bytes, SpectralSurface]()

        @torch.no_grad()
        def logits(rotation: np.ndarray, rows: np.ndarray) -> Tensor:
            if len(rows) == len(mesh.vertices):
                return self.head(self.network(whole.turned(rotation))[rows]).cpu()
            if (key := rows.tobytes()) not in parts:
                parts[key] = whole.at(torch.from_numpy(rows))
            return self.head(self.network(parts[key].turned(rotation))).cpu()

        return logits


def shipped_path() -> Path:
    return app_folder() / "assets" / "matcher" / "bodies.npz"


@cache
def shipped_matcher() -> SurfaceMatcher:
    return read_matcher(shipped_path())


def new_matcher(template: Mesh, hidden: int, layers: int) -> SurfaceMatcher:
    network = SurfaceNetwork(SHIPPED_MODEL, hidden, layers)
    return SurfaceMatcher(network, CosineHead(hidden, len(template.vertices)), template)


def save_matcher(matcher: SurfaceMatcher, file: IO[bytes]) -> None:
    weights = nn.Sequential(matcher.network, matcher.head).state_dict()
    arrays = {name: weight.cpu().half().numpy() for name, weight in weights.items()}
    sizes = np.array([matcher.network.encoder.out_features, len(matcher.network.layers)])
    np.savez_compressed(file, sizes=sizes, vertices=matcher.template.vertices, faces=matcher.template.faces, **arrays)


def read_matcher(path: Path) -> SurfaceMatcher:
    try:
        with path.open("rb") as file, np.load(file) as stored:
            arrays = dict(stored)
    except (OSError, ValueError, EOFError, BadZipFile) as error:
        raise OrreryError(f"{path} is missing or damaged. Install Orrery again.") from error
    with torch.random.fork_rng(devices=[]):
        matcher = new_matcher(Mesh(arrays.pop("vertices"), arrays.pop("faces")), *arrays.pop("sizes").tolist())
    weights = {name: torch.from_numpy(array) for name, array in mesh_weights(arrays).items()}
    nn.Sequential(matcher.network, matcher.head).load_state_dict(weights)
    return matcher
