"""The host's cost of one launch: the launcher beside the bare driver call, cuda.core and CuPy."""

import importlib.util
import statistics
import subprocess
import time

from measure import CASES

FATBIN = CASES / "images" / "basic.fatbin"
BATCH = 200


def with_cuda_core():
    import numpy
    from cuda.core import Device, LaunchConfig, ObjectCode, launch

    Device(0).set_current()
    stream = Device(0).create_stream()
    kernel = ObjectCode.from_fatbin(FATBIN.read_bytes()).get_kernel("add_one")
    config, count = LaunchConfig(grid=1, block=32), numpy.int64(0)
    return lambda: launch(stream, config, kernel, 0, 0, count), stream.sync


def with_cupy():
    import cupy

    stream = cupy.cuda.Stream(non_blocking=True)
    kernel = cupy.RawModule(path=str(FATBIN)).get_function("add_one")
    arguments = (cupy.uint64(0), cupy.uint64(0), cupy.int64(0))
    return lambda: kernel((1,), (32,), arguments, stream=stream), stream.synchronize


def nanoseconds(launch, synchronize):
    def batch():
        synchronize()
        start = time.perf_counter_ns()
        for _ in range(BATCH):
            launch()
        return (time.perf_counter_ns() - start) / BATCH

    return statistics.median(batch() for _ in range(201))


def run(bench):
    bench.need_gpu()
    lines = subprocess.check_output(
        [bench.build / "tests" / "bin" / "launch-benchmark", FATBIN], text=True
    ).splitlines()
    times = {name: float(figure) for name, figure, _ in map(str.split, lines)}
    allocations = sum(int(line.split()[2]) for line in lines)

    def show(label, figure, **target):
        bench.hold(label, figure / times["bare"], "x as long", f"{figure:.0f} against {times['bare']:.0f} ns", **target)

    show("A checked, typed launch, against cuLaunchKernel", times["typed"], at_most=1.02)
    show("  with dynamic shared memory", times["typed_shared"])
    if "typed_runtime" in times:
        show("  on the runtime API", times["typed_runtime"])
    bench.hold("  allocations", allocations, "", at_most=0)
    show("cuLaunchKernel with a CUfunction, not a CUkernel", times["bare_function"])
    for label, module, prepare in (("cuda.core", "cuda", with_cuda_core), ("CuPy", "cupy", with_cupy)):
        if importlib.util.find_spec(module):
            show(label, nanoseconds(*prepare()))
        else:
            print(f"  skipped: needs {label}")
