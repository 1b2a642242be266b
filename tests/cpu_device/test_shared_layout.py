"""Shared variables are aligned as far as ptxas aligns them, and no further."""

import pytest
from specs import buffer, kernel

HEADER = ".version 8.0\n.target sm_90\n.address_size 64\n"


def test_addresses_have_the_low_bits_of_a_gpu(run, tool):
    offsets = {"late": 0x104, "aligned": 0x100, "tile": 0x10, "bar": 8, "first": 0, "dynamic": 0x110}
    stores = "".join(
        f"mov.u32 r, {name}; and.b32 r, r, 1023; st.global.u32 [y + {4 * index}], r;\n"
        for index, name in enumerate(offsets)
    )
    declarations = """.shared .b8 first[5]; .shared .b64 bar; .shared .b8 unused[64]; .shared .f32 tile[33];
        .shared .align 128 .b32 aligned; .shared .b32 late;"""
    body = f".reg .b32 r; .reg .b64 y; ld.param.u64 y, [out];\n{declarations}\n{stores}"
    tool.write("k.ptx", f"{HEADER}.extern .shared .align 16 .b8 dynamic[];\n.entry k(.param .u64 out) {{ {body} }}")
    buffers = {"y": buffer("u32", len(offsets), expect=list(offsets.values()))}
    launch = {"kernel": "k", "grid": 1, "block": 1, "args": ["y"]}
    run({"module": "k.ptx", "requires": {"sm": 90}, "buffers": buffers, "launches": [launch]}).expect(0)


def vector_load(declaration, first=0):
    body = f"""__shared__ int one; {declaration}
        if (t == 0) one = gridDim.x;
        tile[t + {first}] = t; __syncthreads();
        int4 v; asm volatile("ld.v4.b32 {{%0, %1, %2, %3}}, [%4];"
            : "=r"(v.x), "=r"(v.y), "=r"(v.z), "=r"(v.w) : "l"(tile + {first} + t % 8 * 4) : "memory");
        y[t] = v.x + v.y + v.z + v.w + one;"""
    return kernel("int* y", body, {"y": buffer("i32", expect="i % 8 * 16 + 7")})


def test_a_vector_access_needs_an_aligned_variable(tool):
    outcome = tool.reported("run", vector_load("__shared__ int tile[32];"), "--device", "cpu")
    outcome.expect(1, "offset 0 of the shared variable tile, which is misaligned", "__align__(16)")
    assert outcome.kinds == ["fault"]


@pytest.mark.parametrize(
    ("declaration", "first"), [("__shared__ __align__(16) int tile[32];", 0), ("__shared__ int tile[35];", 3)]
)
def test_a_vector_access_at_an_aligned_address_passes(run, declaration, first):
    run(vector_load(declaration, first), "--thorough", "--strict").expect(0)


def test_a_layout_that_is_not_known_is_aligned(tool):
    spec = vector_load("__shared__ int tile[32];")
    spec["module"]["options"] = ["-G"]
    tool.reported("run", spec, "--device", "cpu").expect(0)


@pytest.mark.parametrize(("alignment", "code"), [(16, 1), (128, 0)])
def test_a_box_needs_aligned_dynamic_memory(tool, alignment, code):
    body = f"""__shared__ long bar; extern __shared__ __align__({alignment}) int box[];
        const unsigned at = __cvta_generic_to_shared(&bar), to = __cvta_generic_to_shared(box);
        if (t == 0) asm volatile(
            "mbarrier.init.shared.b64 [%0], 1; fence.proxy.async; mbarrier.arrive.expect_tx.shared.b64 _, [%0], 128;"
            "cp.async.bulk.tensor.1d.shared::cluster.global.mbarrier::complete_tx::bytes [%1], [%2, {{0}}], [%0];"
            "{{ .reg .pred p; L: mbarrier.try_wait.parity.shared.b64 p, [%0], 0; @!p bra L; }}"
            :: "r"(at), "r"(to), "l"(&map) : "memory");
        __syncthreads(); y[t] = box[t];"""
    buffers = {"x": buffer("i32", init="i"), "y": buffer("i32", expect="i")}
    args = [{"tensor_map": {"buffer": "x", "box": [32]}}, "y"]
    prelude = "struct alignas(64) Map { char bytes[128]; };"
    spec = kernel("const __grid_constant__ Map map, int* y", body, buffers, args, prelude, shared=128)
    phrases = ["offset 0 of the dynamic shared memory, which is misaligned", "__align__(128)"]
    tool.reported("run", spec, "--device", "cpu").expect(code, *phrases * code)


@pytest.mark.parametrize("module", [{"path": "k.cu", "options": ["-rdc=true"]}, "k.o", "linked.cubin"], ids=str)
def test_code_that_nvlink_lays_out_is_aligned(tool, module):
    spec = vector_load("__shared__ int tile[32];")
    tool.write("k.cu", spec["module"]["code"])
    if module == "k.o":
        tool.shell("nvcc", "-dc", "-arch=sm_80", "k.cu", "-o", module)
    elif module == "linked.cubin":
        tool.shell("nvcc", "-dlink", "-cubin", "-rdc=true", "-lineinfo", "-arch=sm_80", "k.cu", "-o", module)
    tool.reported("run", {**spec, "module": module}, "--device", "cpu").expect(0)
