"""usage: add_one.py ./libsample_pytorch.so

Calls an embedded kernel on PyTorch's tensors and on its current stream, so that it is ordered with PyTorch's own work
and can be captured in a graph.
"""

import ctypes
import sys

import torch


class Kernels:
    def __init__(self, path: str) -> None:
        self._add_one = ctypes.CDLL(path).add_one
        self._add_one.argtypes = [ctypes.c_void_p, ctypes.c_void_p, ctypes.c_longlong, ctypes.c_int, ctypes.c_void_p]
        self._add_one.restype = ctypes.c_char_p

    def add_one(self, x: torch.Tensor) -> torch.Tensor:
        if not x.is_cuda or x.dtype != torch.float32:
            raise ValueError("add_one takes a float32 tensor on a GPU")
        x = x.contiguous()
        y = torch.empty_like(x)
        stream = torch.cuda.current_stream(x.device).cuda_stream
        if error := self._add_one(x.data_ptr(), y.data_ptr(), x.numel(), x.device.index, stream):
            raise RuntimeError(error.decode())
        return y


def main(path: str) -> None:
    kernels = Kernels(path)
    x = torch.zeros(3, device="cuda")
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        y = kernels.add_one(x)
    x.copy_(torch.tensor([1.0, 2.0, 3.0]))
    graph.replay()
    torch.testing.assert_close(y, kernels.add_one(x))
    print("add_one(1, 2, 3) =", ", ".join(f"{value:g}" for value in y.tolist()))


if __name__ == "__main__":
    main(sys.argv[1])
