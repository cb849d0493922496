"""Markdown tables."""

import platform
from collections.abc import Sequence
from statistics import median

import torch
import torch_geometric


def machine(device: torch.device) -> str:
    cpu = f"{platform.machine()} with {torch.backends.cpu.get_cpu_capability()}, {torch.get_num_threads()} threads"
    hardware = torch.cuda.get_device_name() if device.type == "cuda" else cpu
    return f"{hardware}; float32; PyTorch {torch.__version__}, PyG {torch_geometric.__version__}"


def row(*cells: object) -> str:
    return f"| {' | '.join(map(str, cells))} |"


def header(*titles: str) -> str:
    return row(*titles) + "\n" + "|---" * len(titles) + "|"


def summary(seconds: Sequence[float]) -> str:
    return f"{median(seconds):.1f} ({min(seconds):.1f} to {max(seconds):.1f})"
