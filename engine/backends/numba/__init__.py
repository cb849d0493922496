"""The CPU's fused backend: autograd functions around engine.backends.numba.kernels. They give float32 and first derivatives."""
