"""The host's cost of one launch from Python: the package, with its checks, beside cuda.core and CuPy."""

import importlib.util
import statistics
import sys
import time

from launching import BATCH, FATBIN
from measure import SkippedError


def median_nanoseconds(launches, synchronize):
    """The contestants take turns, batch by batch."""

    def batch(launch):
        synchronize()
        start = time.perf_counter_ns()
        for _ in range(BATCH):
            launch()
        return (time.perf_counter_ns() - start) / BATCH

    rounds = [[batch(launch) for launch in launches] for _ in range(201)]
    return [statistics.median(column) for column in zip(*rounds, strict=True)]


def run(bench):
    bench.need_gpu()
    if not all(importlib.util.find_spec(name) for name in ("cuda", "cuda.core", "cupy", "torch")):
        raise SkippedError("needs cuda.core, CuPy and PyTorch")
    sys.path.insert(0, str(bench.build / "lib" / "python"))
    import cubin_tool
    import cupy
    import numpy
    import torch
    from cuda import core

    core.Device(0).set_current()
    ours = cubin_tool.load(FATBIN).kernel("add_one", "const float* x, float* y, long long count")
    cores = core.ObjectCode.from_fatbin(FATBIN.read_bytes()).get_kernel("add_one")
    cupys = cupy.RawModule(path=str(FATBIN)).get_function("add_one")
    x, y = torch.zeros(32, device="cuda"), torch.zeros(32, device="cuda")
    a, b = cupy.zeros(32, "f4"), cupy.zeros(32, "f4")
    stream = core.Device(0).create_stream()
    torch_stream, cupy_stream = torch.cuda.ExternalStream(int(stream.handle)), cupy.cuda.Stream.from_external(stream)
    config, count = core.LaunchConfig(grid=1, block=32), numpy.int64(0)
    first, second = x.data_ptr(), y.data_ptr()

    launches = {
        "core, tensors": lambda: core.launch(stream, config, cores, x.data_ptr(), y.data_ptr(), count),
        "core, arrays": lambda: core.launch(stream, config, cores, a.data.ptr, b.data.ptr, count),
        "core, addresses": lambda: core.launch(stream, config, cores, first, second, count),
        "cupy": lambda: cupys((1,), (32,), (a, b, count)),
        "tensors": lambda: ours.launch(1, 32, x, y, 0),
        "tensors, given": lambda: ours.launch(1, 32, x, y, 0, stream=torch_stream),
        "arrays": lambda: ours.launch(1, 32, a, b, 0),
    }
    with torch.cuda.stream(torch_stream), cupy_stream:
        times = dict(zip(launches, median_nanoseconds(launches.values(), stream.sync), strict=True))

    def show(label, own, peer, **target):
        bench.hold(
            label, times[own] / times[peer], "x as long", f"{times[own]:.0f} against {times[peer]:.0f} ns", **target
        )

    show("PyTorch tensors, against cuda.core", "tensors", "core, tensors", at_most=1)
    show("  on a given stream", "tensors, given", "core, tensors", at_most=1)
    show("  against cuda.core with addresses taken beforehand", "tensors", "core, addresses", at_most=1)
    show("CuPy arrays, against cuda.core", "arrays", "core, arrays", at_most=1)
    show("  against CuPy", "arrays", "cupy", at_most=1)
