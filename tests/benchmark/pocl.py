"""The CPU device beside PoCL, which compiles the same kernels from OpenCL C. Both have one core.

A launch's time is what further launches add to a process. That leaves out what PoCL spends on starting and compiling,
and what we spend on generating and comparing data.
"""

import itertools
import json
import os
import resource
import statistics
from pathlib import Path

import checks
import numpy as np
from measure import ONE_CORE, ROOT, SkippedError

FOLDER = ROOT / "tests" / "benchmark"
WORKLOADS = 7  # The first of checks.workloads().
TYPES = {"f16": np.float16, "f32": np.float32, "i32": np.int32}
FURTHER_LAUNCHES = 8
POCL_FURTHER_LAUNCHES = 32  # Its start takes longer and varies more.


def both_axes(extent):
    return extent if isinstance(extent, list) else [extent, 1]


def write_inputs(bench, buffers):
    """Each side gets a copy, since PoCL's host program overwrites its own with the results."""
    generator = np.random.default_rng(0)
    for name, buffer in buffers.items():
        low, high = buffer["init"]["uniform"] if isinstance(buffer.get("init"), dict) else (0, 0)
        values = generator.uniform(low, high, buffer["shape"]).astype(TYPES[buffer["type"]])
        values.tofile(bench.scratch / f"{name}.ours")
        values.tofile(bench.scratch / f"{name}.pocl")


def our_command(bench, name, spec, launches, *flags):
    (bench.scratch / name).write_text(json.dumps({**spec, "launches": spec["launches"] * launches}))
    return [bench.tool, "run", "--device", "cpu", name, *flags]


def pocl_command(spec, launches):
    [launch] = spec["launches"]
    arguments = [f"{each}.pocl" if isinstance(each, str) else each["i32"] for each in launch["args"]]
    sizes = [*both_axes(launch["grid"]), *both_axes(launch["block"])]
    return ["./pocl_host", FOLDER / "workloads.cl", launch["kernel"], launches, *sizes, *arguments]


def check_agreement(bench, spec):
    """Fails unless both compute the same. The compilers contract differently, which moves Mandelbrot's edge."""
    write_inputs(bench, spec["buffers"])
    bench.run(pocl_command(spec, 1))
    buffers = {}
    for name, buffer in spec["buffers"].items():
        buffers[name] = {"type": buffer["type"], "shape": buffer["shape"], "init": {"file": f"{name}.ours"}}
        buffers[name]["expect"] = {"file": f"{name}.pocl"}
        if buffer["type"] == "f32":
            buffers[name]["tolerance"] = {"rtol": 1e-4, "atol": 1e-4}
        if spec["launches"][0]["kernel"] == "mandelbrot":
            buffers["theirs"] = {"type": "i32", "shape": buffer["shape"], "init": buffers[name]["expect"]}
            buffers[name]["tolerance"] = {"atol": "256 if theirs[i] > 32 else 1"}
    bench.run(our_command(bench, "agree.json", {**spec, "buffers": buffers}, 1))


def processor_seconds(bench, command):
    """On one core this is the time of an idle machine, and other load disturbs a difference of two far less."""

    def so_far():
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    start = so_far()
    bench.run(command)
    return so_far() - start


def run(bench):
    if not Path("/usr/include/CL/cl.h").exists() or not Path("/etc/OpenCL/vendors/pocl.icd").exists():
        raise SkippedError("needs PoCL and OpenCL's headers")
    os.environ |= {"POCL_CACHE_DIR": str(bench.scratch / "pocl"), "POCL_MAX_PTHREAD_COUNT": "1"}
    bench.run(["gcc", "-O2", FOLDER / "pocl_host.c", "-o", "pocl_host", "-lOpenCL"])
    checks.compile_workloads(bench)
    ratios = []
    for label, spec in itertools.islice(checks.specs(), WORKLOADS):
        check_agreement(bench, spec)
        commands = [
            pocl_command(spec, 1),
            pocl_command(spec, 1 + POCL_FURTHER_LAUNCHES),
            our_command(bench, "once.json", spec, 1, "--no-races"),
            our_command(bench, "often.json", spec, 1 + FURTHER_LAUNCHES, "--no-races"),
            our_command(bench, "once.json", spec, 1),
            our_command(bench, "often.json", spec, 1 + FURTHER_LAUNCHES),
        ]
        rounds = [[processor_seconds(bench, [*ONE_CORE, *command]) for command in commands] for _ in range(5)]
        times = [statistics.median(column) for column in zip(*rounds, strict=True)]
        theirs = (times[1] - times[0]) / POCL_FURTHER_LAUNCHES
        ours = (times[3] - times[2]) / FURTHER_LAUNCHES
        ratios.append(ours / theirs)
        bench.as_long(label, ours, theirs, at_most=6)
        bench.as_long("  with the checks, against without", (times[5] - times[4]) / FURTHER_LAUNCHES, ours, at_most=2.5)
    bench.hold("Geometric mean", statistics.geometric_mean(ratios), "x as long", at_most=2.5)
