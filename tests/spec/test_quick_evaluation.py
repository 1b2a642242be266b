"""Tables, tiles and vector code give the bits of the plain evaluator, on the host and in data kernels."""

import platform

import pytest
from specs import FATBIN, add_one, buffer, kernel

ROWS, COLUMNS, DEPTH = 21, 37, 19
PRODUCT = "sum(a[i0, k] * b[k, i1] for k in range(K))"
TOP = "max(x[i0, j] for j in range(N))"
SCORE = "exp(sum(a[i0, d] * t[j, d] for d in range(K)) / 4)"
INPUTS = {
    "a": buffer("f32", [ROWS, DEPTH], init={"normal": [0, 1]}),
    "b": buffer("f16", [DEPTH, COLUMNS], init={"normal": [0, 1]}),
    "t": buffer("bf16", [COLUMNS, DEPTH], init={"normal": [0, 1]}),
    "x": buffer("f64", [ROWS, COLUMNS], init={"normal": [0, 3]}),
    "v": buffer("f64", [COLUMNS, COLUMNS], init={"normal": [0, 1]}),
    "p": buffer("i8", [ROWS, DEPTH], init={"uniform": [-128, 128]}),
    "q": buffer("u16", [DEPTH, COLUMNS], init={"uniform": [0, 65536]}),
    "odd": buffer("f32", [COLUMNS, COLUMNS], init="inf if i == 700 else nan if i == 999 else v[i]"),
}

PRODUCTS = [
    PRODUCT,
    f"max(0, {PRODUCT} + x[i])",
    "sum(t[i1, k] * a[i0, k] for k in range(K))",
    "sum(x[i0, k] * v[k, i1] for k in range(N))",  # Its products are rounded, so they must not be fused.
    "sum(a[i // N * K + k] * b[k * N + i % N] for k in range(K))",
    "sum(abs(a[i0, k] * b[k, i1]) for k in range(3, K - 2))",
    "sum((p[i0, k] - 3) * q[k, i1] for k in range(K))",
    "sum(p[i0, k] * b[k, i1] for k in range(K))",
    "sum(a[i0, j + k] * b[4 * j + k, i1] for j in range(4) for k in range(4) if j != k)",
    "sum(x[i0, k] * v[k, i1] for k in range(i0 + 1))",
    "sum(x[i0, k] * v[k, i1] for k in range(N) if k >= i1 if x[i0, k] > 0)",
    "sum(x[i0, k] * v[k, i1] for k in range(max(0, i0 - 5), i0 + 1))",
    "sum(a[i0, k] * b[k, i1] if k % 3 and k < i1 else 0 for k in range(K))",
    "sum(p[i0, k] * q[k, i1] if k != i0 else 0.0 for k in range(K))",
    "sum(a[i0, j % 4] * b[j % 4, i1] for j in range(2**60, 2**60 + 5))",
    "sum(a[i0, k] * e4m3(a[i0, k // 4]) * b[k, i1] * f32(v[k // 4, i1]) for k in range(K) if k <= i0)",
    # The variable of the inner generator has the slot of another.
    "sum(a[i0, k + j] * b[j, i1] for k in range(4) if any(p[k, t] > 60 for t in range(4)) for j in range(4))",
    "sum(a[i0, k] * b[k, i1] for k in range(min(K, sum(p[i0, t] > 0 for t in range(K)))))",
    # These would be wrong if their tables were kept.
    "sum(x[i0, k] * odd[k, i1] for k in range(i0))",
    "sum(a[i0 - 1, k] * b[k, i1] for k in range(K)) if i0 else 0",
    "sum(a[i0, k] * b[k - 1, i1] for k in range(K) if k)",
]
REGROUPINGS = [  # Only the first would change no bit.
    "sum(p[i0, k] * q[k, i1] * a[i0, 0] * f32(v[0, i1]) for k in range(K))",
    "sum(a[i0, k] * a[i0, 0] * f32(v[k, i1]) * f32(v[0, i1]) for k in range(K))",
    "sum(a[i0, k] * b[k, i1] * 0.1 for k in range(K))",
]
REPEATS = [
    "exp(x[i]) / sum(exp(x[i0, k]) for k in range(N))",
    "x[i] - sum(x[k, i1] for k in range(M))",
    "x[i] / sum(x[i // N * N + k] ** 2 for k in range(N))",
    f"exp(x[i] - {TOP}) / sum(exp(x[i0, k] - {TOP}) for k in range(N))",
    f"sum({SCORE} * v[j, i1] for j in range(i0 + 1)) / sum({SCORE} for j in range(i0 + 1))",
    "x[i] + sum(p[k] for k in range(M * K)) + any(p[i0, k] > 120 for k in range(K))",
    "sum(max(x[j, k] for k in range(N)) for j in range(i0 // 2, i0 + 1))",
    "max(odd[i0, k] for k in range(N)) + min(odd[k, i1] for k in range(N))",
    "max(x[i0, k] for k in range(i0)) if i0 else 0",
]
ELEMENTWISE = [
    "x[i] if x[i] > v[i] else 0.1 * v[i]",
    "(0 < x[i] <= 2) + (x[i] < 0 and v[i]) + (i % 3 or min(x[i], odd[i + 400]))",
    "x[i - 1] if i % 11 == 5 else x[i0, N - 1 - i1]",
    "exp(99 * x[i]) + exp2(x[i]) + expm1(x[i] / 9) + tanh(x[i]) + erf(x[i])",
    "log(x[i]) if i % 2 else log2(abs(x[i])) + log1p(x[i] / 9)",
    "sin(x[i] * 4.0 ** i1) + cos(x[i] * 4.0 ** i0) + atan2(x[i], v[i])",
    "x[i] ** 2 + x[i] ** 3 + abs(x[i]) ** v[i] + x[i] // v[i] + x[i] % v[i]",
    "f16(x[i] * 4.0 ** (i1 - 20)) + bf16(x[i]) + e4m3(x[i]) + f32(x[i]) + round(x[i])",
    "i * 2654435761 % 1000003 + i // (i1 + 1) + (i - 99) // 7 + i % (i0 + 1) + i / (i1 + 1) + 2147483647 // (i + 1)",
]


def against_the_plain_evaluator(expressions, shape=(ROWS, COLUMNS), inputs=INPUTS):
    """A let that reads itself gets no tables, and no vector code takes an integer of over 64 bits."""
    lets, buffers = {}, dict(inputs)
    for number, text in enumerate(expressions):
        lets[f"plain{number}"] = {"shape": shape, "value": f"({text}) if 1 << 70 else plain{number}[0]"}
        buffers[f"quick{number}"] = buffer(
            "f64", shape, init=text, expect=f"plain{number}[i]", tolerance={"rtol": 0, "atol": 0}
        )
    top = {"vars": {"M": ROWS, "N": COLUMNS, "K": DEPTH}, "let": lets, "timeout": 100}
    return kernel("", "", buffers, args=[], top=top)


@pytest.mark.usefixtures("instruction_set")
def test_each_instruction_set_gives_the_plain_bits(tool):
    spec = against_the_plain_evaluator(PRODUCTS + REGROUPINGS + REPEATS + ELEMENTWISE)
    tool.reported("run", spec, "--device", "cpu").expect(0)


def test_the_binary_runs_on_baseline_x86_64(tool):
    if platform.machine() != "x86_64":
        pytest.skip("needs an x86-64 build")
    idle = {"kernel": "add_one", "grid": 1, "block": 1, "args": ["a", "a", {"i64": 0}]}
    references = against_the_plain_evaluator(PRODUCTS[:2] + ELEMENTWISE) | {"module": str(FATBIN), "launches": [idle]}
    specs = [tool.write("references.json", references), tool.write("kernel.json", add_one())]
    output = tool.shell("qemu-x86_64", "-cpu", "qemu64", tool.path, "run", "--device", "cpu", *specs)
    assert b"2 passed" in output


@pytest.mark.usefixtures("instruction_set")
def test_each_instruction_set_generates_the_same_data(tool, monkeypatch):
    buffers = {"poison": buffer("f16", 1000), "integers": buffer("i32", 1000, init={"uniform": [-9, 9]})}
    for name in ("e4m3", "f16", "bf16", "f32", "f64"):
        buffers[f"uniform_{name}"] = buffer(name, 1000, init={"uniform": [-1e-4, 3]})
        buffers[f"normal_{name}"] = buffer(name, 1000, init={"normal": [0, 0.01]})
    spec = kernel("", "", buffers, args=[])
    tool.reported("run", spec, "--device", "cpu", "--dump", "chosen").expect(0)
    monkeypatch.setenv("CUBIN_INSTRUCTION_SET", "baseline")
    tool.reported("run", spec, "--device", "cpu", "--dump", "baseline").expect(0)
    chosen, baseline = (
        {path.name: path.read_bytes() for path in (tool.directory / name).rglob("*.npy")}
        for name in ("chosen", "baseline")
    )
    assert len(chosen) == len(buffers)
    assert chosen == baseline


@pytest.mark.parametrize("expressions", [PRODUCTS, REPEATS], ids=["products", "repeats"])
def test_data_kernels_give_the_plain_bits(both_ways, expressions):
    outcome, jobs = both_ways(against_the_plain_evaluator(expressions), "--no-races")
    assert (outcome.code, jobs) == (0, ["filled", "checked"])


@pytest.mark.parametrize(
    ("shape", "left", "right", "text"),
    [
        ([197, 131], [197, 5], [5, 131], "sum(a[i0, k] * b[k, i1] for k in range(5))"),
        ([4, 5], [4, 8300], [8300, 5], "sum(a[i0, k] * b[k, i1] for k in range(8300))"),
        ([4, 5], [4, 4100, 2], [2, 5], "sum(a[i0, j, k] * b[k, i1] for j in range(4100) for k in range(2))"),
        ([6, 4, 2, 5], [4, 2, 9], [3, 5, 9], "sum(a[i1, i2, k] * b[i0 // 2, i3, k] for k in range(9))"),
        ([3], [3, 9000], [9000], "sum(a[i, k] * b[k] for k in range(9000) if k % 7)"),
    ],
    ids=["tiles", "runs", "runs of the first loop", "batches", "few elements"],
)
def test_sums_keep_their_order(both_ways, shape, left, right, text):
    inputs = {name: buffer("f64", size, init={"normal": [0, 1]}) for name, size in (("a", left), ("b", right))}
    outcome, jobs = both_ways(against_the_plain_evaluator([text], shape, inputs), "--no-races")
    assert (outcome.code, jobs) == (0, ["filled", "checked"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sum(a[i0, k] * b[k, i1] for k in range(K + 1))", "computing y[0, 0]"),
        ("x[i] + sum(x[i0 + 1, k] for k in range(N))", "computing y[20, 0]"),
        ("sum(a[i0, k] * b[k, i1] for k in range(p[i0 + 1, 0] % 1, K))", "computing y[20, 0]"),
        ("x[i + 1] + sum(x[i0, k] for k in range(N))", "computing y[20, 36]"),
    ],
)
def test_an_error_names_the_element_of_the_spec(both_ways, text, message):
    buffers = {**INPUTS, "y": buffer("f64", [ROWS, COLUMNS], init=text)}
    outcome, _ = both_ways(kernel("", "", buffers, args=[], top={"vars": {"N": COLUMNS, "K": DEPTH}}))
    outcome.expect(2, message)


def test_a_table_does_not_hide_an_unwritten_element(both_ways):
    buffers = {
        "z": buffer("f32", [4, 8]),
        "y": buffer("f32", [4, 8], init=0, expect="0 * sum(final.z[i0, k] for k in range(8))"),
    }
    outcome, _ = both_ways(kernel("float* z", "if (t != 19) z[t] = t;", buffers, args=["z"]), "--no-races")
    outcome.expect(1, "z[2, 3]")


def test_terms_past_the_deciding_one_drop_no_nan(tool):
    buffers = {"x": buffer("f32", 50, init="nan if i == 30 else i")}
    spec = kernel("", "", buffers, args=[], top={"assert": "any(final.x[k] > 9 for k in range(50))"})
    assert "NaN" not in tool.reported("run", spec, "--device", "cpu").expect(0).text


@pytest.mark.parametrize(("wrong", "code"), [(-1, 0), (500, 1)])
def test_an_assertion_may_have_tables(tool, wrong, code):
    buffers = {**INPUTS, "y": buffer("f64", [ROWS, COLUMNS], init=f"{PRODUCT} + (i == {wrong})")}
    claim = "all(final.y[r, c] == sum(a[r, k] * b[k, c] for k in range(K)) for r in range(M) for c in range(N))"
    spec = kernel("", "", buffers, args=[], top={"vars": {"M": ROWS, "N": COLUMNS, "K": DEPTH}, "assert": claim})
    tool.reported("run", spec, "--device", "cpu").expect(code)


def test_an_unknown_instruction_set_is_refused(tool, monkeypatch):
    monkeypatch.setenv("CUBIN_INSTRUCTION_SET", "sse")
    tool.reported("run", against_the_plain_evaluator(["i"]), "--device", "cpu").expect(2, "CUBIN_INSTRUCTION_SET")
