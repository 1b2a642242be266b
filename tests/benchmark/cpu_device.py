"""Matmuls on the CPU device: a tiled one beside a plain triple loop, and Triton's beside Triton's interpreter."""

import functools
import json
import os
import subprocess

from measure import CASES, ONE_CORE, ROOT, SkippedError, need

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
        return functools.partial(bench.run, [*ONE_CORE, *command])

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


def triton(bench):
    size = 512
    source = ROOT / "tests" / "benchmark" / "triton_matmul.py"
    python = os.environ.get("CUBIN_PYTHON", bench.build / "peers" / "triton" / "bin" / "python")
    if subprocess.run([need(python), "-c", "import numpy, triton"], capture_output=True, check=False).returncode:
        raise SkippedError("needs Triton and NumPy in CUBIN_PYTHON")
    environment = {**os.environ, "CUBIN_PYTHON": str(python)}
    matrix = {"type": "f16", "shape": [size, size]}
    factor = {**matrix, "init": {"uniform": [-1, 1]}}
    for tile, depth, instruction in ((128, 64, "wgmma"), (64, 32, "wgmma"), (32, 32, "mma")):
        constants = {"size": size, "tile": tile, "depth": depth}
        launch = {"kernel": "matmul", "grid": [size // tile] * 2, "args": [*"abc"], "constants": constants}
        spec = {"module": str(source), "buffers": {"a": factor, "b": factor, "c": matrix}, "launches": [launch]}
        (bench.scratch / "spec.json").write_text(json.dumps(spec))
        checked = [*ONE_CORE, bench.tool, "run", "--device", "cpu", "spec.json"]
        interpreter = [*ONE_CORE, python, source, size, tile, depth]
        in_python = functools.partial(bench.run, env=environment)
        ours, with_checks, theirs = bench.medians(
            [
                functools.partial(in_python, [*checked, "--no-races"]),
                functools.partial(in_python, checked),
                functools.partial(in_python, interpreter, "seconds", env={**environment, "TRITON_INTERPRET": "1"}),
            ],
            rounds=5,
        )
        bench.as_long(f"A {size}^3 matmul in tiles of {tile}, by {instruction}", ours, theirs, at_most=0.2)
        launch_alone = float((bench.scratch / "seconds").read_text())
        bench.as_long("  against the interpreter's launch alone", ours, launch_alone, at_most=None)
        bench.as_long("  with the checks, against without", with_checks, ours, at_most=3)
