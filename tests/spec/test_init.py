"""`cubin-tool init`."""

import json

import pytest
from conftest import CASES, IMAGES, ROOT, TESTS
from specs import FATBIN


def starter(tool, module, *options):
    """Writes it into another directory, and has `check` accept it."""
    path = tool.write("specs/deep/new.json", "")
    tool("init", module, "-o", path, *options).expect(0)
    tool("check", path).expect(0)
    return json.loads(path.read_text())


def test_a_texture_gets_a_buffer(tool):
    tool.write("k.cu", "__global__ void k(cudaTextureObject_t image, float* y) { *y = tex2D<float>(image, 0, 0); }")
    tool("init", "k.cu", "-o", "k.json").expect(0)
    assert '{"texture": {"buffer": "image"}}' in (tool.directory / "k.json").read_text()
    tool("run", "k.json", "--device", "cpu").expect(0)


def test_source_gives_names_types_and_roles(tool):
    tool.write(
        "k ${x}.cu",
        """
        #include <cuda_fp16.h>
        // extern "C" __global__ void blend(int old);
        extern "C" __global__ void __launch_bounds__(128)
        blend(const __half* __restrict__ in, /* a, b */ const float4 *colours, unsigned char out[], float alpha,
              size_t count, bool, int2 corner) {}
    """,
    )
    spec = starter(tool, "k ${x}.cu")
    assert spec["module"] == "../../k $${x}.cu"
    assert spec["vars"] == {"count": 1024, "alpha": 1, "value6": 1}
    assert spec["buffers"] == {
        "input": {"type": "f16", "shape": "count", "init": {"uniform": [-1, 1]}},
        "colours": {"type": "f32", "shape": ["count", 4], "init": {"uniform": [-1, 1]}},
        "out": {"type": "u8", "shape": "count"},
    }
    arguments = ["input", "colours", "out", {"f32": "alpha"}, {"u64": "count"}, {"bool": "value6"}, {"i32": [1, 1]}]
    assert spec["launches"] == [{"kernel": "blend", "grid": "cdiv(count, 128)", "block": 128, "args": arguments}]


@pytest.mark.parametrize(
    "module",
    [FATBIN, IMAGES / "basic.sm_90.cubin", IMAGES / "basic.host.o", CASES / "kernels" / "basic.cu"],
    ids=lambda path: path.name,
)
def test_a_starter_for_add_one_has_its_count(tool, module):
    [launch] = starter(tool, module, "--kernel", "add_one")["launches"]
    assert [type(argument) for argument in launch["args"]] == [str, str, dict]


def test_a_starter_runs_and_warns_that_it_checks_nothing(tool, run):
    tool("init", FATBIN, "--kernel", "add_one", "-o", "new.json").expect(0)
    run(tool.directory / "new.json").expect(0, "checks no result")


def test_tritons_hidden_arguments_are_left_out(tool):
    spec = starter(tool, IMAGES / "triton" / "scaled_sum.ptx")
    assert spec["module"]["triton"].endswith("scaled_sum.json")
    [launch] = spec["launches"]
    assert (len(launch["args"]), "block" in launch) == (5, False)


@pytest.mark.parametrize(
    "source",
    [
        TESTS / "kernels" / "attributes.cu",
        CASES / "kernels" / "arguments.cu",
        CASES / "kernels" / "complex.cu",
        ROOT / "samples" / "kernels" / "matmul.cu",
    ],
    ids=lambda path: path.name,
)
def test_check_accepts_the_starter_of_every_kernel(tool, source):
    tool("compile", source, "-o", "k.cubin", "--arch", "sm_90").expect(0)
    kernels = json.loads(tool("inspect", "k.cubin", "--json").stdout)["images"][0]["kernels"]
    assert kernels
    for kernel in kernels:
        for module in (source, "k.cubin"):
            starter(tool, module, "--kernel", kernel["name"])


def test_templates_and_overloads_keep_the_name_that_finds_them(tool):
    spec = starter(tool, ROOT / "samples" / "kernels" / "reduce.cu", "--kernel", "sum<double>")
    assert (spec["launches"][0]["kernel"], spec["buffers"]["values"]["type"]) == ("sum<double>", "f64")
    assert (
        starter(tool, FATBIN, "--kernel", "_ZN3ops5scaleEPff")["launches"][0]["kernel"] == "ops::scale(float*, float)"
    )


def test_defines_shared_memory_and_constants(tool):
    tool.write("inc/scale.h", "__constant__ float scale;")
    tool.write(
        "k.cu",
        """#include <scale.h>
        __global__ void k(float* out, unsigned seed, int n) {
          extern __shared__ float tile[];
          *out = tile[TILE] * scale;
        }""",
    )
    spec = starter(tool, "k.cu", "-DTILE=4", "-I", "inc")
    assert spec["module"] == {"path": "../../k.cu", "defines": {"TILE": "4"}, "include": ["../../inc"]}
    assert (spec["vars"], spec["launches"][0]["shared"]) == ({"n": 1024, "seed": 32}, 16384)
    assert "__constant__ scale" in spec["description"]


def test_tritons_metadata_is_never_replaced(tool):
    for name in ("scaled_sum.ptx", "scaled_sum.json"):
        tool.write(name, (IMAGES / "triton" / name).read_bytes())
    tool("init", "scaled_sum.ptx", "-o", "scaled_sum.json", "--force").expect(2, "would be overwritten")
    tool.write("spec.json", tool("init", "scaled_sum.ptx").stdout)
    tool("check", "spec.json", "--json", "scaled_sum.json").expect(2, "would overwrite")


def test_refusals(tool):
    tool("init", FATBIN).expect(2, "6 kernels; choose one with --kernel", "\n  add_one")
    tool("init", FATBIN, "--kernel", "add_on").expect(2, "did you mean `add_one`")
    tool("init", ROOT / "samples" / "kernels" / "reduce.cu").expect(2, "name a template in full")
    tool("init", "absent.cu").expect(2, "absent.cu: cannot open")
    mine = tool.write("mine.json", "my work")
    tool("init", FATBIN, "--kernel", "nothing", "-o", mine).expect(2, "--force")
    assert mine.read_text() == "my work"
    tool("init", FATBIN, "--kernel", "nothing", "-o", mine, "--force").expect(0)
    assert json.loads(mine.read_text())["launches"][0]["args"] == []


def test_names_come_from_the_header_that_has_the_kernel(tool):
    tool.write("k.cuh", "__global__ void scale(const float* x, float* y, float alpha) { *y = alpha * *x; }")
    tool.write("main.cu", '#include "k.cuh"\n')
    assert json.loads(tool("init", "main.cu").stdout)["launches"][0]["args"] == ["x", "y", {"f32": "alpha"}]


@pytest.mark.parametrize("module", [FATBIN, ROOT / "samples" / "kernels" / "add_one.cu"], ids=["fatbin", "source"])
def test_a_module_in_place_of_a_spec_leads_here(tool, module):
    tool("run", module).expect(2, "this is a module, not a JSON spec; `cubin-tool init`")
