"""What `capture` costs a program: beside the program alone, and beside writing as much data."""

import os
import shutil
import statistics
import subprocess

from measure import ROOT, need


def run(bench):
    bench.need_gpu()
    bench.run([need("nvcc"), "-arch=native", ROOT / "tests" / "benchmark" / "captured.cu", "-o", "captured"])
    capture = [bench.tool, "capture", "-o", "out", "--keep-allocator", "--kernel", "add_one", "--"]

    def seconds_of_a_launch(before):
        bench.run([*before, "./captured", "launches"], output="seconds", stderr=subprocess.DEVNULL)
        return float((bench.scratch / "seconds").read_text())

    times = [[seconds_of_a_launch(before) for before in (capture, [])] for _ in range(7)]
    ours, alone = map(statistics.median, zip(*times, strict=True))
    detail = f"{1e6 * ours:.2f} against {1e6 * alone:.2f} us"
    bench.hold("A launch that is not chosen", ours / alone, "x as long", detail, at_most=1.05)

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
