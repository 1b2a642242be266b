"""What `capture` costs a program: beside the program alone, and beside writing as much data."""

import importlib.util
import os
import shutil
import statistics
import subprocess
import sys

from measure import ONE_CORE, ROOT, need

ADD_IN_PYTORCH = """
import statistics, timeit, torch
x = torch.ones(256, device="cuda")
print(statistics.median(timeit.repeat(lambda: x + x, torch.cuda.synchronize, number=200, repeat=200)) / 200)
"""


def run(bench):
    bench.need_gpu()
    bench.run([need("nvcc"), "-arch=native", ROOT / "tests" / "benchmark" / "captured.cu", "-o", "captured"])
    capture_all = [bench.tool, "capture", "-o", "out", "--keep-allocator", "--"]
    capture = [*capture_all[:-1], "--kernel", "add_one", "--"]

    def seconds_of_a_launch(command):
        bench.run([*ONE_CORE, *command], output="seconds", stderr=subprocess.DEVNULL)
        return float((bench.scratch / "seconds").read_text())

    def compare(label, times):
        ours, alone = map(statistics.median, zip(*times, strict=True))
        bench.hold(label, ours / alone, "x as long", f"{1e6 * ours:.2f} against {1e6 * alone:.2f} us", at_most=1.05)

    times = [[seconds_of_a_launch([*before, "./captured", "launches"]) for before in (capture, [])] for _ in range(7)]
    compare("A launch that is not chosen", times)
    if importlib.util.find_spec("torch"):
        adding = [sys.executable, "-c", ADD_IN_PYTORCH]
        times = [[seconds_of_a_launch([*before, *adding]) for before in (capture_all, [])] for _ in range(3)]
        compare("  from PyTorch", times)

    chunk = os.urandom(2**24)

    def write():
        with open(bench.scratch / "written", "wb") as file:
            for _ in range(2**31 // len(chunk)):
                file.write(chunk)
            os.fsync(file.fileno())

    def capture_to_disk():
        bench.run([*capture, "./captured", "large"], stderr=subprocess.DEVNULL)
        for path in (bench.scratch / "out" / "data").iterdir():
            with open(path, "rb") as file:
                os.fsync(file.fileno())

    def clean():
        shutil.rmtree(bench.scratch / "out", ignore_errors=True)
        (bench.scratch / "written").unlink(missing_ok=True)
        os.sync()

    ours, alone, written = bench.medians([capture_to_disk, ["./captured", "large"], write], rounds=3, before=clean)
    bench.as_long("Capturing and replaying 2 GiB, against writing it", ours - alone, written, at_most=2)
