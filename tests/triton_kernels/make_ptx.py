"""Rebuilds the PTX in this folder, which is from Triton 3.6. It is for sm_80, so that products use no wgmma."""

import os
from pathlib import Path

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource


@triton.jit
def matmul(a, b, c, depth):
    rows = tl.program_id(0) * 64 + tl.arange(0, 64)[:, None]
    columns = tl.arange(0, 64)[None, :]
    total = tl.zeros((64, 64), tl.float32)
    for start in range(0, depth, 32):
        steps = start + tl.arange(0, 32)
        total = tl.dot(tl.load(a + rows * depth + steps[None, :]), tl.load(b + steps[:, None] * 64 + columns), total)
    tl.store(c + rows * 64 + columns, total)


@triton.jit
def layer_norm(x, y, width):
    columns = tl.arange(0, 512)
    at = tl.program_id(0) * width + columns
    values = tl.load(x + at, mask=columns < width, other=0).to(tl.float32)
    centred = tl.where(columns < width, values - tl.sum(values) / width, 0)
    tl.store(y + at, centred * tl.rsqrt(tl.sum(centred * centred) / width), mask=columns < width)


@triton.jit
def running_sum(x, y, count):
    at = tl.arange(0, 256)
    tl.store(y + at, tl.cumsum(tl.load(x + at, mask=at < count, other=0), 0), mask=at < count)


if __name__ == "__main__":
    os.environ["TRITON_DISABLE_LINE_INFO"] = "1"
    signatures = [(matmul, "*bf16 *bf16 *fp32 i32"), (layer_norm, "*bf16 *fp16 i32"), (running_sum, "*i32 *i32 i32")]
    for function, types in signatures:
        signature = dict(zip(function.arg_names, types.split(), strict=True))
        aligned = {(index,): [["tt.divisibility", 16]] for index in range(len(signature))}
        compiled = triton.compile(ASTSource(function, signature, attrs=aligned), target=GPUTarget("cuda", 80, 32))
        Path(__file__).with_name(f"{function.__name__}.ptx").write_text(compiled.asm["ptx"])
        print(function.__name__, "needs", compiled.metadata.shared, "bytes of shared memory")
