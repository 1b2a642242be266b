"""A Triton matmul of f16 squares. Given SIZE TILE DEPTH, it prints the seconds that Triton's interpreter takes."""

import sys
import time

import triton
import triton.language as tl


@triton.jit
def matmul(a, b, c, size: tl.constexpr, tile: tl.constexpr, depth: tl.constexpr):
    rows = tl.program_id(0) * tile + tl.arange(0, tile)
    columns = tl.program_id(1) * tile + tl.arange(0, tile)
    depths = tl.arange(0, depth)
    left = a + rows[:, None] * size + depths[None, :]
    right = b + depths[:, None] * size + columns[None, :]
    sums = tl.zeros((tile, tile), tl.float32)
    for _ in range(0, size, depth):
        sums = tl.dot(tl.load(left), tl.load(right), sums)
        left += depth
        right += depth * size
    tl.store(c + rows[:, None] * size + columns[None, :], sums.to(tl.float16))


@triton.jit
def at_addresses(a, b, c, size: tl.constexpr, tile: tl.constexpr, depth: tl.constexpr):
    """The interpreter takes tensors only from PyTorch, which need not be installed."""
    pointer: tl.constexpr = tl.pointer_type(tl.float16)
    matmul(a.to(pointer), b.to(pointer), c.to(pointer), size, tile, depth)


def main(size, tile, depth):
    import numpy as np

    a, b, c = np.random.default_rng(0).uniform(-1, 1, (3, size, size)).astype(np.float16)
    start = time.perf_counter()
    at_addresses[size // tile, size // tile](a.ctypes.data, b.ctypes.data, c.ctypes.data, size, tile, depth)
    print(time.perf_counter() - start)
    assert np.allclose(c[-1], a[-1].astype(np.float32) @ b, rtol=1e-2, atol=1e-2)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
