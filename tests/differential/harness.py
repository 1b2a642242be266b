"""Turns forms into kernels, runs them, and keeps the GPU's answers.

To record the answers again, on a machine with an sm_90 GPU and from the tests directory:

    python3 -m differential.harness ../build [FAMILY...]
"""

import array
import functools
import json
import lzma
import subprocess
import sys
import tempfile
from pathlib import Path

from differential import clusters, forms, tma, wgmma
from differential.operands import THREADS, Kind, column

FAMILIES = forms.FAMILIES | clusters.FAMILIES | tma.FAMILIES | wgmma.FAMILIES
ANSWERS = Path(__file__).parent / "answers"
MAX_OPERANDS = 10
MAX_RESULTS = 4
COLUMN_BYTES = 8 * THREADS

HEADER = f""".version 8.4
.target sm_90a
.address_size 64
.global .align 16 .b8 scratch[{16 * THREADS}];
.shared .align 128 .b8 staging[{16 * THREADS}];
"""
PROLOGUE = """.reg .b64 %in, %out, %global, %generic;
.reg .b32 %thread, %shared, %tile, %word;
mov.u32 %thread, %tid.x;
ld.param.u64 %in, [input]; mad.wide.u32 %in, %thread, 8, %in;
ld.param.u64 %out, [output]; mad.wide.u32 %out, %thread, 8, %out;
mov.u64 %global, scratch; mad.wide.u32 %global, %thread, 16, %global;
mov.u32 %tile, staging; mad.lo.u32 %shared, %thread, 16, %tile;
and.b32 %word, %thread, -32; mad.lo.u32 %tile, %word, 16, %tile;
cvt.u64.u32 %generic, %shared; cvta.shared.u64 %generic, %generic;"""


def kernel(number, form):
    cluster = f".explicitcluster .reqnctapercluster {', '.join(map(str, form.cluster))} " if form.cluster else ""
    lines = [f".entry form{number:04}(.param .u64 input, .param .u64 output) {cluster}{{", PROLOGUE]
    for index, name in enumerate(form.operands):
        place = f"[%in+{index * COLUMN_BYTES}]"
        if name == "pred":
            lines.append(f".reg .pred %a{index}; ld.u32 %word, {place}; setp.ne.u32 %a{index}, %word, 0;")
        else:
            lines.append(f".reg .b{Kind(name).width} %a{index}; ld.b{Kind(name).width} %a{index}, {place};")
    types = ["pred" if name == "pred" else f"b{Kind(name).width}" for name in form.results]
    lines += [f".reg .{t} %d{index}; mov.{t} %d{index}, 0;" for index, t in enumerate(types)]
    lines.append(form.code)
    for index, t in enumerate(types):
        place = f"[%out+{index * COLUMN_BYTES}]"
        lines.append(f"@%d{index} st.u32 {place}, 1;" if t == "pred" else f"st.{t} {place}, %d{index};")
    return "\n".join([*lines, "}\n"])


def module_of(family):
    return HEADER + "".join(kernel(number, form) for number, form in enumerate(FAMILIES[family]))


@functools.cache
def operand_column(name, position):
    return array.array("Q", column(Kind(name), position))


def operands_of(form):
    return [operand_column(name, position) for position, name in enumerate(form.operands)]


def run(build_dir, device, family):
    """For each form's code, its results: all threads' first, then all threads' second, and so on."""
    chosen = FAMILIES[family]
    sizes = (MAX_OPERANDS * COLUMN_BYTES, MAX_RESULTS * COLUMN_BYTES)
    inputs = b"".join(b"".join(map(bytes, operands_of(form))).ljust(sizes[0], b"\0") for form in chosen)
    with tempfile.NamedTemporaryFile("w", suffix=".ptx") as module:
        module.write(module_of(family))
        module.flush()
        command = [build_dir / "tests" / "bin" / "run-kernels", device, module.name, *map(str, (THREADS, *sizes))]
        done = subprocess.run(command, input=inputs, capture_output=True, check=False)
    assert done.returncode == 0, done.stderr.decode()
    outputs = (done.stdout[start : start + sizes[1]] for start in range(0, len(done.stdout), sizes[1]))
    return {
        form.code: array.array("Q", output[: len(form.results) * COLUMN_BYTES])
        for form, output in zip(chosen, outputs, strict=True)
    }


def recorded(family):
    """An answer file is a line of JSON, with each form's code and number of results, and then the results."""
    index, _, data = lzma.decompress((ANSWERS / f"{family}.xz").read_bytes()).partition(b"\n")
    values = iter(array.array("Q", data))
    return {code: array.array("Q", (next(values) for _ in range(count))) for code, count in json.loads(index).items()}


def record(build_dir, families):
    ANSWERS.mkdir(exist_ok=True)
    for family in families:
        answers = run(build_dir, "cuda", family)
        index = json.dumps({code: len(results) for code, results in answers.items()}).encode()
        contents = b"".join([index, b"\n", *map(bytes, answers.values())])
        (ANSWERS / f"{family}.xz").write_bytes(lzma.compress(contents, preset=9 | lzma.PRESET_EXTREME))


if __name__ == "__main__":
    record(Path(sys.argv[1]), sys.argv[2:] or FAMILIES)
