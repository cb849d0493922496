"""Batch norm over the nodes, with the ReLU that follows it."""

from engine.backends.numba.kernels.arguments import Matrix
from engine.backends.numba.kernels.lanes import WIDTH, load, store, where_positive, zeros
from engine.backends.numba.kernels.launch import Kernel
from engine.backends.numba.kernels.rows import CHUNK


@Kernel
def moments(first: int, last: int, z: Matrix, means: Matrix, squares: Matrix) -> None:
    """Each chunk's mean, and the sum of its squared distances from that."""
    for chunk in range(first, last):
        nodes = range(chunk * CHUNK, min((chunk + 1) * CHUNK, len(z)))
        for c in range(0, z.shape[1], WIDTH):
            summed = squared = zeros()
            for i in nodes:
                summed += load(z, i, c)
            mean = summed / len(nodes)
            for i in nodes:
                apart = load(z, i, c) - mean
                squared += apart * apart
            store(means, chunk, c, mean)
            store(squares, chunk, c, squared)


@Kernel
def rectify(first: int, last: int, z: Matrix, mean: Matrix, scale: Matrix, bias: Matrix, out: Matrix) -> None:
    """out = ReLU((z − mean) scale + bias). Those three have one row."""
    for i in range(first, last):
        for c in range(0, z.shape[1], WIDTH):
            value = (load(z, i, c) - load(mean, 0, c)) * load(scale, 0, c) + load(bias, 0, c)
            store(out, i, c, where_positive(-value, 0, value))


@Kernel
def gradient_sums(
    first: int, last: int, z: Matrix, mean: Matrix, gate: Matrix, g: Matrix, plain: Matrix, weighted: Matrix
) -> None:
    """Each chunk's sums of g and of g (z − mean), where `gate` is positive."""
    for chunk in range(first, last):
        for c in range(0, z.shape[1], WIDTH):
            summed = with_z = zeros()
            for i in range(chunk * CHUNK, min((chunk + 1) * CHUNK, len(z))):
                passed = where_positive(load(gate, i, c), load(g, i, c), 0)
                summed += passed
                with_z += passed * (load(z, i, c) - load(mean, 0, c))
            store(plain, chunk, c, summed)
            store(weighted, chunk, c, with_z)


@Kernel
def gradient(
    first: int,
    last: int,
    z: Matrix,
    mean: Matrix,
    gate: Matrix,
    g: Matrix,
    scale: Matrix,
    level: Matrix,
    tilt: Matrix,
    out: Matrix,
) -> None:
    """out = scale (g − level − tilt (z − mean)), with g = 0 where `gate` is not positive."""
    for i in range(first, last):
        for c in range(0, z.shape[1], WIDTH):
            passed = where_positive(load(gate, i, c), load(g, i, c), 0)
            common = load(level, 0, c) + load(tilt, 0, c) * (load(z, i, c) - load(mean, 0, c))
            store(out, i, c, load(scale, 0, c) * (passed - common))
