"""AMD code objects and bundles: reading them, and compiling them with the real hiprtc. None of this needs a GPU."""

import json
import os
import struct
import zlib

import pytest
from conftest import CASES, IMAGES, ROOT
from specs import axpy, buffer, kernel

GFX90A = IMAGES / "axpy.gfx90a.hsaco"
GFX942 = IMAGES / "axpy.rocm6.gfx942.hsaco"
SOURCE = CASES / "kernels" / "axpy.hip"


def images_in(tool, path, *options):
    return json.loads(tool("inspect", path, "--json", *options).expect(0).stdout)["images"]


def bundle(tool, *options):
    targets = "host-x86_64-unknown-linux-gnu,hipv4-amdgcn-amd-amdhsa--gfx90a,hipv4-amdgcn-amd-amdhsa--gfx942"
    inputs = [f"--input={path}" for path in (os.devnull, GFX90A, GFX942)]
    tool.shell("clang-offload-bundler-19", "--type=o", f"--targets={targets}", *inputs, "--output=made", *options)
    return (tool.directory / "made").read_bytes()


def recompressed(tool, version, method):
    """The other versions of the header, and the other method."""
    plain = bundle(tool)
    data = bundle(tool, "--compress")[24:] if method == "zstd" else zlib.compress(plain)
    sizes = {1: ("I", len(plain)), 2: ("II", 24 + len(data), len(plain)), 3: ("QQ", 32 + len(data), len(plain))}[
        version
    ]
    return b"CCOB" + struct.pack(f"<HH{sizes[0]}8x", version, method == "zstd", *sizes[1:]) + data


@pytest.mark.parametrize(("path", "arch"), [(GFX90A, "gfx90a"), (GFX942, "gfx942")])
def test_a_code_object_tells_its_arguments_without_the_hidden_ones(tool, path, arch):
    [image] = images_in(tool, path)
    [found] = image["kernels"]
    assert (image["kind"], image["arch"], image["globals"], found["name"]) == ("amdgpu", arch, [], "axpy")
    assert [(it["offset"], it["size"]) for it in found["params"]] == [(0, 4), (8, 8), (16, 8), (24, 8), (32, 4)]


@pytest.mark.parametrize(
    ("version", "method"), [(0, "none"), (1, "zstd"), (2, "zstd"), (3, "zstd"), (1, "zlib"), (2, "zlib")]
)
def test_bundles_are_read_alone_in_a_row_and_in_host_files(tool, version, method):
    contents = recompressed(tool, version, method) if version else bundle(tool)
    tool.write("k.bundle", contents)
    tool.write("two", contents + bytes(13) + contents)
    tool("embed", "k=k.bundle", "-o", "data.o", "--require-arch", "gfx942", "--require-kernel", "axpy").expect(0)
    tool.write("hipcc.s", '.section .hip_fatbin,"a"\n.incbin "two"\n.byte 0\n')
    tool.shell("gcc", "-c", "hipcc.s")
    for name, copies in (("k.bundle", 1), ("two", 2), ("data.o", 1), ("hipcc.o", 2)):
        found = [(it["arch"], it["compression"], it["kernels"][0]["name"]) for it in images_in(tool, name)]
        assert found == [("gfx90a", method, "axpy"), ("gfx942", method, "axpy")] * copies
    tool("extract", "data.o", "-o", "out", "--arch", "gfx942").expect(0)
    assert (tool.directory / "out" / "data.2.gfx942.hsaco").read_bytes() == GFX942.read_bytes()
    tool.check(axpy("hipcc.o"), "--arch", "gfx90a", "--arch", "gfx942:xnack-").expect(0)
    tool.check(axpy("k.bundle"), "--arch", "gfx1030").expect(3, "gfx90a code object", "--offload-arch=gfx1030")


def hip_object(tool, code, *options):
    declarations = 'struct dim3 { unsigned x, y, z; }; extern "C" int hipLaunchKernel(...);'
    tool.write("k.hip", declarations + code)
    tool.shell("clang++-19", "-c", "k.hip", "-nogpulib", "-nogpuinc", "-fno-hip-new-launch-api", "-w", "-O1", *options)


def test_a_managed_variable_has_its_own_size_and_is_no_buffer(tool):
    code = "__attribute__((managed)) int kept[100]; __attribute__((global)) void k() { kept[1] = 1; }"
    hip_object(tool, code, "--offload-arch=gfx90a")
    assert images_in(tool, "k.o")[0]["globals"] == [{"name": "kept", "space": "global", "size": 400}]
    spec = {"module": "k.o", "buffers": {"v": buffer("i32", 100, symbol="kept", init=0)}}
    tool.check(spec, "--arch", "gfx90a").expect(3, "kept is __managed__")
    hip_object(tool, code, "--offload-arch=gfx90a", "-fgpu-rdc")
    tool("inspect", "k.o").expect(2, "-fgpu-rdc, give the linked file")


def test_a_bundles_entry_must_be_what_it_says(tool):
    whole = bundle(tool)
    tool.write("mislabelled", whole.replace(b"amdhsa--gfx90a", b"amdhsa--gfx908", 1))
    tool.write("cut", whole.replace(struct.pack("<Q", GFX90A.stat().st_size), struct.pack("<Q", 3000), 1))
    packed = zlib.compress((tool.directory / "mislabelled").read_bytes())
    tool.write("packed", b"CCOB" + struct.pack("<HHI8x", 1, 0, len(whole)) + packed)
    wrong = ("gfx908", "holds code for gfx90a")
    for name, arch, phrase in (("mislabelled", *wrong), ("packed", *wrong), ("cut", "gfx90a", "truncated")):
        tool("inspect", name).expect(2, phrase)
        tool("embed", name, "-o", "k.o").expect(2, phrase)
        tool.check(axpy(name), "--arch", arch).expect(2, phrase)


def test_an_object_from_the_hip_compiler_is_read(tool):
    targets = ["--offload-arch=gfx90a:xnack+", "--offload-arch=gfx11-generic", "-mcode-object-version=6"]
    code = "__attribute__((global)) void scale(float* y, double by) { *y *= by; }"
    hip_object(tool, code, *targets, "--offload-compress")
    found = {(it["arch"], it["section"], it["kernels"][0]["demangled"]) for it in images_in(tool, "k.o")}
    assert found == {(arch, ".hip_fatbin", "scale(float*, double)") for arch in ("gfx90a:xnack+", "gfx11-generic")}


def test_an_embedded_code_object_is_found_again(tool):
    tool("embed", f"k={GFX90A}", "-o", "k.o").expect(0)
    assert [image["size"] for image in images_in(tool, "k.o")] == [GFX90A.stat().st_size]
    tool("embed", f"k={GFX90A}", "-o", "k.o", "--require-arch", "gfx908").expect(1, "there is no image for gfx908")


@pytest.mark.parametrize("form", ["object", "plain", "compressed"])
def test_a_cut_off_file_is_refused(tool, form):
    whole = GFX90A.read_bytes() if form == "object" else bundle(tool, *["--compress"] * (form == "compressed"))
    for length in (30, 100, len(whole) // 2, len(whole) - 1):
        tool.write("cut", whole[:length])
        tool("inspect", "cut").expect(2, "cut: ")
        tool("embed", "k=cut", "-o", "k.o").expect(2, "cut: ")


@pytest.mark.parametrize(
    ("arguments", "phrase"),
    [
        ([{"f32": 2}, "x", "b", "y"], "takes 5 arguments"),
        ([{"f64": 2}, "x", "b", "y", {"i32": 1}], "4 bytes"),
        ([{"f32": 2}, "x", {"i64": 0}, "y", {"i32": 1}], "a pointer"),
    ],
)
def test_arguments_are_held_against_the_metadata(tool, arguments, phrase):
    tool.check(axpy(GFX90A, args=arguments)).expect(2, phrase)


@pytest.mark.parametrize(
    ("launch", "phrase"),
    [
        ({"cluster": 2}, "gfx90a has no clusters"),
        ({"dependent": True}, "gfx90a has no dependent launches"),
        ({"shared": 65537}, "gfx90a allows 65536"),
        ({"grid": 2**26}, "4294967296 threads along one axis"),
    ],
)
def test_what_amd_lacks_is_refused_by_name(tool, launch, phrase):
    tool.check(axpy(GFX90A, **launch), "--arch", "gfx90a").expect(3, phrase)


def test_code_is_for_one_vendor(tool):
    tool.reported("run", axpy(GFX90A), "--device", "cpu").expect(3, "only gfx90a code object")
    tool.check(axpy(GFX90A), "--arch", "sm_90").expect(3, "no image runs on sm_90")
    tool.check(CASES / "pass" / "fatbin.json", "--arch", "gfx90a").expect(3, "no image runs on gfx90a")
    tool.check(axpy(GFX90A), "--arch", "gfx90a:fast+").expect(2, "not an architecture")


def test_init_writes_a_spec_that_check_accepts(tool):
    tool("init", GFX90A, "-o", "spec.json").expect(0)
    assert len(json.loads((tool.directory / "spec.json").read_text())["buffers"]) == 3
    tool("check", "spec.json", "--arch", "gfx90a").expect(0)


@pytest.mark.hiprtc
def test_compiling_gives_templates_variables_and_bounds_and_is_cached(tool):
    code = """#include "size.h"
        __device__ int counts[SIZE];
        template <class T> __global__ __launch_bounds__(128) void fill(T* y) {
          __shared__ T all[N]; all[threadIdx.x] = counts[1]; __syncthreads(); *y = all[counts[0]]; }"""
    tool.write("a dir/k.cu", code)
    tool.write("a dir/size.h", "#define SIZE 3")
    command = ["compile", "a dir/k.cu", "-o", "k.hsaco", "--arch", "gfx90a:xnack-", "-DN=32", "-v", "--depfile", "k.d"]
    command += ["--instantiate", "fill<int32_t>", "--option=--use_fast_math"]
    tool(*command).expect(0, "Compiled for", "_Z4fillIiEvPT_ fill<int32_t>")
    tool(*command).expect(0, "From the cache", "_Z4fillIiEvPT_ fill<int32_t>")
    tool.write("a dir/size.h", "#define SIZE 5")
    tool(*command).expect(0, "Compiled for")
    assert "size.h" in (tool.directory / "k.d").read_text()
    [image] = images_in(tool, "k.hsaco", "--arch", "gfx90a")
    assert (image["arch"], image["globals"]) == ("gfx90a:xnack-", [{"name": "counts", "space": "global", "size": 20}])
    assert [(it["shared"], it["max_block"]) for it in image["kernels"]] == [(128, [128, 1, 1])]
    tool("init", "k.hsaco", "-o", "spec.json").expect(0)
    tool("check", "spec.json", "--arch", "gfx90a:xnack-").expect(0)
    tool("check", "spec.json", "--arch", "gfx90a:xnack+").expect(3, "no image runs")


@pytest.mark.hiprtc
@pytest.mark.parametrize(
    ("source", "options", "code", "phrase"),
    [
        ("\n\noops;", ["--arch", "gfx90a"], 2, "k.hip:3:1: error"),
        ("", ["--arch", "gfx999"], 3, "does not know that architecture"),
        ("", ["--arch", "gfx1030:xnack+"], 3, "does not know that architecture"),
        ("", ["--arch", "gfx90a", "--instantiate", "k<int>"], 2, "no such kernel template"),
        ("", ["--arch", "gfx90a", "--option=--nonsense"], 2, "--nonsense"),
        ("", ["--arch", "sm_90"], 2, "write a .cubin or .ptx"),
        ("", ["--arch", "gfx90a"], 0, ""),
        ("template <int> __global__ void k() {} template __global__ void k<1>();", ["--arch", "gfx90a"], 0, ""),
        ("\ufefftypedef char int8_t;\n#warning mind", ["--arch", "gfx1030"], 0, "k.hip:2:2: warning: mind"),
    ],
)
def test_a_failure_to_compile_is_a_message(tool, source, options, code, phrase):
    scratch = tool.write("tmp/kept", "").parent
    environment = {**os.environ, "TMPDIR": str(scratch)}
    tool("compile", tool.write("k.hip", source).name, "-o", "k.hsaco", *options, env=environment).expect(code, phrase)
    assert ((tool.directory / "k.hsaco").exists(), os.listdir(scratch)) == (code == 0, ["kept"])


@pytest.mark.hiprtc
def test_source_means_what_it_does_to_hipcc(tool):
    code = """#include "value.h"
        #include <climits>
        #include <cstdint>
        #ifndef __HIP_PLATFORM_AMD__
        #error
        #endif
        static_assert(BESIDE && V == 4 && UCHAR_MAX == 255 && SIZE_MAX == UINT64_C(0) - 1);
        __global__ void k(uint_fast32_t* y) { HIP_DYNAMIC_SHARED(int, s) y[hipThreadIdx_x] = s[0]; }"""
    tool.write("source/k.hip", code)
    tool.write("source/value.h", "#define BESIDE 1")
    tool.write("other/value.h", "#define BESIDE 0")
    command = ["compile", "source/k.hip", "-o", "k.hsaco", "--arch", "gfx90a", "-I", "other", "-DV=4", "-v"]
    tool(*command).expect(0)
    for _ in range(2):  # The cache does not follow this option.
        tool(*command, "--option=-isystemother").expect(0, "Compiled for")


@pytest.mark.hiprtc
@pytest.mark.parametrize("header", ["../include/math.h", "../../../common.h", "source.hip"])
def test_a_quoted_include_finds_the_users_file_and_none_of_the_compilers(tool, header):
    tool.write("a/b/c/k.hip", f'#include "{header}"\nstatic_assert(IS_MINE);')
    tool.write(os.path.normpath(f"a/b/c/{header}"), "#define IS_MINE 1")
    environment = {**os.environ, "TMPDIR": str(tool.write("tmp/common.h", "#error another's").parent)}
    command = ["compile", "a/b/c/k.hip", "-o", "k.hsaco", "--arch", "gfx90a"]
    tool(*command, env=environment).expect(0)
    tool.write("a/b/c/k.hip", "static_assert(IS_MINE);")
    for options in (["-include", header], ["-Xclang", "-include", "-Xclang", f"{tool.directory}/a/b/c/{header}"]):
        tool(*command, *(f"--option={it}" for it in options), env=environment).expect(0)


@pytest.mark.parametrize(
    "target", [("k.cubin", "sm_90"), pytest.param(("k.hsaco", "gfx90a"), marks=pytest.mark.hiprtc)]
)
def test_options_act_in_the_same_order_for_either_vendor(tool, target):
    tool.write("first.h", "constexpr int kSeen = B;")
    tool.write("source/k.cu", "#ifdef A\n#error\n#endif\nstatic_assert(kSeen == 2 && C == 3 && _D == 4);")
    options = ["-DA", "-UA", "--pre-include=first.h", "--define-macro=B=2", "-DC=3", "-G", "-D_D=4"]
    tool("compile", "source/k.cu", "-o", target[0], "--arch", target[1], *(f"--option={it}" for it in options)).expect(
        0
    )


@pytest.mark.hiprtc
def test_tritons_hidden_arguments_are_supplied(tool):
    metadata = {"backend_name": "hip", "num_warps": 2, "warp_size": 64, "shared": 0, "profile_scratch_size": 0}
    spec = kernel("int* y, void* global_scratch, void* profile_scratch", "", {"y": buffer("i32")}, block=128)
    spec["module"]["triton"] = tool.write("k.meta", metadata).name
    tool.check(spec, "--arch", "gfx90a").expect(0)


@pytest.mark.hiprtc
def test_source_is_checked_for_either_vendor(tool):
    tool.check(axpy(SOURCE), "--arch", "gfx90a", "--arch", "gfx1030", "--arch", "sm_90").expect(0)
    tool("init", SOURCE, "--arch", "gfx90a").expect(0, '"slope"')
    wrapped = kernel("Box box", "*box.y = 1;", {"y": buffer("i32")}, [{"struct": ["y"]}], "struct Box { int* y; };")
    tool.check(wrapped, "--arch", "gfx90a").expect(0)
    mapped = kernel("Map map", "", {"y": buffer("f32", [64, 64])}, prelude="struct Map { char bytes[128]; };")
    mapped["launches"][0]["args"] = [{"tensor_map": {"buffer": "y", "box": [8, 32]}}]
    tool.check(mapped, "--arch", "gfx90a").expect(3, "gfx90a has no TMA")


@pytest.mark.hiprtc
@pytest.mark.parametrize("path", sorted((ROOT / "samples" / "specs").glob("*.json")), ids=lambda path: path.stem)
def test_a_sample_suits_amd_or_says_what_it_requires(tool, path):
    assert "requires" in json.loads(path.read_text()) or tool.check(path, "--arch", "gfx90a").code == 0


def test_a_missing_hiprtc_is_named(tool):
    environment = {**os.environ, "CUBIN_HIPRTC": "/absent"}
    tool("compile", SOURCE, "-o", "k.hsaco", "--arch", "gfx90a", env=environment).expect(3, "needs hiprtc", "/absent")
