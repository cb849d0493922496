"""Choose the device that a run trains on."""

import torch

from engine.errors import OrreryError


def choose_device(name: str) -> torch.device:
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    device = torch.device(name)
    present = {"cpu": 1, "cuda": torch.cuda.device_count(), "mps": int(torch.backends.mps.is_available())}[device.type]
    if (device.index or 0) >= present:
        raise OrreryError(
            f"device is {name}, but PyTorch {torch.__version__} finds {present or 'no'} {device.type.upper()} "
            f"device{'s' * (present > 1)} here. Use device cpu, or auto."
        )
    return device
