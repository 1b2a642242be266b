"""`pack`, `compile` to a fatbin, and the entries that the newest toolkits write."""

import re
import struct

import pytest
from conftest import CASES, IMAGES
from specs import FATBIN, add_one, buffer
from test_inspect import CUBIN, HOST_OBJECT, IN_FATBIN, PTX, extracted, images_of, listing

COMPRESSIONS = ["zstd", "lz4", "none"]
CONCAT, TILE = IMAGES / "concat.fatbin", IMAGES / "tile_ir.fatbin"
SEVEN = 'extern "C" __global__ void k(int* y) { *y = 7; }'


def packed(tool, *arguments):
    tool("pack", *arguments, "-o", "p.fatbin").expect(0)
    return (tool.directory / "p.fatbin").read_bytes()


def patched(path, offset, form, value):
    data = bytearray(path.read_bytes())
    struct.pack_into(form, data, offset, value)
    return bytes(data)


def seven(module):
    launch = {"kernel": "k", "grid": 1, "block": 1, "args": ["y"]}
    return {"module": module, "buffers": {"y": buffer("i32", 1, expect=7)}, "launches": [launch]}


def gpu_architecture(tool):
    return re.search(r"sm_\d+", tool("devices").expect(0).stdout)[0]


@pytest.mark.parametrize("compression", COMPRESSIONS)
def test_cuobjdump_reads_it(tool, compression):
    packed(tool, CUBIN, PTX, "--compress", compression)
    assert {image["compression"] for image in images_of(tool, "p.fatbin")} == {compression}
    tool.shell("cuobjdump", "-xelf", "all", "p.fatbin")
    assert [path.read_bytes() for path in tool.directory.glob("*.cubin")] == [CUBIN.read_bytes()]
    dump = tool.shell("cuobjdump", "-ptx", "p.fatbin").decode()
    assert ".entry add_one" in dump
    assert "code version = [{},{}]".format(*re.search(r"\.version (\d+)\.(\d+)", dump).groups()) in dump
    assert extracted(tool, "p.fatbin") == [CUBIN.read_bytes(), PTX.read_bytes()]


@pytest.mark.parametrize("name", ["basic.cuda12.sm_90.cubin", "basic.sm_90.cubin", "basic.sm_100a.cubin"])
def test_it_writes_what_fatbinary_writes(tool, name):
    image = f"--image3=kind=elf,sm={re.search(r'sm_([0-9a]+)', name)[1]},file={IMAGES / name}"
    if tool.attempt("fatbinary", "--create=theirs", "-64", "--compress=false", image).returncode != 0:
        pytest.skip("needs a fatbinary that knows this cubin")
    assert packed(tool, IMAGES / name, "--compress", "none") == (tool.directory / "theirs").read_bytes()


@pytest.mark.parametrize("path", [FATBIN, IMAGES / "basic.lz4.fatbin", TILE], ids=lambda path: path.name)
def test_entries_are_kept_as_they_are(tool, path):
    assert packed(tool, path) == path.read_bytes()


def test_pruning(tool):
    packed(tool, FATBIN, "--arch", "sm_90")
    assert len(tool.shell("cuobjdump", "-lelf", "p.fatbin").splitlines()) == 1
    packed(tool, HOST_OBJECT, "--arch", "compute_75", "--arch", "sm_100")
    assert listing(tool, "p.fatbin") == ["cubin sm_100", "ptx sm_75"]


def test_recompressing_keeps_the_options_for_ptx(tool):
    tool.shell("nvcc", "-fatbin", "-arch=sm_90a", "-Xptxas=-O1", tool.write("k.cu", SEVEN), "-o", "k.fatbin")
    packed(tool, "k.fatbin", "--compress", "lz4")
    assert b"ptxasOptions = -O1" in tool.shell("cuobjdump", "-ptx", "p.fatbin")
    assert (listing(tool, "p.fatbin"), extracted(tool, "p.fatbin")) == (
        listing(tool, "k.fatbin"),
        extracted(tool, "k.fatbin"),
    )


def test_images_of_different_code_are_warned_of(tool):
    assert tool("pack", CUBIN, PTX, "-o", "p.fatbin").expect(0).stderr == ""
    tool("pack", CONCAT, PTX, "-o", "p.fatbin").expect(0, "basic.ptx shares no kernel with the sm_80 cubin")


def test_a_repeated_image_is_packed_once(tool):
    packed(tool, FATBIN, CUBIN, HOST_OBJECT, "--arch", "sm_90")
    assert listing(tool, "p.fatbin") == ["cubin sm_90"]


@pytest.mark.parametrize(
    ("arguments", "phrase"),
    [
        ([CUBIN, IMAGES / "basic.cuda12.sm_90.cubin"], "each have their own sm_90 cubin"),
        (["two.fatbin"], "two.fatbin has more than one sm_80 cubin"),
        ([FATBIN, "--arch", "sm_90", "--arch", "sm_120"], "no image for sm_120"),
        ([IMAGES / "axpy.gfx90a.hsaco"], "this is gfx90a code object"),
        ([IMAGES / "truncated.cubin"], "truncated.cubin: truncated"),
        (["bad.fatbin"], "bad.fatbin: sm_75 PTX: its zstd data is damaged"),
        (["p.fatbin"], "would be overwritten"),
        ([CUBIN, "--compress", "gzip"], "--compress cannot be `gzip`"),
    ],
)
def test_refusals_leave_the_output(tool, arguments, phrase):
    tool.write("two.fatbin", FATBIN.read_bytes() + CONCAT.read_bytes())
    tool.write("bad.fatbin", FATBIN.read_bytes().replace(b"\x28\xb5\x2f\xfd", b"\x28\xb5\x2f\x00"))
    output = tool.write("p.fatbin", FATBIN.read_bytes())
    tool("pack", *arguments, "-o", "p.fatbin").expect(2, phrase)
    assert output.read_bytes() == FATBIN.read_bytes()


def test_compile_makes_a_fatbin(tool):
    tool.write("new.h", "")
    tool.write(
        "k.cu", '#if __CUDA_ARCH__ >= 900\n#include "new.h"\n#endif\ntemplate <int N> __global__ void f() {}\n' + SEVEN
    )
    architectures = [f"--arch={name}" for name in ("sm_80", "sm_90a", "compute_90", "sm_80")]
    outcome = tool("compile", "k.cu", *architectures, "-o", "k.fatbin", "--instantiate", "f<1>", "--depfile", "k.d")
    assert outcome.expect(0).text == "_Z1fILi1EEvv f<1>\n"
    assert (tool.directory / "k.d").read_text().count("new.h") == 2  # As a prerequisite, and in its empty rule.
    assert listing(tool, "k.fatbin") == ["cubin sm_80", "cubin sm_90a", "ptx sm_90"]
    assert len(tool.shell("cuobjdump", "-lelf", "-lptx", "k.fatbin").splitlines()) == 3
    tool.reported("run", seven("k.fatbin"), "--device", "cpu").expect(0)


def test_compile_refuses_what_is_only_for_a_fatbin(tool):
    tool.write("k.cu", "#if __CUDA_ARCH__ < 900\n#error old\n#endif")
    both = ["compile", "k.cu", "--arch", "sm_90", "--arch", "sm_80", "-o"]
    tool(*both, "k.cubin").expect(2, "only a .fatbin")
    tool(*both, "k.fatbin", "--compiler", "nvrtc").expect(2, "for sm_80: ", "old")
    tool("compile", "k.cu", "--arch", "sm_90", "--compress", "lz4", "-o", "k.ptx").expect(2, "goes with a .fatbin")
    tool("compile", "k.cu", "--arch", "gfx90a", "-o", "k.fatbin").expect(2, "write a .hsaco")
    assert [path.name for path in tool.directory.iterdir()] == ["k.cu"]


@pytest.mark.gpu
@pytest.mark.parametrize("compression", COMPRESSIONS)
@pytest.mark.parametrize("kind", ["sm", "compute"])
def test_the_driver_runs_each_compression(tool, run_on_gpu, compression, kind):
    """The driver gets the whole fatbin, which has only the one image that it could run."""
    architecture = gpu_architecture(tool).replace("sm", kind)
    options = ["--arch", architecture, "--compress", compression]
    tool("compile", CASES / "kernels" / "basic.cu", *options, "-o", "k.fatbin").expect(0)
    assert [image["compression"] for image in images_of(tool, "k.fatbin")] == [compression]
    run_on_gpu(add_one(module="k.fatbin")).expect(0, "1 passed")


@pytest.mark.gpu
@pytest.mark.parametrize("compression", COMPRESSIONS)
def test_the_driver_runs_nvccs_entries_recompressed(tool, run_on_gpu, compression):
    packed(tool, FATBIN, "--compress", compression)
    run_on_gpu(add_one(module="p.fatbin")).expect(0, "1 passed")


@pytest.mark.parametrize(
    ("name", "images"),
    [
        ("concat.fatbin", ["cubin sm_80", "cubin sm_90"]),
        ("concat_with_ptx.fatbin", ["ptx sm_90", "cubin sm_80", "cubin sm_90"]),
        (
            "concat.lz4.fatbin",
            ["ptx sm_90a", "ptx sm_120", *(f"cubin sm_{sm}" for sm in ("80", "90a", "100f", "100a", "120"))],
        ),
    ],
)
def test_concatenated_entries(tool, name, images):
    assert listing(tool, IMAGES / name) == images
    assert {kernel["name"] for image in images_of(tool, IMAGES / name) for kernel in image["kernels"]} == {"k"}
    packed(tool, IMAGES / name, "--compress", "none")
    assert listing(tool, "p.fatbin") == images
    tool.shell("cuobjdump", "-xelf", "all", "p.fatbin")
    theirs = [path.read_bytes() for path in sorted(tool.directory.glob("*.cubin"))]
    assert [data for data in extracted(tool, IMAGES / name) if data.startswith(b"\x7fELF")] == theirs


@pytest.mark.parametrize(("offset", "phrase"), [(80, "truncated"), (92, "lies outside"), (108, "truncated")])
def test_a_damaged_table_of_concatenated_images(tool, offset, phrase):
    tool("inspect", tool.write("bad.fatbin", patched(CONCAT, offset, "<I", 10**6))).expect(2, "bad.fatbin", phrase)


def test_a_stream_counts_whole_against_the_limit(tool):
    tool("inspect", tool.write("k.fatbin", patched(CONCAT, 72, "<Q", 2**30) * 2), "--images").expect(2, "1000 times")


def test_tile_ir(tool):
    assert listing(tool, TILE) == ["tile sm_90"]
    [bytecode] = extracted(tool, TILE)
    assert bytecode.startswith(b"\x7fTileIR")
    assert listing(tool, "out/deep/tile_ir.1.sm_90.tilebc") == ["tile any"]
    tool("embed", TILE, "out/deep/tile_ir.1.sm_90.tilebc", "-o", "k.o").expect(0)


def test_an_entry_of_an_unknown_kind_is_listed_and_kept(tool):
    data = patched(FATBIN, 16, "<H", 0x4000)
    tool.write("k.fatbin", data)
    assert listing(tool, "k.fatbin") == ["unknown sm_80", *IN_FATBIN[1:]]
    tool("inspect", "k.fatbin").expect(0, "Image 1: sm_80 entry of unknown kind 0x4000")
    tool("audit", "k.fatbin", "--require-arch", "sm_80").expect(1, "unknown")
    tool("embed", "k.fatbin", "--require-kernel", "add_one", "-o", "k.o").expect(0)
    assert extracted(tool, "k.fatbin")[0] in packed(tool, "k.fatbin", "--compress", "zstd")


def test_embed_takes_optix_ir_and_lto_ir(tool):
    tool.write("k.cu", SEVEN)
    tool.shell("nvcc", "-optix-ir", "-arch=sm_86", "k.cu", "-o", "k.optixir")
    tool.shell("nvcc", "-ltoir", "-dlto", "-arch=sm_90", "k.cu", "-o", "k.ltoir")
    assert listing(tool, "k.optixir") + listing(tool, "k.ltoir") == ["optix sm_86", "lto sm_90"]
    tool("embed", "k.optixir", "k.ltoir", "-o", "k.o").expect(0)
    for name in ("k.optixir", "k.ltoir"):
        data = (tool.directory / name).read_bytes()
        assert data in (tool.directory / "k.o").read_bytes()
        tool("embed", tool.write("cut", data[:30]), "-o", "cut.o").expect(2, "cut: truncated")


def test_the_stub_that_linking_adds_is_left_out(tool):
    tool.shell("nvcc", "-shared", "-Xcompiler=-fPIC", "-arch=sm_90", tool.write("k.cu", SEVEN), "-o", "libk.so")
    packed(tool, "libk.so")
    assert [len(image["kernels"]) for image in images_of(tool, "p.fatbin")] == [1, 1]


@pytest.mark.parametrize("other", ["__device__ float twice(float x) { return 2 * x; }", "__device__ int table[4];"])
def test_a_source_file_without_kernels_is_no_stub(tool, other):
    for name, source in {"a": SEVEN, "b": other}.items():
        tool.shell("nvcc", "-dc", "-gencode=arch=compute_90,code=sm_90", tool.write(f"{name}.cu", source))
    tool.shell("ar", "rc", "both.a", "a.o", "b.o")
    tool("pack", "both.a", "-o", "p.fatbin").expect(2, "more than one sm_90 cubin")


def test_an_output_that_is_named_as_an_object_is_refused(tool):
    tool("pack", HOST_OBJECT, "--arch", "sm_90", "-o", "pruned.o").expect(2, "pack writes a fatbin")
