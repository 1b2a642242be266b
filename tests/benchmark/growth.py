"""Ten times the input should take about ten times the time and memory, and not a hundred."""

import json

from measure import CASES

PTX = str(CASES / "images" / "basic.ptx")
PTX_START = ".version 8.0\n.target sm_90\n.address_size 64\n"
LAUNCH = {"kernel": "nothing", "grid": 1, "block": 1}


def floats(count, init):
    return {"type": "f32", "shape": count, "init": init}


def asserted_buffers(count):
    buffers = {f"x{k}": floats(1, 1) for k in range(count)}
    return {"module": PTX, "buffers": buffers, "launches": [LAUNCH], "assert": [f"{x}[0] == 1" for x in buffers]}


# The command, the smaller size, and the input of a size.
WORKS = {
    "Cases": ("run", 2000, lambda n: {"module": PTX, "sweep": {"n": list(range(n))}, "launches": [LAUNCH]}),
    "Launches": ("run", 3000, lambda n: {"module": PTX, "launches": [LAUNCH] * n}),
    "Buffers": ("check", 400, lambda n: {"buffers": {f"x{k}": floats(1, 1) for k in range(n)}}),
    "Buffers with assertions": ("run", 400, asserted_buffers),
    "Elements": (
        "run",
        2 * 10**6,
        lambda n: {"module": PTX, "buffers": {"x": floats(n, "i * i")}, "launches": [LAUNCH]},
    ),
    "Listed values": ("check", 30_000, lambda n: {"buffers": {"x": floats(n, [1] * n)}}),
    "Variables": ("check", 10_000, lambda n: {"vars": {f"v{k}": k for k in range(n)}, "buffers": {}}),
    "Kernels": ("inspect", 10_000, lambda n: PTX_START + "".join(f".entry k{k}() {{ ret; }}\n" for k in range(n))),
}


def run(bench):
    for label, (verb, size, make) in WORKS.items():
        commands = []
        for count in (size, 10 * size):
            contents = make(count)
            (bench.scratch / str(count)).write_text(contents if isinstance(contents, str) else json.dumps(contents))
            commands.append([bench.tool, verb, count, *["--device", "cpu"] * (verb == "run")])
        small, large = bench.medians(commands, rounds=3)
        bench.as_long(f"{label}: {10 * size:,} against {size:,}", large, small, at_most=20)
        small, large = map(bench.peak_mebibytes, commands)
        bench.hold("  memory", large / small, "x as much", f"{large:.0f} against {small:.0f} MiB", at_most=12)
