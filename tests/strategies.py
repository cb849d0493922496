"""What Hypothesis draws from."""

import torch
from hypothesis import strategies as st

from tests.graphs import random_graph


@st.composite
def graphs(draw):
    """A float32 graph. It also seeds PyTorch, for whatever else the test draws."""
    torch.manual_seed(draw(st.integers(0, 2**20)))
    size, density = draw(st.sampled_from([1, 2, 9, 40, 600])), draw(st.sampled_from([0, 2, 8]))
    return random_graph(size, density / size, draw(st.booleans()), draw(st.booleans()), torch.float32)
