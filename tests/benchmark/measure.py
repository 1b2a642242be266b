"""Timing, and holding figures against their targets."""

import json
import os
import shutil
import statistics
import subprocess
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CASES = ROOT / "tests" / "cases"
ONE_CORE = ["taskset", "--cpu-list", max(os.sched_getaffinity(0))]  # Goes before a command.


class SkippedError(Exception):
    """This machine lacks something that a benchmark needs."""


def need(program):
    path = shutil.which(program)
    if not path:
        raise SkippedError(f"needs {program}")
    return Path(path)


class Bench:
    """One benchmark's scratch directory, in which all commands run, and its count of missed targets."""

    def __init__(self, build, scratch):
        self.build = build
        self.tool = build / "bin" / "cubin-tool"
        self.scratch = scratch
        self.missed = 0

    def run(self, command, output=os.devnull, **options):
        with open(self.scratch / output, "wb") as stdout:
            subprocess.run(list(map(str, command)), cwd=self.scratch, stdout=stdout, check=True, **options)

    def need_gpu(self):
        gpu = json.loads(subprocess.check_output([self.tool, "devices", "--json"]))["devices"][0]
        if not gpu["available"]:
            raise SkippedError("needs an NVIDIA GPU")
        print(f"  On {gpu['name']}")

    def medians(self, works, rounds=11, before=lambda: None):
        """Seconds for each work, which is a command or a function. `before` runs before each, untimed."""

        def seconds(work):
            before()
            start = time.perf_counter()
            work() if callable(work) else self.run(work)
            return time.perf_counter() - start

        times = [[seconds(work) for work in works] for _ in range(rounds)]
        return [statistics.median(column) for column in zip(*times, strict=True)]

    def peak_mebibytes(self, command):
        """Of the process or its worker, whichever is larger. Measured from a parent that is itself small."""
        probe = self.scratch / "peak_memory"
        if not probe.exists():
            self.run(["gcc", ROOT / "tests" / "helpers" / "peak_memory.c", "-o", probe])
        self.run([probe, "peak", *command])
        return int((self.scratch / "peak").read_text()) / 1024

    def hold(self, label, figure, unit, detail="", *, at_least=None, at_most=None):
        is_met = (at_least is None or figure >= at_least) and (at_most is None or figure <= at_most)
        self.missed += not is_met
        target = f"at least {at_least}" if at_least else f"at most {at_most}" if at_most is not None else "no target"
        print(f"  {label:<52}{figure:8.2f} {unit:<10}{detail:<28}{target}{'' if is_met else ': MISSED'}", flush=True)

    def faster(self, label, ours, theirs, at_least):
        self.hold(
            label, theirs / ours, "x as fast", f"{1000 * ours:.1f} against {1000 * theirs:.1f} ms", at_least=at_least
        )

    def as_long(self, label, ours, theirs, at_most):
        self.hold(
            label, ours / theirs, "x as long", f"{1000 * ours:.1f} against {1000 * theirs:.1f} ms", at_most=at_most
        )
