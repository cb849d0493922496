"""A colour for each direction of the features: its hue says which way it leaves the mean, and its strength how far."""

import numpy as np

STEPS = 15  # along each axis. It is odd, so that the mean itself has a colour
VIVID_FROM = 0.25  # an offset of this size gets three quarters of the full strength
LIGHTNESS, CHROMA = 0.68, 0.19
TILT = np.array([-0.1, 0.1])  # hues differ in lightness too, for those who cannot tell red from green

# Ottosson's Oklab, in which equal steps look about equal
_TO_CONES = np.array([[1, 0.39633778, 0.21580376], [1, -0.10556135, -0.06385417], [1, -0.08948418, -1.29148555]])
_TO_RGB = np.array(
    [
        [4.07674166, -3.30771159, 0.23096993],
        [-1.26843800, 2.60975740, -0.34131940],
        [-0.00419609, -0.70341861, 1.70761470],
    ]
)


def tints(plane: np.ndarray) -> np.ndarray:
    """For [..., 2] offsets from the mean direction, scaled to lie in the unit disc, their places in `palette`."""
    length = np.linalg.norm(plane, axis=-1, keepdims=True)
    in_disc = plane * np.tanh(length / VIVID_FROM) / np.where(length > 0, length, 1)
    cell = np.round((in_disc + 1) / 2 * (STEPS - 1)).astype(int)
    return cell[..., 0] * STEPS + cell[..., 1]


def palette() -> list[str]:
    axis = np.linspace(-1, 1, STEPS)
    grid = np.array([(x, y) for x in axis for y in axis])
    linear = ((np.column_stack([LIGHTNESS + grid @ TILT, CHROMA * grid]) @ _TO_CONES.T) ** 3 @ _TO_RGB.T).clip(0, 1)
    rgb = np.where(linear > 0.0031308, 1.055 * linear ** (1 / 2.4) - 0.055, 12.92 * linear)
    return [f"#{red:02x}{green:02x}{blue:02x}" for red, green, blue in np.round(255 * rgb).astype(int)]


def wheel() -> list[str]:
    """The full colours, clockwise from the top and back to it, for a legend."""
    angles, colours = np.linspace(0, 2 * np.pi, 13), palette()
    return [colours[tint] for tint in tints(np.column_stack([np.sin(angles), np.cos(angles)]))]
