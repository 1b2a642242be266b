"""Checks that could hardly fail get a warning, and sound ones get none."""

import json

import pytest
from specs import add_one, buffer, kernel

CONSTANT = "a constant would pass"
SCALED = "an error of 4% in every element would pass"
IDLE = "a kernel that does nothing would pass"


def expecting(type_name, expect, shape=64, **keys):
    return idle({"y": buffer(type_name, shape, expect=expect, **keys)})


def idle(buffers, **top):
    return add_one(buffers=buffers, launches=[{"kernel": "nothing", "grid": 1, "block": 1}], **top)


def advice_in(outcome):
    [warning] = outcome.cases[0]["warnings"]
    assert warning["kind"] == "vacuous"
    return json.loads(warning["message"].partition('try "tolerance": ')[2])


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        (expecting("f32", "(64 + i) * 2e-7"), CONSTANT),
        (expecting("f32", "-inf if i == 5 else (64 + i) * 2e-7"), CONSTANT),
        (expecting("f32", "1000 + i / 64", tolerance={"rtol": 1e-3}), CONSTANT),
        (expecting("f32", "-1 - i / 1000", tolerance={"ulp": 1000000}), CONSTANT),
        (expecting("f16", "(64 + i) * 2e-7"), CONSTANT),
        (expecting("e4m3", "8 + i / 8", tolerance={"atol": 5}), CONSTANT),
        (expecting("i32", "1000 + i", tolerance={"atol": 32}), CONSTANT),
        (expecting("u8", "1 + i % 3", tolerance={"atol": 1}), CONSTANT),
        (expecting("f32", "(i - 32) * 5e-6"), SCALED),
        (expecting("f32", "1e9 if i == 0 else i * 3e-6", where="i > 0"), SCALED),
        (expecting("f64", "i * 3e-8"), SCALED),
        (expecting("bf16", "i", tolerance={"rtol": 0.05}), SCALED),
        (expecting("f32", 7, shape=1, tolerance={"rtol": 0.1}), SCALED),
        (expecting("i32", "(i - 32) * 100", tolerance={"atol": 200}), SCALED),
        (expecting("f32", "i * 1e-9"), "all zeros would pass"),
        (expecting("u8", "i % 2", tolerance={"ulp": 1}), "all zeros would pass"),
        (expecting("f32", "i + 0.01", init="i", tolerance={"atol": 0.1}), "its initial contents would pass"),
    ],
)
def test_a_loose_tolerance_gets_a_warning_and_its_proposal_none(tool, spec, message):
    spec["buffers"]["y"]["tolerance"] = advice_in(tool.check(spec).expect(0, message))
    tool.check(spec, "--strict").expect(0)


def test_the_proposal_for_zeros_follows_what_was_there_before(tool):
    assert advice_in(tool.check(expecting("f32", 0, init=1e-6))) == {"rtol": 1e-4, "atol": 1e-10}


def test_no_tolerance_is_proposed_for_a_change_within_rounding(tool):
    outcome = tool.check(expecting("bf16", "y[i] + 1", init="128 + i")).expect(0, "within the rounding of bf16")
    assert "try" not in outcome.text


@pytest.mark.parametrize("type_name", ["f32", "f16"])
def test_the_proposed_tolerance_passes_a_right_softmax_and_fails_a_wrong_one(run, type_name):
    def softmax(summed, **keys):
        body = f"""float s = 0;
            for (int j = t; j < {summed}; j += 32) s += __expf(x[j]);
            for (int d = 16; d; d /= 2) s += __shfl_xor_sync(~0u, s, d);
            for (int j = t; j < 16384; j += 32) y[j] = __expf(x[j]) / s;"""
        buffers = {
            "x": buffer("f32", 16384, init={"uniform": [-1, 1]}),
            "z": buffer("f64", 1, init="sum(exp(x[j]) for j in range(16384))"),
            "y": buffer(type_name, 16384, expect="exp(x[i]) / z[0]", **keys),
        }
        element = "float" if type_name == "f32" else "__half"
        return kernel(f"const float* x, {element}* y", body, buffers, ["x", "y"], "#include <cuda_fp16.h>")

    tolerance = advice_in(run(softmax(16000)).expect(0, SCALED))
    run(softmax(16384, tolerance=tolerance), "--strict").expect(0)
    assert run(softmax(16000, tolerance=tolerance)).kinds == ["mismatch"]


KEPT = buffer("i32", init="i", expect="i")


@pytest.mark.parametrize(
    "spec",
    [
        expecting("f32", 0, tolerance={"atol": 1}),
        expecting("f32", 3),
        expecting("f32", "nan"),
        expecting("f32", "1 + i * 1e-8"),
        expecting("f32", "10.0 ** -i"),
        expecting("f32", 0.5, shape=1),
        expecting("f32", 1, shape=0),
        expecting("f32", "i", tolerance={"rtol": 1e-2, "atol": 1e-2}),
        expecting("bf16", "1 + i / 4096"),
        expecting("bf16", "i / 64", tolerance={"rtol": 2e-2, "atol": 1e-2}),
        expecting("e4m3", "1 + i / 512"),
        expecting("e5m2", "i", tolerance={"rtol": 0.25}),
        expecting("i8", "i % 16 - 8", tolerance={"atol": 1}),
        expecting("u64", "2 ** 63 + i"),
        idle({"y": KEPT, "z": buffer("i32", expect=1)}),
        idle({"y": KEPT, "z": buffer("i32", init=0, expect="i == 31")}),
        idle({"y": KEPT}, **{"assert": "final.y[3] == 3"}),
        idle({"x": buffer("i32", 0, init=1), "y": buffer("i32", 1, init=0, expect=0)}),
        idle({"y": buffer("i32", "n", init=5, expect="y[n - 1 - i] + i")}, sweep={"n": [1, 2]}, vars={}),
    ],
)
def test_a_sound_check_gets_no_warning(tool, spec):
    tool.check(spec, "--strict").expect(0)


@pytest.mark.parametrize(
    "buffers",
    [
        {"y": KEPT},
        {"y": KEPT, "scratch": buffer("i32"), "z": buffer("f32", init="nan", expect="nan")},
        {"y": buffer("f32", init="i", expect="1", where="i == 1")},
        {"errors": buffer("i32", 1, init=0, expect=0)},
    ],
)
def test_outputs_that_start_with_the_answer_get_a_warning(tool, run, buffers):
    run(idle(buffers), "--strict").expect(1, "vacuous", IDLE)
    tool.check(idle(buffers), "--strict").expect(1, IDLE)


@pytest.mark.parametrize(("body", "expect", "code"), [("", 5, 1), ("if (t == 0) ++v;", 6, 0)])
def test_only_a_run_knows_what_a_variable_starts_with(tool, run, body, expect, code):
    spec = kernel("", body, {"y": buffer("i32", 1, symbol="v", expect=expect)}, [], "__device__ int v = 5;")
    tool.check(spec, "--strict").expect(0)
    run(spec, "--strict").expect(code)
