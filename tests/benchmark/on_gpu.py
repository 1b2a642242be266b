"""Whole runs on a GPU beside the least program that launches a kernel, and `bench` beside Triton's do_bench."""

import importlib.util
import json

from measure import CASES, ROOT, SkippedError, need

FATBIN = CASES / "images" / "basic.fatbin"


def write_add_one(bench, name, sizes):
    spec = json.loads((CASES / "pass" / "cubin.json").read_text())
    del spec["vars"]
    (bench.scratch / name).write_text(json.dumps({**spec, "module": str(FATBIN), "sweep": {"n": sizes}}))
    return name


def run(bench):
    bench.need_gpu()
    bench.run([need("nvcc"), "-cudart=none", ROOT / "tests" / "benchmark" / "floor.c", "-lcuda", "-o", "floor"])
    command = [bench.tool, "run", "--device", "cuda"]
    works = [
        [*command, write_add_one(bench, "one.json", [1000])],
        [*command, write_add_one(bench, "many.json", list(range(500, 1000)))],
    ]
    floor, one, many = bench.medians([["./floor", FATBIN], *works])
    bench.as_long("One small case, against the floor", one, floor, at_most=1)
    bench.as_long("A sweep of 500 small cases", many, floor, at_most=2)
    [large] = bench.medians([[*command, write_add_one(bench, "large.json", [2**28])]], rounds=1)
    bench.as_long("One case of 2^28 elements", large, floor, at_most=1.25)


def timing(bench):
    bench.need_gpu()
    if not all(map(importlib.util.find_spec, ("cupy", "torch", "triton"))):
        raise SkippedError("needs CuPy, PyTorch and Triton")
    import cupy
    from triton.testing import do_bench

    kernel = cupy.RawModule(path=str(FATBIN)).get_function("add_one")
    for size in (2**24, 2**26):
        bench.run([bench.tool, "bench", write_add_one(bench, "spec.json", [size]), "--json", "report.json"])
        ours = json.loads((bench.scratch / "report.json").read_text())["cases"][0]["timings"][0]["cold_us"]
        arguments = (cupy.random.rand(size, dtype="f4"), cupy.empty(size, "f4"), cupy.int64(size))
        theirs = 1000 * do_bench(
            lambda size=size, arguments=arguments: kernel((size // 256,), (256,), arguments), return_mode="median"
        )
        detail = f"{ours:.1f} against {theirs:.1f} us"
        bench.hold(
            f"add_one on {size:,} elements, against do_bench",
            100 * abs(ours / theirs - 1),
            "% apart",
            detail,
            at_most=3,
        )
