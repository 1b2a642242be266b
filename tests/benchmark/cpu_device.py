"""A tiled matmul on the CPU device, beside a plain triple loop."""

import functools
import json
import os

from measure import CASES, ROOT, need

BLOCKS = CASES / "kernels" / "blocks.cu"
SIZE = 384


def matmul_spec(module, checked):
    matrix = {"type": "f32", "shape": [SIZE, SIZE]}
    product = {"expect": f"sum(a[i0, k] * b[k, i1] for k in range({SIZE}))", "tolerance": {"rtol": 1e-5, "atol": 1e-4}}
    factor = {**matrix, "init": {"uniform": [-1, 1]}}
    launch = {
        "kernel": "matmul_tiled",
        "grid": [SIZE // 16] * 2,
        "block": [16, 16],
        "args": [*"abc", *[{"i32": SIZE}] * 3],
    }
    return {
        "module": str(module),
        "buffers": {"a": factor, "b": factor, "c": {**matrix, **(product if checked else {})}},
        "launches": [launch],
    }


def run(bench):
    def command_for(name, spec):
        (bench.scratch / name).write_text(json.dumps(spec))
        return [bench.tool, "run", "--device", "cpu", name]

    def on_one_core(command):
        return functools.partial(bench.run, ["taskset", "--cpu-list", max(cores), *command])

    cores = os.sched_getaffinity(0)
    bench.run(["gcc", "-O2", ROOT / "tests" / "benchmark" / "triple_loop.c", "-o", "triple_loop"])
    bench.run([need("nvcc"), "-ptx", "-arch=compute_90", BLOCKS, "-o", "blocks.ptx"])
    from_ptx = command_for("ptx.json", matmul_spec("blocks.ptx", checked=False))
    works = {
        f"A {SIZE}^3 matmul from PTX, against a triple loop": on_one_core(from_ptx),
        "  from source": on_one_core(command_for("source.json", matmul_spec(BLOCKS, checked=False))),
        "  from source, checked against a sum": on_one_core(command_for("sum.json", matmul_spec(BLOCKS, checked=True))),
        f"  from PTX, on {len(cores)} cores": from_ptx,
    }
    loop, *times = bench.medians([on_one_core(["./triple_loop", SIZE]), *works.values()])
    for label, seconds in zip(works, times, strict=True):
        bench.as_long(label, seconds, loop, at_most=10)

    for blocks in (100, 100_000):
        launch = {"kernel": "reverse", "grid": blocks, "block": 256, "shared": 16384, "args": [None, None, {"i32": 0}]}
        peak = bench.peak_mebibytes(command_for("grid.json", {"module": "blocks.ptx", "launches": [launch]}))
        bench.hold(f"Peak memory for {blocks:,} blocks of 16 KiB", peak, "MiB")
