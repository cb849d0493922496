"""What the sandbox's simulations share: which steps are kept as frames, and the step that they open with."""

import math


def frame_stride(steps: int, frames: int) -> int:
    """The steps between two frames, for about that many frames. It divides `steps`, so the last step is a frame."""
    divisors = (stride for stride in range(1, steps + 1) if steps % stride == 0)
    return min(divisors, key=lambda stride: abs(math.log(steps / stride / frames)))


def stable_step(usual: float, limit: float) -> float:
    """The usual step or, if that is past the limit, about nine tenths of the limit, in hundredths."""
    return usual if usual <= limit else max(math.floor(90 * limit), 1) / 100
