"""usage: export_kernel.py add_one.cubin [SM]

Compiles a Triton kernel ahead of time, with no GPU, and prints the arguments for sample_triton.
"""

import sys
from pathlib import Path

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource


@triton.jit
def add_one(values: tl.tensor, count: tl.tensor, BLOCK: tl.constexpr) -> None:
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(values + at, tl.load(values + at, mask=at < count) + 1, mask=at < count)


def main(output: str, sm: str = "90") -> None:
    source = ASTSource(add_one, {"values": "*fp32", "count": "i32", "BLOCK": "constexpr"}, {"BLOCK": 1024})
    compiled = triton.compile(source, target=GPUTarget("cuda", int(sm), 32))
    Path(output).write_bytes(compiled.asm["cubin"])
    print(output, compiled.metadata.shared)


if __name__ == "__main__":
    main(*sys.argv[1:])
