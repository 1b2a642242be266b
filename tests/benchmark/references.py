"""What the host takes to evaluate a reference, on one core, beside NumPy in float64."""

import json
import statistics

from measure import ONE_CORE, ROOT, SkippedError

MATMUL = "sum(a[i0, k] * b[k, i1] for k in range(n))"
ROW_MAX = "max(a[i0, j] for j in range(n))"
GELU = "0.5 * {0} * (1 + tanh(0.7978845608 * ({0} + 0.044715 * {0} * {0} * {0})))"
SQUARE = (1024, 1024)
LARGE = (2048, 2048)

# A label, the type, the shape, the expression, the same for NumPy, and the target.
REFERENCES = [
    ("A 1024^3 matmul, f32", "f32", SQUARE, MATMUL, "a @ b", 5),
    ("  f16", "f16", SQUARE, MATMUL, "a @ b", 5),
    ("  transposed", "f32", SQUARE, "sum(a[i0, k] * b[i1, k] for k in range(n))", "a @ b.T", 5),
    ("  inside max(0, ...)", "f32", SQUARE, f"max(0, {MATMUL})", "maximum(0, a @ b)", 5),
    ("  f16, inside max(0, ...)", "f16", SQUARE, f"max(0, {MATMUL})", "maximum(0, a @ b)", 5),
    ("  with flat indexes", "f32", SQUARE, "sum(a[i // n * n + k] * b[k * n + i % n] for k in range(n))", "a @ b", 5),
    *(
        (
            f"Softmax with its row sum inline, rows of {shape[1]}",
            "f32",
            shape,
            "exp(a[i]) / sum(exp(a[i0, k]) for k in range(n))",
            "(e := exp(a)) / e.sum(1, keepdims=True)",
            3,
        )
        for shape in ((32768, 100), (4096, 1024), (64, 50000))
    ),
    (
        "  with its row maximum inline too",
        "f32",
        (4096, 1024),
        f"exp(a[i] - {ROW_MAX}) / sum(exp(a[i0, k] - {ROW_MAX}) for k in range(n))",
        "(e := exp(a - a.max(1, keepdims=True))) / e.sum(1, keepdims=True)",
        3,
    ),
    ("Elementwise: 2 * a + b", "f32", LARGE, "2 * a[i] + b[i]", "2 * a + b", 2),
    ("  f16", "f16", LARGE, "2 * a[i] + b[i]", "2 * a + b", 2),
    ("  with a comparison", "f32", LARGE, "a[i] if a[i] > b[i] else 0.1 * b[i]", "where(a > b, a, 0.1 * b)", 2),
    ("  clamped", "f32", LARGE, "min(max(a[i], -0.5), 0.5)", "clip(a, -0.5, 0.5)", 2),
    ("  tanh", "f32", LARGE, "tanh(a[i])", "tanh(a)", 2),
    ("  GELU", "f32", LARGE, GELU.format("a[i]"), GELU.format("a"), 2),
]


def write_spec(bench, name, element, shape, expression):
    """The expression is an init, so that the case passes with a kernel that does nothing."""
    given = {"type": element, "shape": shape, "init": {"uniform": [-1, 1]}}
    spec = {
        "module": "idle.ptx",
        "vars": {"n": shape[1]},
        "buffers": {"a": given, "b": given, "c": {**given, "init": expression}},
        "launches": [{"kernel": "idle", "grid": 1, "block": 1, "args": []}],
        "allow": ["vacuous"],
        "timeout": 600,
    }
    (bench.scratch / name).write_text(json.dumps(spec))
    return name


def run(bench):
    python = bench.build / "peers" / "triton" / "bin" / "python"
    if not python.exists():
        raise SkippedError("needs NumPy with its own BLAS, from PyPI")
    (bench.scratch / "idle.ptx").write_text(".version 8.0\n.target sm_80\n.address_size 64\n.entry idle() { ret; }\n")
    command = [*ONE_CORE, bench.tool, "run", "--device", "cpu", "--no-races"]
    for label, element, shape, expression, formula, target in REFERENCES:
        with_it = [*command, write_spec(bench, "with.json", element, shape, expression)]
        without = [*command, write_spec(bench, "without.json", element, shape, 0)]
        ours, theirs = [], []
        for _ in range(3):
            total, rest = bench.medians([with_it, without], rounds=3)
            ours.append(total - rest)
            peer = [python, ROOT / "tests" / "benchmark" / "numpy_references.py", element, *shape, formula]
            bench.run([*ONE_CORE, *peer], output="seconds")
            theirs += map(float, (bench.scratch / "seconds").read_text().split())
        bench.as_long(label, statistics.median(ours), statistics.median(theirs), at_most=target)
