"""Modules beyond plain CUDA images: Triton's, HIP source, swept templates; and TMA descriptors."""

import json
import os

import pytest
from conftest import CASES, IMAGES
from specs import buffer, kernel

TRITON = IMAGES / "triton"
METADATA = json.loads((TRITON / "scaled_sum.json").read_text())


def scaled_sum(tool, launch=None, **metadata):
    tool.write("meta.json", {key: value for key, value in {**METADATA, **metadata}.items() if value is not None})
    spec = json.loads((CASES / "pass" / "triton_ptx.json").read_text())
    spec["launches"][0].update(launch or {})
    return {**spec, "module": {"path": str(TRITON / "scaled_sum.ptx"), "triton": "meta.json"}}


@pytest.mark.parametrize(
    ("launch", "metadata", "phrase"),
    [
        ({"block": 64}, {}, "the block is [128, 1, 1]; leave it out"),
        ({"shared": 8}, {"shared": 16}, "needs 16 bytes"),
        ({}, {"name": "other"}, "describes the kernel other"),
        ({}, {"num_warps": 8}, "exactly [128, 1, 1]"),
        ({}, {"num_warps": None}, "not Triton's metadata"),
        ({}, {"num_ctas": 2}, "multiple of the cluster"),
        ({}, {"num_ctas": 2, "cluster_dims": [1, 2, 1]}, "[1, 2, 1]"),
        ({}, {"profile_scratch_size": None}, "takes 6 arguments"),
        ({"args": ["x"]}, {}, "takes 5 arguments"),
    ],
)
def test_what_disagrees_with_tritons_metadata_is_refused(tool, launch, metadata, phrase):
    tool.check(scaled_sum(tool, launch, **metadata)).expect(2, phrase)


@pytest.mark.parametrize(("bytes_per_block", "kinds"), [(128, []), (120, ["overrun"])])
def test_tritons_scratch_memory_is_allocated_for_each_block(tool, run, bytes_per_block, kinds):
    body = "scratch[blockIdx.x * 32 + t] = t; out[t] = scratch[blockIdx.x * 32 + t] + (profile != nullptr);"
    spec = kernel(
        "int* out, volatile int* scratch, int* profile",
        body,
        {"out": buffer("i32", expect="i")},
        prelude='extern "C"',
        grid=3,
    )
    del spec["launches"][0]["block"]
    spec["module"]["triton"] = "k.json"
    tool.write(
        "k.json",
        {**METADATA, "name": "k", "num_warps": 1, "global_scratch_size": bytes_per_block, "global_scratch_align": 128},
    )
    assert run(spec).kinds == kinds


def test_forgetting_tritons_metadata_is_pointed_out(tool):
    spec = {**scaled_sum(tool, {"block": 128}), "module": str(TRITON / "scaled_sum.ptx")}
    tool.check(spec).expect(2, "takes 7 arguments", 'metadata as "triton"')


def test_another_build_of_a_triton_kernel_brings_its_own_metadata(tool):
    spec = scaled_sum(tool, name="stale")
    tool.check(spec).expect(2)
    tool.check(spec, "--module", TRITON / "scaled_sum.cubin").expect(0)


def test_hip_source_runs_with_hips_own_names(tool, run):
    tool.write(
        "k.hip",
        """
        #include <hip/hip_bf16.h>
        #include <hip/hip_complex.h>
        #include <hip/hip_cooperative_groups.h>
        #include <hip/hip_fp16.h>
        #include <type_traits>
        __global__ void k(float* out) {
          HIP_DYNAMIC_SHARED(__half, halves)
          halves[hipThreadIdx_x] = __float2half(__lane_id());
          __syncthreads();
          float sum = __half2float(halves[hipBlockDim_x - 1 - hipThreadIdx_x]);
          for (int distance = warpSize / 2; distance > 0; distance /= 2) sum += __shfl_xor(sum, distance);
          const int odd = __popcll(__ballot(hipThreadIdx_x % 2)) + __any(0) + __all(1);
          out[hipThreadIdx_x] = sum + odd + float(hip_bfloat16(2.f)) + hipCabsf(make_hipFloatComplex(3, 4));
        }
    """,
    )
    launch = {"kernel": "k", "grid": 1, "block": 32, "shared": 64, "args": ["out"]}
    run({"module": "k.hip", "buffers": {"out": buffer("f32", expect="496 + 17 + 2 + 5")}, "launches": [launch]}).expect(
        0
    )


def swept_template(values):
    spec = kernel(
        "int* out",
        "static_assert(N < 100); out[t] = N;",
        {"out": buffer("i32", expect="n")},
        prelude="template <int N>",
        top={"sweep": {"n": values}},
    )
    spec["launches"][0]["kernel"] = "k<${n}>"
    return spec


def test_a_sweep_over_template_arguments_compiles_once(tool, device):
    cache = tool.directory / "cache"
    tool.write("spec.json", swept_template(list(range(20))))
    tool("run", "spec.json", "--device", device, env={**os.environ, "CUBIN_CACHE_DIR": str(cache)}).expect(
        0, "20 passed"
    )
    assert len(list(cache.glob("*/*"))) == 1


def test_an_instance_that_does_not_compile_costs_only_its_case(run):
    assert [case["status"] for case in run(swept_template([1, 100, 2])).cases] == ["pass", "invalid", "pass"]


def test_a_case_does_not_see_its_siblings_instances(tool):
    spec = swept_template([1])
    spec["module"]["code"] += "template <int> __global__ void other() {}"
    spec["sweep"] = {"n": [1], "name": ["k<1>", "k"]}
    spec["launches"] = [{**spec["launches"][0], "kernel": "${name}"}, {"kernel": "other<0>", "grid": 1, "block": 1}]
    assert [case["status"] for case in tool.check(spec).cases] == ["pass", "invalid"]


def copy_tile(shape=(24, 96), **keys):
    spec = json.loads((CASES / "pass" / "tensor_map.json").read_text())
    spec["launches"][0]["args"][1]["tensor_map"].update(keys)
    spec["buffers"]["a"]["shape"] = list(shape)
    spec["buffers"]["y"]["expect"] = 0
    return {**spec, "module": str(CASES / "kernels" / "hopper.cu")}


@pytest.mark.parametrize(
    ("spec", "phrase"),
    [
        (copy_tile(box=[8]), "the box has 1 size, but a has the shape [24, 96]"),
        (copy_tile(box=[257, 32]), "at most 256"),
        (copy_tile(box=[8, 3]), "multiple of 16 bytes long, but these have 12"),
        (copy_tile(swizzle=16), "32, 64 or 128"),
        (copy_tile(swizzle=64), "at most 64 bytes, but these have 128"),
        (copy_tile(buffer="b"), "no buffer `b`"),
        (copy_tile(shape=[24, 95]), "those of a have 380"),
        (copy_tile(shape=[0, 96]), "1 to 2^32 elements"),
        (copy_tile(shape=[1] * 6), "1 to 5 axes"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_tensor_map_that_the_hardware_would_refuse(tool, spec, phrase):
    tool.check(spec).expect(2, phrase)


@pytest.mark.gpu
def test_a_swizzled_tile_arrives_swizzled(run_on_gpu):
    spec = copy_tile(swizzle=128)
    source = (CASES / "kernels" / "hopper.cu").read_text().replace("alignas(128) float", "alignas(1024) float")
    spec["buffers"]["y"]["expect"] = "a[8 + i0, 32 + (i1 ^ 4 * i0)]"
    outcome = run_on_gpu({**spec, "module": {"code": source}})
    if outcome.code == 77:
        pytest.skip("needs sm_90")
    outcome.expect(0)


LINEINFO = CASES / "modules" / "lineinfo.sm_90.cubin"


def test_the_ptx_inside_a_cubin_is_extracted(tool):
    names = tool("extract", LINEINFO, "-o", ".").expect(0).stdout.split()
    assert [name.rpartition("sm_90")[2] for name in names] == [".cubin", ".ptx"]
    spec = json.loads((CASES / "modules" / "ptx_in_cubin.json").read_text())
    tool.reported("run", {**spec, "module": names[1]}, "--device", "cpu").expect(0)


def test_the_ptx_inside_a_cubin_tells_the_types_of_parameters(tool):
    tool.write("k.cu", 'extern "C" __global__ void k(float x) {}')
    spec = {"module": "k.cubin", "launches": [{"kernel": "k", "grid": 1, "block": 1, "args": [{"i32": 1}]}]}
    tool("compile", "k.cu", "-o", "k.cubin", "--arch", "sm_90", "--option=-lineinfo").expect(0)
    tool.check(spec).expect(2, "is a float")
