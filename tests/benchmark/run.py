"""usage: run.py BUILD_DIR

Times whole processes, each beside its peer, taking turns so that both meet the same load.
Exits 1 if a target is missed.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
BLOCKS = HERE.parent / "cases" / "kernels" / "blocks.cu"
SIZE = 384
ROUNDS = 11
TARGET = 10
ALL_CORES = os.sched_getaffinity(0)
ONE_CORE = {max(ALL_CORES)}


def seconds(command, cores):
    os.sched_setaffinity(0, cores)
    start = time.perf_counter()
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - start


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


def peak_mebibytes(command):
    """Of the process or its worker, whichever is larger. The figure is never below this script's own size."""
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    assert process.returncode == 0
    return usage.ru_maxrss / 1024


def main(build, scratch):
    def run_command(name, spec):
        (scratch / name).write_text(json.dumps(spec))
        return [build / "bin" / "cubin-tool", "run", "--device", "cpu", scratch / name]

    ptx = scratch / "blocks.ptx"
    subprocess.run(["gcc", "-O2", HERE / "triple_loop.c", "-o", scratch / "triple_loop"], check=True)
    subprocess.run(["nvcc", "-ptx", "-arch=compute_90", BLOCKS, "-o", ptx], check=True)
    from_ptx = run_command("ptx.json", matmul_spec(ptx, checked=False))
    work = {
        "A triple loop at gcc -O2": ([scratch / "triple_loop", str(SIZE)], ONE_CORE),
        "From PTX": (from_ptx, ONE_CORE),
        "From source": (run_command("source.json", matmul_spec(BLOCKS, checked=False)), ONE_CORE),
        "From source, checked against a sum": (
            run_command("checked.json", matmul_spec(BLOCKS, checked=True)),
            ONE_CORE,
        ),
        f"From PTX, on {len(ALL_CORES)} cores": (from_ptx, ALL_CORES),
    }
    rounds = [[seconds(command, cores) for command, cores in work.values()] for _ in range(ROUNDS)]
    medians = [statistics.median(times) for times in zip(*rounds, strict=True)]

    print(f"The {SIZE}^3 matmul_tiled on the CPU device: one core, medians of {ROUNDS}, target {TARGET} times the loop")
    for name, median in zip(work, medians, strict=True):
        print(f"  {name:<40}{1000 * median:6.0f} ms{median / medians[0]:6.1f} x")

    print("Peak memory, with 16 KiB of shared memory in each block")
    for blocks in (100, 100_000):
        launch = {"kernel": "reverse", "grid": blocks, "block": 256, "shared": 16384, "args": [None, None, {"i32": 0}]}
        peak = peak_mebibytes(run_command("grid.json", {"module": str(ptx), "launches": [launch]}))
        print(f"  {f'{blocks} blocks':<40}{peak:6.0f} MiB")
    return 0 if max(medians) <= TARGET * medians[0] else 1


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        sys.exit(main(Path(sys.argv[1]).resolve(), Path(directory)))
