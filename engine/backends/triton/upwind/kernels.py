"""The kernels of the upwind step. With s the graph's scale, Z = s uK, Q = s carried(u), and sums over neighbours j:

    u' = u + ι (u − previous) − s (δ Σ w conductance (Z − Z_j) Kᵀ + τ Σ w v upstream(Q, Q_j))

The velocity v is `speed` times the soft sign of the slope √w (Z − Z_j) + direction B. `Weights` holds ι, δ and τ.
A pointer that is None leaves its term out. If K is None, its products are left to the caller, and the grid's second
axis goes over the channels.
"""

import triton
import triton.language as tl
from triton.language import constexpr, tensor


@triton.jit
def _dot(x: tensor, y: tensor) -> tensor:
    return tl.dot(x, y, input_precision="tf32x3")


@triton.jit
def _read(X: tensor, rows: tensor, c: tensor, C: constexpr) -> tensor:
    at = X + rows.to(tl.int64)[:, None] * C + c[None, :]
    is_whole: constexpr = C >= 16 and C & (C - 1) == 0  # no block reaches past the last channel
    return tl.load(at) if is_whole else tl.load(at, mask=(c < C)[None, :], other=0.0)


@triton.jit
def _write(X: tensor, rows: tensor, c: tensor, x: tensor, wanted: tensor, C: constexpr) -> None:
    tl.store(X + rows.to(tl.int64)[:, None] * C + c[None, :], x, mask=wanted[:, None] & (c < C)[None, :])


@triton.jit
def _matrix(K: tensor, rows: tensor, columns: tensor, C: constexpr) -> tensor:
    return tl.load(K + rows * C + columns, mask=(rows < C) & (columns < C), other=0.0)


@triton.jit
def _slots(Table: tensor, tiles: tensor, tile: tensor, SLOTS: constexpr) -> tuple[tensor, ...]:
    at, step = Table + tile * SLOTS + tl.arange(0, SLOTS), tiles * SLOTS
    return tl.load(at), tl.load(at + step), tl.load(at + step + step), tl.load(at + step + step + step)


@triton.jit
def _joined(x: tensor, node: tensor, part: tensor) -> tensor:
    """Each slot gets the sum over the slots of its node. Most tiles have no hub, and skip this."""
    if tl.max(part) > 0:
        x = _dot(((node[:, None] == node[None, :]) & (part[None, :] >= 0)).to(tl.float32), x)
    return x


@triton.jit
def _times(x: tensor, Values: tensor, edge: tensor, live: tensor) -> tensor:
    if Values is not None:
        x *= tl.load(Values + edge, mask=live, other=0.0)[:, None]
    return x


@triton.jit
def _rooted(x: tensor, Weight: tensor, edge: tensor, live: tensor) -> tensor:
    if Weight is not None:
        x *= tl.sqrt(tl.load(Weight + edge, mask=live, other=0.0))[:, None]
    return x


@triton.jit
def _slope(
    difference: tensor, Weight: tensor, Source: tensor, Directions: tensor, Steering: tensor, node: tensor,
    edge: tensor, live: tensor, c: tensor, C: constexpr,
) -> tensor:  # fmt: skip
    """Along an edge, away from `node`."""
    slope = _rooted(difference, Weight, edge, live)
    if Steering is not None:
        sign = tl.where(tl.load(Source + edge, mask=live, other=0) == node, 1.0, -1.0)
        for axis in tl.static_range(3):
            along = sign * tl.load(Directions + 3 * edge.to(tl.int64) + axis, mask=live, other=0.0)
            slope += along[:, None] * tl.load(Steering + axis * C + c, mask=c < C, other=0.0)[None, :]
    return slope


@triton.jit
def _carried(u: tensor, scale: tensor, BURGERS: constexpr) -> tensor:
    if BURGERS:
        u *= 0.5 * tl.abs(u)
    return scale * u


@triton.jit
def _upstream(velocity: tensor, here: tensor, there: tensor) -> tensor:
    """At rest it is their mean, as in the reference's derivative."""
    return tl.where(velocity > 0, here, tl.where(velocity < 0, there, 0.5 * (here + there)))


@triton.jit(do_not_specialize=["size"])
def project(
    U: tensor, K: tensor, Scale: tensor, Z: tensor, size: tensor, C: constexpr, BLOCK: constexpr, SLOTS: constexpr,
) -> None:  # fmt: skip
    """Z, where no step before has left it."""
    rows, c = tl.program_id(0) * SLOTS + tl.arange(0, SLOTS), tl.arange(0, BLOCK)
    node = tl.minimum(rows, size - 1)
    scaled = tl.load(Scale + node)[:, None] * _read(U, node, c, C)
    _write(Z, node, c, _dot(scaled, _matrix(K, c[:, None], c[None, :], C)), rows < size, C)


@triton.jit(do_not_specialize=["tiles"])
def step(
    U: tensor, Previous: tensor, Z: tensor, K: tensor, Steering: tensor, Force: tensor, NextK: tensor, Out: tensor,
    NextZ: tensor, Slopes: tensor, Table: tensor, tiles: tensor, Weights: tensor, Scale: tensor, Columns: tensor,
    Edges: tensor, Weight: tensor, Conductance: tensor, Speed: tensor, Source: tensor, Directions: tensor,
    softness: tensor, DIFFUSES: constexpr, TRANSPORTS: constexpr, BURGERS: constexpr, C: constexpr, BLOCK: constexpr,
    SLOTS: constexpr, UNROLL: constexpr,
) -> None:  # fmt: skip
    """u', and the next layer's Z. Without K, `Slopes` times Kᵀ is still to be added."""
    c = tl.arange(0, BLOCK)
    if K is None:
        c += tl.program_id(1) * BLOCK
    else:
        k_transposed = _matrix(K, c[None, :], c[:, None], C)
    if NextK is not None:
        next_k = _matrix(NextK, c[:, None], c[None, :], C)
    node, first, count, part = _slots(Table, tiles, tl.program_id(0), SLOTS)
    scale, u, z = tl.load(Scale + node)[:, None], _read(U, node, c, C), _read(Z, node, c, C)
    q = _carried(u, scale, BURGERS)
    slopes, fluxes = tl.zeros((SLOTS, BLOCK), tl.float32), tl.zeros((SLOTS, BLOCK), tl.float32)
    for done in range(0, tl.max(count), UNROLL):
        for ahead in tl.static_range(UNROLL):
            # Past its last edge a slot reads its own node, whose slope is zero. So the rows need no mask.
            at, live = first + done + ahead, done + ahead < count
            j, edge = tl.load(Columns + at, mask=live, other=node), tl.load(Edges + at, mask=live, other=0)
            difference = z - _read(Z, j, c, C)
            if DIFFUSES:
                slopes += _times(_times(difference, Weight, edge, live), Conductance, edge, live)
            if TRANSPORTS:
                q_there = _carried(_read(U, j, c, C), tl.load(Scale + j)[:, None], BURGERS)
                slope = _slope(difference, Weight, Source, Directions, Steering, node, edge, live, c, C)
                velocity = _times(slope / (tl.abs(slope) + softness), Speed, edge, live)
                fluxes += _times(velocity, Weight, edge, live) * tl.where(velocity > 0, q, q_there)
    change = tl.load(Weights + 2) * fluxes
    if DIFFUSES:
        if K is None:
            _write(Slopes, node, c, -tl.load(Weights + 1) * scale * _joined(slopes, node, part), part == 0, C)
        else:
            change += tl.load(Weights + 1) * _dot(slopes, k_transposed)
    out = u - scale * _joined(change, node, part)
    if Previous is not None:
        out += tl.load(Weights) * (u - _read(Previous, node, c, C))
    if Force is not None:
        out += _read(Force, node, c, C)
    _write(Out, node, c, out, part == 0, C)
    if NextK is not None:
        _write(NextZ, node, c, _dot(scale * out, next_k), part == 0, C)


@triton.jit(do_not_specialize=["tiles"])
def step_gradients(
    G: tensor, U: tensor, Previous: tensor, Z: tensor, K: tensor, Steering: tensor, ToU: tensor, ToPrevious: tensor,
    ToWeights: tensor, Left: tensor, Right: tensor, Table: tensor, tiles: tensor, Weights: tensor, Scale: tensor,
    Columns: tensor, Edges: tensor, Weight: tensor, Conductance: tensor, Speed: tensor, Source: tensor,
    Directions: tensor, softness: tensor, DIFFUSES: constexpr, TRANSPORTS: constexpr, BURGERS: constexpr, C: constexpr,
    BLOCK: constexpr, SLOTS: constexpr, UNROLL: constexpr,
) -> None:  # fmt: skip
    """G is the gradient of u'. With d = w (s G − s_j G_j) and S = Σ conductance d:

        dZ = −δ SK − τ Σ d √w v' upstream        dQ = −τ Σ d max(v, 0)        dK = (s u)ᵀ dZ − δ Sᵀ Z

    dK is Leftᵀ Right, or without `Right` the sum of each program's matrix in `Left`.
    Without K, `Left` gets S and `Right` the second term of dZ, and neither counts in `ToU` or in δ's gradient yet.
    """
    c, program = tl.arange(0, BLOCK), tl.program_id(1) * tl.num_programs(0) + tl.program_id(0)
    if K is None:
        c += tl.program_id(1) * BLOCK
    else:
        k, k_transposed = _matrix(K, c[:, None], c[None, :], C), _matrix(K, c[None, :], c[:, None], C)
    inertia, diffusion, transport = tl.load(Weights), tl.load(Weights + 1), tl.load(Weights + 2)
    to_k, to_inertia, to_diffusion, to_transport = tl.zeros((BLOCK, BLOCK), tl.float32), 0.0, 0.0, 0.0
    for turn in range(tl.cdiv(tiles - tl.program_id(0), tl.num_programs(0)) if Right is None else 1):
        tile = tl.program_id(0) + turn * tl.num_programs(0)
        node, first, count, part = _slots(Table, tiles, tile, SLOTS)
        scale = tl.load(Scale + node)[:, None]
        g, u, z = _read(G, node, c, C), _read(U, node, c, C), _read(Z, node, c, C)
        a, q = scale * g, _carried(u, scale, BURGERS)
        spread = tl.zeros((SLOTS, BLOCK), tl.float32)
        steered, carried = tl.zeros((SLOTS, BLOCK), tl.float32), tl.zeros((SLOTS, BLOCK), tl.float32)
        for done in range(0, tl.max(count), UNROLL):
            for ahead in tl.static_range(UNROLL):
                at, live = first + done + ahead, done + ahead < count
                j, edge = tl.load(Columns + at, mask=live, other=node), tl.load(Edges + at, mask=live, other=0)
                scale_there = tl.load(Scale + j)[:, None]
                d = _times(tl.where(live[:, None], a - scale_there * _read(G, j, c, C), 0.0), Weight, edge, live)
                if DIFFUSES:
                    spread += _times(d, Conductance, edge, live)
                if TRANSPORTS:
                    q_there = _carried(_read(U, j, c, C), scale_there, BURGERS)
                    slope = _slope(z - _read(Z, j, c, C), Weight, Source, Directions, Steering, node, edge, live, c, C)
                    inverse = 1 / (tl.abs(slope) + softness)
                    velocity = _times(slope * inverse, Speed, edge, live)
                    steepness = _rooted(_times(inverse * inverse, Speed, edge, live), Weight, edge, live)
                    steered += d * steepness * _upstream(velocity, q, q_there)
                    carried += d * tl.maximum(velocity, 0.0)
        to_transport -= tl.sum(carried * q)
        to_z, to_scaled = -transport * softness * steered, -transport * carried
        if BURGERS:
            to_scaled *= tl.abs(u)
        if K is None:
            _write(Right, node, c, _joined(to_z, node, part), part == 0, C)
            if DIFFUSES:
                _write(Left, node, c, _joined(spread, node, part), part == 0, C)
        else:
            if DIFFUSES:
                mixed = _dot(spread, k)
                to_z -= diffusion * mixed
                to_diffusion -= tl.sum(mixed * z)
            to_scaled += _dot(to_z, k_transposed)
        to_u = g + scale * _joined(to_scaled, node, part)
        if Previous is not None:
            to_u += inertia * g
            _write(ToPrevious, node, c, -inertia * g, part == 0, C)
            to_inertia += tl.sum(tl.where((part == 0)[:, None], g * (u - _read(Previous, node, c, C)), 0.0))
        _write(ToU, node, c, to_u, part == 0, C)
        if Right is None:
            to_k = tl.dot(tl.trans(scale * u), to_z, to_k, input_precision="tf32x3")
            if DIFFUSES:
                to_k = tl.dot(tl.trans(-diffusion * spread), z, to_k, input_precision="tf32x3")
        elif K is not None:
            rows = tile * SLOTS + tl.arange(0, SLOTS)
            _write(Left, rows, c, scale * u, rows >= 0, C)
            _write(Right, rows, c, to_z, rows >= 0, C)
            if DIFFUSES:
                _write(Left, tiles * SLOTS + rows, c, -diffusion * spread, rows >= 0, C)
                _write(Right, tiles * SLOTS + rows, c, z, rows >= 0, C)
    if Right is None:
        _write(Left, program * C + c, c, to_k, c < C, C)
    tl.store(ToWeights + 4 * program, to_inertia)
    tl.store(ToWeights + 4 * program + 1, to_diffusion)
    tl.store(ToWeights + 4 * program + 2, to_transport)


@triton.jit(do_not_specialize=["edges"])
def edge_gradients(
    G: tensor, U: tensor, Z: tensor, Y: tensor, Steering: tensor, ToConductance: tensor, ToSpeed: tensor,
    ToSteering: tensor, Weights: tensor, Scale: tensor, Source: tensor, Target: tensor, Weight: tensor, Speed: tensor,
    Directions: tensor, softness: tensor, edges: tensor, BURGERS: constexpr, C: constexpr, BLOCK: constexpr,
    EDGES: constexpr,
) -> None:  # fmt: skip
    """Of each edge's conductance, from Y = ZKᵀ, and of its speed. Each program gives its part of B's."""
    program = tl.program_id(0).to(tl.int64)
    edge = program * EDGES + tl.arange(0, EDGES)
    live = edge < edges
    i, j = tl.load(Source + edge, mask=live, other=0), tl.load(Target + edge, mask=live, other=0)
    scale, scale_there = tl.load(Scale + i)[:, None], tl.load(Scale + j)[:, None]
    to_conductance, to_speed = tl.zeros((EDGES,), tl.float32), tl.zeros((EDGES,), tl.float32)
    for first in range(0, C, BLOCK):
        c = first + tl.arange(0, BLOCK)
        d = _times(scale * _read(G, i, c, C) - scale_there * _read(G, j, c, C), Weight, edge, live)
        if ToConductance is not None:
            to_conductance += tl.sum(d * (_read(Y, i, c, C) - _read(Y, j, c, C)), 1)
        difference = _read(Z, i, c, C) - _read(Z, j, c, C)
        slope = _slope(difference, Weight, Source, Directions, Steering, i, edge, live, c, C)
        inverse = 1 / (tl.abs(slope) + softness)
        q, q_there = _carried(_read(U, i, c, C), scale, BURGERS), _carried(_read(U, j, c, C), scale_there, BURGERS)
        to_velocity = -tl.load(Weights + 2) * d * _upstream(_times(slope, Speed, edge, live), q, q_there)
        to_speed += tl.sum(to_velocity * slope * inverse, 1)
        if ToSteering is not None:
            to_slope = _times(to_velocity * softness * inverse * inverse, Speed, edge, live)
            for axis in tl.static_range(3):
                along = tl.load(Directions + 3 * edge + axis, mask=live, other=0.0)[:, None]
                tl.store(ToSteering + (3 * program + axis) * C + c, tl.sum(along * to_slope, 0), mask=c < C)
    if ToConductance is not None:
        tl.store(ToConductance + edge, -tl.load(Weights + 1) * to_conductance, mask=live)
    if ToSpeed is not None:
        tl.store(ToSpeed + edge, to_speed, mask=live)
