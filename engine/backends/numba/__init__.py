"""The fused backend of the CPU: autograd functions around Numba kernels. They give float32 and first derivatives."""
