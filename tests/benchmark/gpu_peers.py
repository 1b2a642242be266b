"""usage: gpu_peers.py add_one MODULE | gpu_peers.py matmul

The scripts that a kernel author would write in place of a spec. They keep all data on the GPU.
"""

import sys


def add_one(module):
    import cupy

    size = 2**28
    x = cupy.random.uniform(-1, 1, size, dtype="f4")
    y = cupy.full(size, cupy.nan, "f4")
    cupy.RawModule(path=module).get_function("add_one")((size // 256,), (256,), (x, y, cupy.int64(size)))
    assert cupy.allclose(y, x + 1, rtol=1.3e-6, atol=1e-5)


def matmul():
    """The product under test is the library's, which is quicker than the sample kernel."""
    import torch

    a, b = 2 * torch.rand(2, 4096, 4096, device="cuda") - 1
    assert torch.allclose((a @ b).double(), a.double() @ b.double(), rtol=1e-5, atol=4096e-7)


if __name__ == "__main__":
    {"add_one": add_one, "matmul": matmul}[sys.argv[1]](*sys.argv[2:])
