"""Data that the device makes and checks: each case is forced down both paths, which must agree."""

import struct

import numpy
import pytest
from specs import add_one, buffer, kernel

INTEGERS = ["u8", "u16", "u32", "u64", "i8", "i16", "i32", "i64"]
FLOATS = ["e4m3", "e5m2", "f16", "bf16", "f32", "f64"]
ALL = ["filled", "checked"]
# As on a GPU. The CPU device tracks unset values only in buffers that the host fills.
NO_UNSET_TRACKING = "--no-races"


def inputs(buffers):
    """With --dump the host holds what the device made against its own data, and any other bit is `modified`."""
    return kernel("", "", buffers, args=[])


def test_every_generator_gives_the_hosts_bits(both_ways):
    buffers = {"flags": buffer("bool", 1001, init={"uniform": [0, 2]})}
    for name in INTEGERS:
        bits = int(name[1:])
        low = -(2 ** (bits - 1)) if name[0] == "i" else 0
        buffers[f"all_{name}"] = buffer(name, 1001, init={"uniform": [str(low), str(low + 2**bits)]})
    for name in FLOATS:
        buffers[f"uniform_{name}"] = buffer(name, 1001, init={"uniform": [-3, 7]})
        buffers[f"normal_{name}"] = buffer(name, 1001, init={"normal": [1, 5]})
        buffers[f"rounded_{name}"] = buffer(name, 1001, init="(i - 500) * (i - 500) * (i - 500) / 777")
    outcome, jobs = both_ways(inputs(buffers), "--dump", "dump")
    assert (outcome.code, jobs) == (0, ["filled"])
    assert both_ways(inputs(buffers))[1] == ["filled", "checked"]


@pytest.mark.parametrize("name", ["bool", *INTEGERS, *FLOATS])
def test_poison_is_the_hosts(both_ways, name):
    outcome, jobs = both_ways(inputs({"y": buffer(name, 333, expect=1)}))
    assert (outcome.kinds, jobs) == (["unwritten"], ALL)


EXPRESSIONS = [
    "a[i] + b[i] * 3 - i",
    "a[i] // (b[i] or 7) + 1000 * (a[i] % (b[i] or -7))",
    "(a[i] & b[i]) + (a[i] | 5) + (a[i] ^ ~b[i]) + (a[i] << i % 9) + (a[i] >> i % 9)",
    "a[i] / (b[i] or 3) + abs(a[i]) + -b[i]",
    "x[i] * x[i] + x[i] / 3 - sqrt(abs(x[i]))",
    "floor(x[i]) + 100 * ceil(x[i]) + 10000 * int(x[i])",
    "min(x[i], 0.5, a[i]) + max(a[i], b[i], 2)",
    "min(sqrt(x[i]), 1) if isnan(sqrt(x[i])) or i % 2 else max(1, sqrt(-x[i]))",
    "(a[i] < x[i] <= b[i]) + 2 * (a[i] == b[i]) + 4 * (sqrt(x[i]) != 1) + 8 * (not a[i]) + 16 * (a[i] >= 0)",
    "i > 0 and x[i - 1]",
    "u8(a[i] * 99) + i8(a[i] * 99) + u32(i * 2654435761) + i16(x[i] * 9999) + f16(x[i]) + bf16(a[i] * 99)",
    "bits_f32(x[i]) + from_bits_f16(i * 37) + from_bits_bf16(-i - 16000)",
    "m[i0, i1] * 2 + m[i] + i0 * 1000 + i1",
    "sum(m[i0, k] * x[k] for k in range(i1))",
    "sum(a[j] * k for j in range(i % 5, 0, -1) for k in range(j) if k != 1)",
    "max(x[k] for k in range(i0 + 1)) + min(a[k] for k in range(i1 + 1))",
    "all(a[k] < 5 for k in range(i1)) + 2 * any(x[k] > 8 for k in range(i1))",
    "sum(max(m[j, k] for k in range(3)) for j in range(i0))",
    "exp(m[i] * 80) + exp2(m[i] * 120)",
    "log(m[i]) if i % 2 else log2(m[i] * 1e-310)",
    "sin(m[i] * 10.0 ** i1 / 99) if i0 % 2 else cos(m[i] / b[i])",
    "tanh(m[i] * 3) if i % 2 else erf(m[i] / 1.3)",
    "m[i] ** x[i] if i % 2 else m[i] ** a[i] + a[i] ** (i % 9)",
    "m[i] // x[i] + m[i] % a[i]",
    "expm1(m[i] / 9) if i % 2 else log1p(m[i] / 7)",
    "atan2(m[i], x[i]) + rsqrt(abs(m[i]))",
    "round(a[i] / 2) + 100 * popcount(a[i] * i * 99991) + 10000 * isinf(1.0 / b[i])",
    "address(m, i) - address(m)",
]


def test_every_operation_gives_the_hosts_bits(both_ways):
    small = {"uniform": [-9, 10]}
    buffers = {name: buffer("i32", 260, init=small) for name in "ab"}
    buffers |= {"x": buffer("f32", 260, init=small), "m": buffer("f64", [20, 13], init=small)}
    buffers |= {f"e{number}": buffer("f64", [20, 13], init=text) for number, text in enumerate(EXPRESSIONS)}
    outcome, jobs = both_ways(inputs(buffers), "--dump", "dump")
    assert (outcome.code, jobs) == (0, ["filled"])


@pytest.mark.parametrize(
    ("name", "text", "code"),
    [
        ("f64", "i * 4611686018427387904", 0),
        ("f64", "9223372036854775807 + i", 0),
        ("f64", "-9223372036854775807 - i", 0),
        ("f64", "1 << i * 4", 0),
        ("f32", "9007199791611905 + i", 0),
        ("u64", "u64(-i)", 0),
        ("f64", "int(i * 1e19)", 0),
        ("f64", "sin(i * 1e15)", 0),
        ("f64", "3 ** (i * 2)", 0),
        ("i32", "2 ** -i", 2),
        ("i32", "1 // (i - 9)", 2),
        ("i32", "1 % (i - 9)", 2),
        ("f32", "1 / (i - 9)", 2),
        ("i32", "1 >> i - 9", 2),
        ("i32", "i / 2", 2),
        ("u8", "i * 9", 2),
        ("u32", "9 - i", 2),
        ("bool", "i", 2),
        ("f32", "x[i + 1]", 2),
        ("f32", "x[i - 1]", 2),
        ("f32", "from_bits_f16(i * 9999)", 2),
        ("f32", "max(k for k in range(i))", 2),
        ("f32", "sum(k for k in range(0, 9, i))", 2),
    ],
)
def test_what_the_device_cannot_compute_is_left_to_the_host(both_ways, name, text, code):
    outcome, jobs = both_ways(inputs({"x": buffer("f32", init=1), "y": buffer(name, init=text)}))
    assert (outcome.code, jobs) == (code, [])


def scaling(body, y=None, x=None):
    buffers = {
        "x": buffer("f32", 5001, **{"init": {"uniform": [1, 2]}, **(x or {})}),
        "y": buffer("f32", 5001, **{"expect": "x[i] * 2", **(y or {})}),
    }
    return kernel("float* x, float* y", f"for (int i = t; i < 5001; i += 32) {{ {body} }}", buffers)


SUMMED = {"expect": "sum(x[i] for k in range(2))"}
PARTLY = {"expect": "x[i - 1]", "where": "i % 3"}
IN_PLACE = {"init": "i", "expect": "y[i] + x[i]"}


@pytest.mark.parametrize(
    ("spec", "findings", "is_checked"),
    [
        (scaling("y[i] = x[i] * 2;"), [], True),
        (scaling("y[i] = x[i] * 2.000001f;"), [], True),
        (scaling("y[i] += x[i];", IN_PLACE), [], True),
        (scaling("y[i] = x[i] * 2; x[i] = 0;", x={"mutable": True}), [], True),
        (scaling("y[i] = x[i] = i;", {"expect": "final.x[i]"}, {"mutable": True}), [], True),
        (scaling("y[i] = x[i] * (i == 5000 ? 2.001f : 2);"), ["mismatch"], True),
        (scaling("y[i] = x[i] * (i % 32 == 31 ? 2.001f : 2);"), ["mismatch"], True),
        (scaling("y[i] = i > 4000 && i % 7 == 0 ? 1 / 0.0f : i % 3;"), ["mismatch"], True),
        (scaling("y[i] += x[i] * 2;"), ["mismatch", "unwritten"], True),
        (scaling("y[i] = x[i] * (i == 9 ? 3 : 2);", SUMMED), ["mismatch"], True),
        (scaling("x[i] = 5; y[i] = 10;", SUMMED), ["modified", "mismatch"], True),
        (scaling("y[i] = 1;", {"expect": "sum(x[i + k] for k in range(2))"}), ["invalid"], None),
        (scaling("if (i % 3) y[i] = x[i - 1];", PARTLY), [], True),
        (scaling("if (i % 3 || i == 9) y[i] = x[i - 1];", PARTLY), ["modified"], True),
        (scaling("if (i % 3 == 1) y[i] = x[i - 1];", PARTLY), ["unwritten"], True),
        (scaling("", {**PARTLY, "where": "i < 0"}), ["vacuous"], True),
        (scaling("", {**PARTLY, "where": "x[i + 1] < 0"}), ["invalid"], None),
        (scaling("if (i != 77) y[i] += x[i];", IN_PLACE), ["mismatch"], True),
        (scaling("if (i != 4999) y[i] = x[i] * 2;"), ["unwritten"], True),
        (scaling("if (i == 3) x[i] = 5; y[i] = x[i] * 2;"), ["modified", "mismatch"], True),
        (scaling("y[i] = x[i] * 2; if (i == 3) x[i] = 5;"), ["modified"], True),
        (scaling('y[i] = nanf("");', {"expect": "sqrt(-x[i])"}), [], True),
        (scaling("y[i] = x[i] * 1e-9f;", {"expect": "x[i] * 1e-9"}), ["vacuous"], True),
        (scaling("", {"init": "x[i]", "expect": "y[i] + 1e-6"}), ["vacuous"], True),
        (scaling("y[i] = 9e-6f;", {"expect": "(x[i] + 5) * 2e-6"}), ["vacuous"], True),
        (scaling("y[i] = x[i];", {"expect": "x[i]", "tolerance": {"rtol": 0.1}}), ["vacuous"], True),
        (scaling("", {"init": "x[i]", "expect": "y[i] * 1.001", "tolerance": {"rtol": 0.01}}), ["vacuous"], True),
        (scaling("", {"init": "x[i]", "expect": "x[i]"}), ["vacuous"], True),
        (scaling("y[i] = x[i];", {"expect": "x[i + 1]"}), ["invalid"], None),
        (scaling("y[i] = x[i];", {"expect": "final.x[i + 1]"}), ["invalid"], False),
    ],
)
def test_verdicts_and_messages_are_the_hosts(both_ways, spec, findings, is_checked):
    outcome, jobs = both_ways(spec, NO_UNSET_TRACKING)
    [case] = outcome.cases
    assert [finding["kind"] for finding in case["problems"] + case["warnings"]] == findings
    assert jobs == {True: ALL, False: ["filled"], None: []}[is_checked]


@pytest.mark.parametrize("name", ["u8", "i8", "i64", "f16", "f64"])
def test_the_range_of_expected_values_is_the_hosts(both_ways, name):
    y = buffer(name, 4099, init=0, expect="90 if i == 77 else 110 if i == 4098 else 100", tolerance={"atol": 10})
    outcome, jobs = both_ways(inputs({"y": y}))
    outcome.expect(1, "a constant would pass", "run from 90", "to 110")
    assert jobs == ALL


def test_a_block_of_wrong_elements_is_located(both_ways):
    buffers = {"y": buffer("i16", [90, 70], expect="i1")}
    body = "for (int i = t; i < 6300; i += 32) y[i] = i / 70 >= 80 && i % 70 < 6 ? -i % 5 - 1 : i % 70;"
    outcome, jobs = both_ways(kernel("short* y", body, buffers))
    outcome.expect(1, "60 of 6300 elements of y are wrong: exactly y[80:90, 0:6]")
    assert jobs == ALL


@pytest.mark.parametrize(("limit", "kinds"), [(5001, []), (4990, ["unwritten"])])
def test_a_result_that_equals_its_poison_is_written(both_ways, limit, kinds):
    buffers = {"y": buffer("u8", 5001, expect=100)}
    outcome, jobs = both_ways(kernel("unsigned char* y", f"for (int i = t; i < {limit}; i += 32) y[i] = 100;", buffers))
    assert (outcome.kinds, jobs) == (kinds, ALL)


LONG = [
    "sum(x[k] for k in range(9000))",
    "sum(x[k] * j for k in range(8999, 0, -2) for j in range(2) if k % 7)",
    "sum(sum(x[k + j] for j in range(300)) for k in range(300))",
    "max(x[k] for k in range(9000)) - min(x[k] for k in range(1, 9000)) + sum(k for k in range(9000))",
]


@pytest.mark.parametrize("count", [1, 40])
def test_long_sums_give_the_hosts_bits(both_ways, count):
    """One element is spread over all threads, and each of many has a thread of its own."""
    buffers = {"x": buffer("f64", 9000, init={"normal": [0, 1]})}
    buffers |= {f"e{number}": buffer("f64", count, init=f"{text} + i") for number, text in enumerate(LONG)}
    outcome, jobs = both_ways(inputs(buffers), "--dump", "dump")
    assert (outcome.code, jobs) == (0, ["filled"])


@pytest.mark.parametrize(
    ("assertion", "findings"),
    [
        ("all(final.y[k] < final.y[k + 1] for k in range(3999))", []),
        ("all(final.y[k] != 3000 for k in range(9999))", ["assert"]),
        ("any(final.y[k] == 3000 for k in range(10 ** 15))", []),
        ("any(final.y[k] < 0 for k in range(5001))", ["unwritten"]),
        ("sum(final.y[k] + final.y[k + 1] for k in range(5000)) > 0", ["unwritten"]),
        ("max(sqrt(3000 - final.y[k]) for k in range(4000)) > 54", ["vacuous"]),
        ("max(sqrt(final.y[k] - 3000) for k in range(4000))", ["assert"]),
        ("max(1, sqrt(-final.y[1])) == 1", ["vacuous"]),
        ("not any(sqrt(3000 - final.y[k]) > 99 for k in range(4000))", ["vacuous"]),
        ("all(sqrt(-final.y[k]) for k in range(1, 9))", ["vacuous"]),
        ("all(sqrt(-final.y[k]) != 1 for k in range(9))", []),
        ("x[0] > 0", ["vacuous"]),
        ("x[0] > final.y[2]", ["assert"]),
    ],
)
def test_assertions_are_weighed_on_the_device(both_ways, assertion, findings):
    spec = scaling("if (i < 4000) y[i] = i;")
    del spec["buffers"]["y"]["expect"]
    outcome, jobs = both_ways({**spec, "assert": [assertion]})
    [case] = outcome.cases
    assert ([finding["kind"] for finding in case["problems"] + case["warnings"]], jobs) == (findings, ALL)


@pytest.mark.parametrize(("factor", "kinds"), [(2, []), (3, ["mismatch"])])
def test_lists_and_variables_are_on_the_device_too(both_ways, factor, kinds):
    buffers = {
        "x": buffer("i32", 3, symbol="x", init=[5, 6, 7]),
        "y": buffer("i32", 3, symbol="y", expect=["y[0] + x[0] * 2", "y[1] + 12", "sum(x[k] for k in range(3)) - 1"]),
    }
    code = f"""__constant__ int x[3]; __device__ int y[3] = {{1, 2, 3}};
        extern "C" __global__ void k() {{ y[threadIdx.x] += x[threadIdx.x] * {factor}; }}"""
    spec = {"module": {"code": code}, "buffers": buffers, "launches": [{"kernel": "k", "grid": 1, "block": 3}]}
    outcome, jobs = both_ways(spec)
    assert (outcome.kinds, jobs) == (kinds, ALL)


@pytest.mark.parametrize(
    ("body", "kinds"),
    [("", []), ("y[5000] = 0;", ["mismatch"]), ("x[7] = 0;", ["modified"])],
)
def test_files_are_held_on_the_device(both_ways, tool, body, kinds):
    tool.write("x.bin", struct.pack("5001f", *range(5001)))
    tool.write("y.bin", struct.pack("5001f", *range(0, 10002, 2)))
    spec = scaling(
        f"y[i] = i * 2; if (i == 5000) {{ {body} }}", {"expect": {"file": "y.bin"}}, {"init": {"file": "x.bin"}}
    )
    outcome, jobs = both_ways(spec)
    assert (outcome.kinds, jobs) == (kinds, ALL)


@pytest.mark.parametrize("sign", ["<", ">="])
def test_one_trial_does_not_vouch_for_another(both_ways, sign):
    """The kernel takes its length from poison, so it reads the unwritten s[1] in just one of the trials."""
    buffers = {"u": buffer("i32", 1), "n": buffer("i32", 1), "s": buffer("i32", 4)}
    buffers["y"] = buffer("i32", 4, expect="final.s[i]", where="i < final.n[0]")
    body = f"if (t == 0) {{ *n = *u {sign} 0 ? 2 : 1; *s = 5; for (int i = 0; i < *n; ++i) y[i] = s[i]; }}"
    assert both_ways(kernel("int* u, int* n, int* s, int* y", body, buffers), NO_UNSET_TRACKING)[0].kinds == [
        "unwritten"
    ]


def test_a_long_expression_is_compiled_and_a_huge_one_is_not(both_ways):
    for terms, jobs in ((27, ["filled", "checked"]), (400, [])):
        text = f"max({', '.join(f'x[(i + {shift}) % 32]' for shift in range(terms))})"
        assert both_ways(inputs({"x": buffer("f32", init="i"), "y": buffer("f32", init=text)}))[1] == jobs


def test_reading_an_unwritten_result_is_found(both_ways):
    buffers = {"x": buffer("i32"), "y": buffer("i32", expect="final.x[i]")}
    outcome, jobs = both_ways(
        kernel("int* x, int* y", "if (t != 9) x[t] = t; y[t] = x[t];", buffers), NO_UNSET_TRACKING
    )
    assert (outcome.kinds, jobs) == (["unwritten"], ALL)


@pytest.mark.gpu
@pytest.mark.parametrize("device", ["cuda"])
def test_guards_are_checked_wherever_the_contents_are(both_ways):
    outcome, jobs = both_ways(scaling("y[i] = x[i] * 2; y[5001] = 0;"))
    assert (outcome.kinds, jobs) == (["overrun"], ["filled", "checked"])


@pytest.mark.gpu
def test_a_long_sum_ends_at_the_timeout(run_on_gpu, monkeypatch):
    monkeypatch.setenv("CUBIN_TOOL_DATA", "device")
    spec = inputs({"y": buffer("f32", 1, init="sum(k % 3 for k in range(10 ** 11))")})
    run_on_gpu({**spec, "timeout": 0.1}).expect(2, "more than the timeout")


def test_an_unknown_place_is_refused(run, monkeypatch):
    monkeypatch.setenv("CUBIN_TOOL_DATA", "gpu")
    run(add_one()).expect(2, "CUBIN_TOOL_DATA is `gpu`, but must be auto, host or device")


@pytest.mark.gpu
def test_the_work_goes_where_it_is_quicker(run_on_gpu, monkeypatch):
    monkeypatch.setenv("CUBIN_TOOL_DATA", "auto")
    cases = run_on_gpu(add_one(vars=None, sweep={"n": [1000, 2**24]})).expect(0).cases
    assert ["checked_on_device" in case for case in cases] == [False, True]


@pytest.mark.gpu
@pytest.mark.parametrize("tail", [0, 3])
def test_more_than_2_to_the_32_elements_stay_on_the_gpu(run_on_gpu, tail):
    body = f"for (size_t i = blockIdx.x * 256ull + t; i < n - {tail}; i += gridDim.x * 256ull) y[i] = i % 251;"
    buffers = {"y": buffer("u8", "n", expect="i % 251")}
    top = {"vars": {"n": 2**32 + 999}, "assert": ["any(final.y[n - k] == 250 for k in range(4, n))"]}
    spec = kernel("unsigned char* y, size_t n", body, buffers, ["y", {"u64": "n"}], top=top, grid=4096, block=256)
    outcome = run_on_gpu(spec)
    outcome.expect(*((1, "never written: the last 3") if tail else (0,)))
    assert outcome.cases[0]["checked_on_device"]


@pytest.mark.gpu
def test_a_large_file_is_streamed(run_on_gpu, tool):
    values = numpy.random.default_rng(1).random(2**23 + 5, "f4")
    numpy.save(tool.directory / "x.npy", values)
    numpy.save(tool.directory / "y.npy", values + 1)
    spec = add_one(vars={"n": values.size})
    spec["buffers"]["x"]["init"] = {"file": "x.npy"}
    spec["buffers"]["y"]["expect"] = {"file": "y.npy"}
    assert run_on_gpu(spec).expect(0).cases[0]["checked_on_device"]


@pytest.mark.gpu
def test_cases_share_no_state(run_on_gpu):
    """Each would pass if it found the variable, or the output, as the case before it left them."""
    code = """__device__ int calls;
        extern "C" __global__ void k(int* y, int skips) { if (!skips) y[threadIdx.x] = 7 + calls; }
        extern "C" __global__ void count() { ++calls; }"""
    launches = [{"kernel": "k", "grid": 1, "block": 64, "args": ["y", {"i32": "skips"}]}]
    launches.append({"kernel": "count", "grid": 1, "block": 1})
    sweep = [{"skips": 0, "want": 7}, {"skips": 1, "want": 7}, {"skips": 0, "want": 8}]
    buffers = {"y": buffer("i32", 64, expect="want")}
    outcome = run_on_gpu({"module": {"code": code}, "sweep": sweep, "buffers": buffers, "launches": launches})
    assert [case["status"] for case in outcome.cases] == ["pass", "fail", "fail"]
