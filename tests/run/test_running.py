"""Wrong kernels must fail, and right ones must pass, on a device."""

import pytest
from specs import add_one, buffer, kernel


def test_a_mismatch_is_counted_located_and_can_be_repeated(run, tool):
    y = buffer("f32", [4, 8], expect="i")
    spec = kernel("float* y", "y[t] = t + (t / 8 == 2 && N == 2) * 0.01f;", {"y": y}, top={"sweep": {"n": [1, 2]}})
    spec["module"]["defines"] = {"N": "${n}"}
    outcome = run(spec).expect(1, "exactly y[2, :]", "y[2, 0] is 16.01, expected 16.0", "1 passed, 1 failed")
    assert [(problem["kind"], problem["buffer"], problem["count"]) for problem in outcome.problems] == [
        ("mismatch", "y", 8)
    ]
    assert "spec.json --filter 'spec[n=2]'" in outcome.stdout

    y["tolerance"] = {"rtol": float(outcome.stdout.partition("would pass with rtol ")[2].split()[0])}
    run(spec).expect(0)


@pytest.mark.parametrize("type_name", ["bool", "uint8_t", "int16_t", "int", "float", "double"])
def test_one_unwritten_element_is_found_in_any_type(run, type_name):
    spec = kernel(f"{type_name}* y", "if (t != 7) y[t] = 1;", {"y": buffer(type_name, expect=1)})
    assert [(problem["kind"], problem["count"]) for problem in run(spec).expect(1).problems] == [("unwritten", 1)]


def test_writing_the_poison_value_itself_passes(run):
    """Of 65,536 bytes, hundreds are bound to be given the value that the poison had there."""
    buffers = {"y": buffer("u8", 65536, expect="i % 251")}
    body = "for (int at = t; at < 65536; at += 32) y[at] = at % 251;"
    run(kernel("uint8_t* y", body, buffers, top={"assert": "all(final.y[k] < 251 for k in range(65536))"})).expect(0)


def test_an_expected_nan_must_still_be_written(run):
    buffers = {"y": buffer("f32", 1, expect="nan")}
    run(kernel("float* y", "*y = sqrtf(-1.0f - t);", buffers, block=1)).expect(0)
    assert run(kernel("float* y", "", buffers, block=1)).expect(1).kinds == ["unwritten"]


@pytest.mark.parametrize(
    "body", ["y[t] += 1;", "y[t] = 0 * y[t] + 1;", "y[t] = fmaxf(y[t], 1);", "y[t] = fminf(y[t], 1);"]
)
def test_using_an_output_before_writing_it_fails(run, body):
    assert run(kernel("float* y", body, {"y": buffer("f32", expect=1)})).expect(1).problems


@pytest.mark.parametrize(
    ("type_name", "body"),
    [
        ("float", "*y = fmaxf(*y, 1);"),
        ("float", "*y = fminf(*y, 1);"),
        ("float", "*y = 0 * *y + 1;"),
        ("int", "atomicMin(y, 1);"),
        ("int", "atomicMax(y, 1);"),
    ],
)
def test_a_lone_output_that_is_never_initialised_fails(run, type_name, body):
    assert run(kernel(f"{type_name}* y", body, {"y": buffer(type_name, 1, expect=1)}, block=1)).expect(1).problems


@pytest.mark.parametrize(
    ("type_name", "value"),
    [("float", "y[t] + 1"), ("double", "y[t] + 1"), ("float", "fmaxf(y[t], 1)"), ("int", "max(y[t], 1)")],
)
def test_changing_one_element_too_many_in_place_fails(run, type_name, value):
    buffers = {"y": buffer(type_name, "n", init=0, expect=1)}
    spec = kernel(
        f"{type_name}* y", f"y[t] = {value};", buffers, block="n + 1", top={"sweep": {"n": list(range(1, 21))}}
    )
    assert run(spec).expect(1).kinds == ["overrun"] * 20


@pytest.mark.parametrize(
    ("expect", "assertion", "message"),
    [
        ("final.y[i]", 1, "compared with itself"),
        ("final.y[i ^ 2]", 1, "NaN matched NaN"),
        ("nan if i % 2 else 0", "max(abs(final.y[k]) for k in range(32)) < 1", "passed over a NaN"),
    ],
)
def test_checks_that_nan_slips_through_get_a_warning(run, expect, assertion, message):
    spec = kernel("float* y", "y[t] = sqrtf(-(t % 2));", {"y": buffer("f32", expect=expect)}, top={"assert": assertion})
    run(spec).expect(0, message)


def test_an_input_variable_goes_to_every_module_that_has_it(run):
    buffers = {"c": buffer("i32", 1, init=7, symbol="c"), "a": buffer("i32", expect=7), "b": buffer("i32", expect=8)}
    spec = kernel("int* y", "y[t] = c;", buffers, ["a"], "__constant__ int c;")
    other = kernel("int* y", "y[t] = c + 1;", buffers, ["b"], "__constant__ int c;")
    spec["launches"].append({**other["launches"][0], "module": other["module"]})
    run(spec).expect(0)
    buffers["c"]["expect"] = 7
    run(spec).expect(2, "2 modules have this variable")


def test_two_kernels_with_the_same_bug_do_not_agree_on_nan(run):
    buffers = {"a": buffer("f32", 1), "b": buffer("f32", 1, expect="final.a[i]")}
    assert run(kernel("float* a, float* b", "*a = *a / 2 + 1; *b = *b / 2 + 1;", buffers, block=1)).expect(1).problems


def test_a_stray_byte_is_found_whatever_its_value(run):
    spec = kernel(
        "uint8_t* y, uint8_t v", "y[0] = 0; y[1] = v;", {"y": buffer("u8", 1, expect=0)}, ["y", {"u8": "v"}], block=1
    )
    assert run({**spec, "sweep": {"v": list(range(256))}}).expect(1).kinds == ["overrun"] * 256


@pytest.mark.parametrize("index", [-1024, 32 + 1023])
def test_guards_reach_4_kib(run, index):
    spec = kernel("int* y", f"y[t] = 0; y[{index}] = 0;", {"y": buffer("i32", expect=0)})
    assert run(spec).expect(1, f"y[{index}]").kinds == ["overrun"]


def test_only_what_may_change_does(run):
    assert run(kernel("int* y", "y[t] = 1;", {"y": buffer("i32", expect=1, where="i < 31")})).expect(1).kinds == [
        "modified"
    ]
    assert run(kernel("float* x", "x[t] = -x[t];", {"x": buffer("f32", init=0)})).expect(1).kinds == ["modified"]
    run(kernel("float* x", "x[t] = 1;", {"x": buffer("f32", init=0, mutable=True)})).expect(0)


def test_a_fault_or_a_timeout_costs_one_case(run):
    spin = "for (const long long start = clock64(); clock64() - start < 10'000'000'000;) {}"  # Ends by itself.
    body = f"if (mode == 1) __trap(); if (mode == 2) {spin} y[t] = 1;"
    top = {"sweep": {"mode": [1, 2, 3]}, "timeout": "0.3 if mode == 2 else 60"}
    outcome = run(kernel("int* y, int mode", body, {"y": buffer("i32", expect=1)}, ["y", {"i32": "mode"}], top=top))
    assert outcome.expect(1).kinds == ["fault", "timeout"]
    assert outcome.cases[2]["status"] == "pass"


def test_kernel_output_stays_with_its_case(run, tool, device):
    body = 'if (t == 0) printf("n=%d \\033[2J\\xff\\n", n);'
    outcome = run(kernel("int n", body, {}, [{"i32": "n"}], top={"sweep": {"n": [1, 2]}})).expect(0, "n=2 \\x1b[2J")
    assert [case["output"][:3] for case in outcome.cases] == ["n=1", "n=2"]
    assert tool("run", "spec.json", "--device", device, "--json", "-").stdout.count("n=2 ") == 1


def test_module_variables_start_fresh_in_each_case(run):
    buffers = {"y": buffer("i32", 1, expect=6)}
    run(
        kernel("int* y", "*y = ++n;", buffers, prelude="__device__ int n = 5;", block=1, top={"sweep": {"k": [1, 2]}})
    ).expect(0)


def test_structs_are_laid_out_as_in_c(run):
    prelude = "struct Empty {}; struct Inner { short s; float4 v; }; struct Outer { char c; Inner in; int* p; };"
    inner = {"struct": [{"i16": 2}, {"f32": [3, 4, 5, 6], "align": 16}]}
    args = [{"struct": []}, {"struct": [{"i8": 1}, inner, {"buffer": "y", "offset": 1}]}, {"bytes": "0700"}]
    body = "o.p[-1] = o.c; o.p[0] = o.in.s; o.p[1] = o.in.v.w; o.p[2] = raw;"
    run(
        kernel("Empty, Outer o, short raw", body, {"y": buffer("i32", 4, expect=[1, 2, 6, 7])}, args, prelude, block=1)
    ).expect(0)


def test_empty_buffers_and_raw_files(run, tool):
    run(add_one(vars={"n": 0}, launch={"grid": 1})).expect(0)
    tool.write("x.bin", bytes(range(32)))
    buffers = {"x": buffer("u8", init={"file": "x.bin"}), "y": buffer("u8", expect={"file": "x.bin"})}
    run(kernel("uint8_t* x, uint8_t* y", "y[t] = x[t];", buffers)).expect(0)


def test_unmet_requirements_skip(run):
    spec = add_one(requires={"sm": 900})
    assert run(spec).expect(77, "requires sm_900").cases[0]["status"] == "skip"
    run(spec, "--no-skips").expect(1)


def test_a_buffer_that_does_not_fit_is_found_before_it_is_filled(run):
    run(add_one(x={"shape": 2**50})).expect(3, "buffer x", "no room")


@pytest.mark.gpu
@pytest.mark.parametrize("attributes", ["__cluster_dims__(2)", "__block_size__((32, 1, 1), (2, 1, 1))"])
def test_the_grid_counts_blocks_with_compiled_in_clusters(run_on_gpu, attributes):
    spec = kernel(
        "int* y", "y[blockIdx.x] = gridDim.x;", {"y": buffer("i32", 6, expect=6)}, attributes=attributes, grid=6
    )
    outcome = run_on_gpu({**spec, "requires": {"sm": 90}})
    if outcome.code == 77:
        pytest.skip("needs sm_90")
    outcome.expect(0)


def test_dependent_and_prioritised_launches(run):
    spec = add_one(launch={"priority": -1})
    spec["launches"].append({"kernel": "nothing", "grid": 1, "block": 1, "dependent": True})
    run(spec).expect(0)
