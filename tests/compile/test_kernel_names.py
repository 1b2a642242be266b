"""Finding kernels and variables by name: patterns, enumerators, and the module of a symbol."""

import pytest
from specs import buffer

SOURCE = """enum class Mode { slow, fast };
template <class T, int N> __global__ void put(int* y) { *y = N; }
template __global__ void put<unsigned short, 1>(int*);
template __global__ void put<float, 2>(int*);
template __global__ void put<float*, 3>(int*);
namespace ops {
template <Mode M> __global__ void pick(int* y) { *y = 10 + int(M); }
template __global__ void pick<Mode::fast>(int*);
__global__ void twice(int* y) { *y = 20; }
__global__ void twice(float* y) { *y = 21; }
}
"""


def launching(name, value, module="k.cu"):
    launch = {"kernel": name, "grid": 1, "block": 1, "args": ["y"]}
    return {"module": module, "buffers": {"y": buffer("i32", 1, expect=value)}, "launches": [launch]}


@pytest.fixture(params=["k.cu", "k.ptx"])
def module(request, tool):
    tool.write("k.cu", SOURCE)
    tool("compile", "k.cu", "-o", "k.ptx", "--arch", "sm_80").expect(0)
    return request.param


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("put<*, 2>", 2),
        ("put<*,1>", 1),
        ("put<unsigned sh*, 1>", 1),
        ("put<float*, 3>", 3),
        ("pi*", 11),
        ("*::pick<*>", 11),
        ("tw*(int*)", 20),
        ("_ZN3ops4pick*", 11),
    ],
)
def test_a_star_stands_for_any_text(tool, module, name, value):
    tool.reported("run", launching(name, value, module), "--device", "cpu").expect(0)


@pytest.mark.parametrize(("name", "phrase"), [("put<*>", "matches 3 kernels"), ("put<*, 4>", "has no kernel")])
def test_a_pattern_must_match_exactly_one(tool, module, name, phrase):
    tool.check(launching(name, 0, module)).expect(2, phrase, "put<float, 2>")


def test_a_star_between_numbers_is_no_wildcard(tool):
    tool.write("k.cu", SOURCE + "template __global__ void put<int, 218>(int*);")
    tool("compile", "k.cu", "-o", "k.ptx", "--arch", "sm_80").expect(0)
    tool.check(launching("put<int, 2*8>", 16, "k.ptx")).expect(2, "has no kernel")


def test_a_pattern_does_not_see_the_instances_of_other_cases(tool):
    tool.write("k.cu", SOURCE)
    spec = launching("put<*, 2>", 2)
    spec["launches"].insert(0, {**spec["launches"][0], "kernel": "put<int, ${N}>"})
    outcome = tool.reported("run", {**spec, "sweep": {"N": [1, 2]}}, "--device", "cpu")
    assert [case["status"] for case in outcome.cases] == ["pass", "invalid"]


@pytest.mark.parametrize("module", ["k.ptx"], indirect=True)
def test_built_code_has_only_the_numbers_of_enumerators(tool, module):
    outcome = tool.check(launching("ops::pick<Mode::slow>", 10, module))
    assert "did you mean" not in outcome.expect(2, "only the numbers", "ops::pick<(Mode)1>").text


def test_a_symbol_buffer_names_its_module(tool, run):
    code = "__device__ int total;\n__global__ void add() { total += STEP; }\n"
    tool.write("a.cu", "#define STEP 1\n" + code)
    tool.write("b.cu", code)
    builds = [{"path": "b.cu", "defines": {"STEP": step}} for step in (2, 3)]
    launches = [{"kernel": "add", "module": module, "grid": 1, "block": 1} for module in ("a.cu", *builds)]
    buffers = {
        f"total{step}": buffer("i32", 1, symbol="total", module=module, init=10 * step, expect=11 * step)
        for step, module in enumerate(("./a.cu", *builds), 1)
    }
    run({"buffers": buffers, "launches": launches}).expect(0)
    tool.check({"buffers": buffers, "launches": launches[1:]}).expect(2, "no launch uses this module")
