"""Whole runs on a GPU beside the least program that launches a kernel, and `bench` beside Triton's do_bench."""

import collections
import csv
import importlib.util
import json
import os
import statistics
import sys
import tempfile

from measure import CASES, ROOT, SkippedError, need

HERE = ROOT / "tests" / "benchmark"
FATBIN = CASES / "images" / "basic.fatbin"


def write_add_one(bench, name, sizes):
    spec = json.loads((CASES / "pass" / "cubin.json").read_text())
    del spec["vars"]
    (bench.scratch / name).write_text(json.dumps({**spec, "module": str(FATBIN), "sweep": {"n": sizes}}))
    return name


def need_modules(*names):
    if missing := [name for name in names if not importlib.util.find_spec(name)]:
        raise SkippedError(f"needs {', '.join(missing)}")


def build_floor(bench):
    """Returns its command."""
    bench.run([need("nvcc"), "-cudart=none", HERE / "floor.c", "-lcuda", "-o", "floor"])
    bench.run(["./floor", FATBIN])
    return ["./floor", FATBIN]


def run(bench):
    bench.need_gpu()
    command = [bench.tool, "run", "--device", "cuda"]
    small = [*command, write_add_one(bench, "small.json", [1000])]
    sweep = [*command, write_add_one(bench, "sweep.json", list(range(500, 1000)))]
    large = [*command, write_add_one(bench, "large.json", [2**28])]
    twice = [*large, "--deterministic"]

    def cold():
        bench.run(large, env={**os.environ, "CUBIN_CACHE_DIR": tempfile.mkdtemp(dir=bench.scratch)})

    floor, *times = bench.medians([build_floor(bench), small, sweep, large, cold, twice], rounds=7)
    bench.as_long("One small case, against the floor", times[0], floor, at_most=1)
    bench.as_long("A sweep of 500 small cases", times[1], floor, at_most=2)
    bench.as_long("One case of 2^28 elements", times[2], floor, at_most=1.25)
    bench.as_long("  with an empty cache", times[3], floor, at_most=1.5)
    bench.as_long("  with --deterministic", times[4], floor, at_most=1.3)
    least = bench.peak_mebibytes(small)
    bench.hold("  more host memory", bench.peak_mebibytes(large) - least, "MiB", at_most=64)
    bench.hold("  more host memory, with --deterministic", bench.peak_mebibytes(twice) - least, "MiB", at_most=64)

    need_modules("cupy", "torch")
    peer = [sys.executable, HERE / "gpu_peers.py"]
    bench.faster("  against CuPy", *bench.medians([large, [*peer, "add_one", FATBIN]], rounds=3), at_least=4)
    bench.run([bench.tool, "compile", ROOT / "samples" / "kernels" / "matmul.cu", "-DTILE=16", "-o", "matmul.cubin"])
    spec = json.loads((ROOT / "samples" / "specs" / "matmul.json").read_text())
    spec |= {"module": "matmul.cubin", "sweep": [{"m": 4096, "n": 4096, "k": 4096, "tile": 16}]}
    (bench.scratch / "matmul.json").write_text(json.dumps(spec))
    times = bench.medians([[*command, "matmul.json"], [*peer, "matmul"]], rounds=3)
    bench.faster("A 4096^3 matmul checked in full, against PyTorch", *times, at_least=1)


def loop(bench):
    """A whole case, planning included. The first of each process is left out: it waits for the driver."""
    bench.need_gpu()
    bench.run([need("nvcc"), "-cudart=none", HERE / "bare_loop.c", "-lcuda", "-o", "bare_loop"])
    source = """extern "C" __global__ void step(float* x, int t) {
      __shared__ float tile[32];
      tile[threadIdx.x] = x[threadIdx.x];
      __syncthreads();
      x[threadIdx.x] = tile[31 - threadIdx.x] + t % 2;
    }"""
    (bench.scratch / "step.cu").write_text(source)
    bench.run([bench.tool, "compile", "step.cu", "-o", "step.cubin"])
    step = {"kernel": "step", "grid": 1, "block": 32, "args": ["x", {"i32": "t"}]}
    spec = {
        "module": "step.cubin",
        "sweep": {"case": list(range(10))},
        "buffers": {"x": {"type": "f32", "shape": 32, "init": 0, "expect": 5000}},
        "launches": [{"for": "t in range(10000)", "launches": [step]}],
    }
    (bench.scratch / "loop.json").write_text(json.dumps(spec))
    ours, bare = [], []
    for _ in range(3):
        bench.run([bench.tool, "run", "--device", "cuda", "loop.json", "--json", "report.json"])
        ours += [case["seconds"] for case in json.loads((bench.scratch / "report.json").read_text())["cases"][1:]]
        bench.run(["./bare_loop", "step.cubin"], output="seconds")
        bare += map(float, (bench.scratch / "seconds").read_text().split()[1:])
    bench.as_long("A case of 10,000 launches, against cuLaunchKernel", *map(statistics.median, (ours, bare)), at_most=2)


def data(bench):
    """The kernels that make and check add_one's 2^28 elements, as Nsight Compute times them."""
    bench.need_gpu()
    need_modules("cupy")
    import cupy
    from cupyx.profiler import benchmark

    size = 2**30
    source, destination = cupy.zeros(size, "u1"), cupy.empty(size, "u1")
    copy_rate = 2 * size / statistics.median(benchmark(cupy.copyto, (destination, source), n_repeat=20).gpu_times[0])
    profiler = [need("ncu"), "--clock-control=none", "--target-processes=all", "--metrics=gpu__time_duration.sum"]
    options = ["--csv", "--print-units=base", "--log-file=times.csv"]
    bench.run([*profiler, *options, bench.tool, "run", write_add_one(bench, "spec.json", [size // 4])])
    rows = csv.DictReader(line for line in (bench.scratch / "times.csv").read_text().splitlines() if line[:1] == '"')
    nanoseconds = collections.defaultdict(list)
    for row in rows:
        nanoseconds[row["Kernel Name"]].append(float(row["Metric Value"].replace(",", "")))
    # A gigabyte is filled or tried in one launch, and then made again and compared in windows.
    for times, label, moved in (
        (nanoseconds["fill0"][:1], "Filling with uniform f32, against a copy", size),
        (nanoseconds["fill1"], "Filling with poison", size),
        (nanoseconds["expect1"][1:], "Computing x[i] + 1", 2 * size),
        (nanoseconds["scan"], "Comparing with that", 2 * size),
        (nanoseconds["find_difference"], "Checking that an input is unchanged", 2 * size),
    ):
        rate = moved / sum(times) * 1e9
        bench.hold(
            label, 100 * rate / copy_rate, "%", f"{rate / 1e9:.0f} against {copy_rate / 1e9:.0f} GB/s", at_least=70
        )


def timing(bench):
    bench.need_gpu()
    need_modules("cupy", "torch", "triton")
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
