"""Sixteen specs that include CUB: side by side with an empty cache, and what each costs with a full one."""

import functools
import json
import os
import shutil
import time

from measure import SkippedError, need

SPECS = 16
SOURCE = """#include <cub/block/block_reduce.cuh>
extern "C" __global__ void sum(const int* x, int* y) {
  using Reduce = cub::BlockReduce<int, 128>;
  __shared__ Reduce::TempStorage storage;
  const int total = Reduce(storage).Sum(x[threadIdx.x]);
  if (threadIdx.x == 0) *y = total + NUMBER;
}
"""


def write_specs(bench, compiler):
    folder = bench.scratch / compiler
    folder.mkdir()
    for number in range(SPECS):
        (folder / f"{number}.cu").write_text(SOURCE.replace("NUMBER", str(number)))
        spec = {
            "module": {"path": f"{number}.cu", "compiler": compiler},
            "buffers": {
                "x": {"type": "i32", "shape": 128, "init": "i"},
                "y": {"type": "i32", "shape": 1, "expect": f"sum(x[k] for k in range(128)) + {number}"},
            },
            "launches": [{"kernel": "sum", "grid": 1, "block": 128, "args": ["x", "y"]}],
        }
        (folder / f"{number}.json").write_text(json.dumps(spec))
    return folder


def jobs(bench):
    """The target is half of what the cores could give, and at least 1.5 times."""
    cores = min(SPECS, len(os.sched_getaffinity(0)))
    if cores == 1:
        raise SkippedError("needs several cores")
    folder = write_specs(bench, "nvrtc")

    def empty_cache():
        shutil.rmtree(os.environ["CUBIN_CACHE_DIR"], ignore_errors=True)

    def compare(label, *words):
        command = [bench.tool, *words, folder]
        times = bench.medians([command, [*command, "-j1"]], rounds=1, before=empty_cache)
        bench.faster(f"{label}, on {cores} cores, against -j1", *times, at_least=max(1.5, cores / 2))

    bench.run([bench.tool, "check", folder / "0.json"])  # Brings the compiler and the headers into memory.
    compare("check", "check")
    compare("The CPU device", "run", "--device", "cpu")
    bench.need_gpu()
    compare("A GPU", "run", "--device", "cuda")


def cache(bench):
    need("nvcc")
    folders = [write_specs(bench, compiler) for compiler in ("nvrtc", "nvcc")]
    time.sleep(2)  # Until then, the cache does not trust the new files' times.
    for folder in folders:
        time_warm(bench, folder, with_ptx(bench, folder))


def with_ptx(bench, folder):
    """The same specs, with what each source compiles to for the CPU device as its module."""
    copy = folder.with_suffix(".ptx")
    copy.mkdir()
    for path in folder.glob("*.json"):
        ptx = copy / f"{path.stem}.ptx"
        options = ["--compiler", folder.name, "--arch", "sm_90a", "--option=-lineinfo"]
        bench.run([bench.tool, "compile", path.with_suffix(".cu"), "-o", ptx, *options])
        (copy / path.name).write_text(json.dumps({**json.loads(path.read_text()), "module": ptx.name}))
    return copy


def time_warm(bench, from_source, from_ptx):
    command = [bench.tool, "run", "--device", "cpu"]
    bench.run([*command, from_source])

    def together(folder):
        bench.run([*command, folder, "-j1"])

    def apart(folder):
        for spec in folder.glob("*.json"):
            bench.run([*command, spec])

    for label, work in (("in one run", together), ("a process each", apart)):
        times = bench.medians([functools.partial(work, folder) for folder in (from_source, from_ptx)])
        ours, floor = (1000 * seconds / SPECS for seconds in times)
        detail = f"{ours:.1f} against {floor:.1f} ms"
        bench.hold(f"{from_source.name}, {label}: more than from PTX", ours - floor, "ms a spec", detail, at_most=5)
