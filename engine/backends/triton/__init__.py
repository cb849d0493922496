"""The kernels of an NVIDIA GPU, in Triton. None uses atomics, so a seed repeats to the last bit."""
