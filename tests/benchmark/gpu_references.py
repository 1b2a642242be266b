"""Large references on a GPU beside the floor, and the choice between the host and the GPU."""

import json
import os
import statistics

from measure import ROOT, need
from on_gpu import build_floor

SCORE = "exp(sum(q[i0, i1, c] * k[i0, j, c] for c in range(128)) * rsqrt(128))"


def normal(element, shape):
    return {"type": element, "shape": shape, "init": {"normal": [0, 1]}}


def matmul(transposes_a=False, transposes_b=False, tolerance=None):
    term = f"a[{'k, i0' if transposes_a else 'i0, k'}] * b[{'i1, k' if transposes_b else 'k, i1'}]"
    result = {"expect": f"sum({term} for k in range(n))", "tolerance": tolerance or {"rtol": 1e-3, "atol": 0.02}}
    kernel = f"matmul<{json.dumps(transposes_a)}, {json.dumps(transposes_b)}>"
    return {
        "vars": {"n": 8192},
        "buffers": {
            "a": normal("bf16", ["n", "n"]),
            "b": normal("bf16", ["n", "n"]),
            "c": {"type": "f32", "shape": ["n", "n"], **result},
        },
        "launches": [{"kernel": kernel, "grid": ["n // 128"] * 2, "block": 256, "args": [*"abc", {"i32": "n"}]}],
    }


def attention(expect, lets):
    shape = [16, "n", 128]
    out = {"type": "f32", "shape": shape, "expect": expect, "tolerance": {"rtol": 1e-4, "atol": 1e-5}}
    arguments = [*"qkv", "out", {"i32": "n"}]
    return {
        "vars": {"n": 4096},
        "let": lets,
        "buffers": {**{name: normal("bf16", shape) for name in "qkv"}, "out": out},
        "launches": [{"kernel": "attention", "grid": ["n // 64", 16], "block": 256, "args": arguments}],
    }


def references():
    """Each is a label, a spec and its target."""
    yield "An 8192^3 bf16 matmul", matmul(), 1.6
    yield "  with a transposed", matmul(transposes_a=True), 1.6
    yield "  with b transposed", matmul(transposes_b=True), 1.6
    yield "  with a tolerance by `accumulate`", matmul(tolerance={"accumulate": "f32"}), None
    lets = {
        "score": {
            "shape": [16, "n", "n"],
            "value": "sum(q[i0, i1, c] * k[i0, i2, c] for c in range(128)) * rsqrt(128)",
        },
        "top": {"shape": [16, "n"], "value": "max(score[i0, i1, j] for j in range(n))"},
        "weight": {"shape": [16, "n", "n"], "value": "exp(score[i] - top[i0, i1])"},
        "total": {"shape": [16, "n"], "value": "sum(weight[i0, i1, j] for j in range(n))"},
    }
    in_steps = "sum(weight[i0, i1, j] * v[i0, j, i2] for j in range(n)) / total[i0, i1]"
    yield "Attention, 16 heads of 4,096 x 128", attention(in_steps, lets), 1.3
    inline = f"sum({SCORE} * v[i0, j, i2] for j in range(n)) / sum({SCORE} for j in range(n))"
    yield "  as one expression", attention(inline, {}), 1.3


def prepare(bench):
    bench.need_gpu()
    source = ROOT / "tests" / "benchmark" / "large_kernels.cu"
    bench.run([need("nvcc"), "-cubin", "-arch=native", "-std=c++17", source, "-o", "kernels.cubin"])


def command_for(bench, spec):
    (bench.scratch / "spec.json").write_text(json.dumps({"module": "kernels.cubin", **spec}))
    return [bench.tool, "run", "--device", "cuda", "spec.json"]


def run(bench):
    prepare(bench)
    floor = build_floor(bench)
    for label, spec, target in references():
        command = command_for(bench, spec)
        bench.run(command)
        bench.as_long(label, *bench.medians([command, floor], rounds=5), at_most=target)


def choice(bench):
    """Each case's own time in a sweep, where the tool chooses, against the quicker of the host and the GPU."""
    prepare(bench)
    workloads = [
        ("Elementwise", "2 * a[i] + b[i]", [256, 1024, 2048, 4096]),
        ("tanh", "tanh(a[i])", [256, 1024, 2048, 4096]),
        ("Softmax", "exp(a[i]) / sum(exp(a[i0, k]) for k in range(n))", [256, 1024, 2048, 4096]),
        ("Matmul", "sum(a[i0, k] * b[k, i1] for k in range(n))", [256, 512, 1024, 2048]),
        ("Distances", "sum(abs(a[i0, k] - b[k, i1]) for k in range(n))", [128, 256, 512, 1024]),
    ]
    given = normal("f32", ["n", "n"])
    for label, expression, sizes in workloads:
        spec = {
            "sweep": {"round": [0, 1, 2, 3], "n": sizes},
            "buffers": {"a": given, "b": given, "c": {**given, "init": expression}},
            "launches": [{"kernel": "idle", "grid": 1, "block": 1, "args": []}],
            "allow": ["vacuous"],
        }
        times = {}
        for place in ("host", "device", "auto"):
            bench.run(
                [*command_for(bench, spec), "--json", "report.json"], env={**os.environ, "CUBIN_TOOL_DATA": place}
            )
            seconds = [case["seconds"] for case in json.loads((bench.scratch / "report.json").read_text())["cases"]]
            times[place] = [
                1000 * statistics.median(seconds[len(sizes) + at :: len(sizes)]) for at in range(len(sizes))
            ]
        for size, host, gpu, chosen in zip(sizes, *times.values(), strict=True):
            detail = f"host {host:.1f}, GPU {gpu:.1f} ms"
            bench.hold(f"{label}, n = {size}", chosen - min(host, gpu), "ms lost", detail, at_most=100)
