"""The CPU's fused backend: autograd functions around engine.kernels. They give float32 and first derivatives."""
