"""`inspect` and `extract`, and host files as modules."""

import collections
import json
import re
import shutil
import struct
import subprocess
from pathlib import Path

import pytest
from conftest import CASES, IMAGES
from specs import FATBIN, add_one, buffer

CUBIN, PTX, HOST_OBJECT = (IMAGES / name for name in ("basic.sm_90.cubin", "basic.ptx", "basic.host.o"))
IN_FATBIN = ["cubin sm_80", "cubin sm_90", "cubin sm_100", "ptx sm_75"]

# Two translation units, each with a kernel of its own, a static one of the same name, and a static variable.
UNIT = """
static __constant__ int step;
static __global__ void twin(int* out) { *out = NUMBER; }
extern "C" __global__ void NAMED(kernel)(int* out) { *out = NUMBER + step; }
void* NAMED(keep)() { return (void*)twin; }
"""


def images_of(tool, path, *options):
    report = json.loads(tool("inspect", path, "--json", *options).expect(0).stdout)
    assert report["version"] == 1
    return report["images"]


def listing(tool, path, *options):
    return [f"{image['kind']} {image['arch']}" for image in images_of(tool, path, "--images", *options)]


def extracted(tool, path, *options):
    shutil.rmtree(tool.directory / "out", ignore_errors=True)
    paths = tool("extract", path, "-o", "out/deep", *options).expect(0).stdout.splitlines()
    return [(tool.directory / name).read_bytes() for name in paths]


def toolkit_library(name):
    nvcc = shutil.which("nvcc")
    path = nvcc and next(Path(nvcc).resolve().parent.parent.glob(f"lib*/{name}"), None)
    return path or pytest.skip(f"needs {name}")


@pytest.fixture(scope="module")
def units(tmp_path_factory):
    """A directory with the two units as objects: the first for sm_90 with PTX, the second also for sm_80 alone."""
    if not shutil.which("nvcc"):
        pytest.skip("needs nvcc")
    directory = tmp_path_factory.mktemp("units")
    (directory / "unit.cu").write_text(UNIT)

    def build(number, output, *options):
        names = [f"-DNUMBER={number}", f"-DNAMED(x)=x##{number}"]
        subprocess.run(
            ["nvcc", "-c", "-Xcompiler=-fPIC", *names, *options, "unit.cu", "-o", output], cwd=directory, check=True
        )

    build(1, "first.o", "-arch=sm_90")
    build(2, "second_with_a_long_name.o", "-arch=sm_90")
    build(2, "sm_80.o", "-gencode=arch=compute_80,code=sm_80")
    build(1, "relocatable.o", "-arch=sm_90", "-rdc=true")
    for archive, members in {"both.a": "second_with_a_long_name.o", "mixed.a": "sm_80.o"}.items():
        subprocess.run(["ar", "rc", archive, "first.o", members], cwd=directory, check=True)
    subprocess.run(
        ["nvcc", "-shared", "first.o", "second_with_a_long_name.o", "-o", "both.so"], cwd=directory, check=True
    )
    return directory


def unit_spec(module, kernel, expect, **buffers):
    launch = {"kernel": kernel, "grid": 1, "block": 1, "args": ["out"]}
    return {"module": str(module), "buffers": {"out": buffer("i32", 1, expect=expect), **buffers}, "launches": [launch]}


def test_json_describes_kernels_and_variables(tool):
    tool.shell("nvcc", "-cubin", "-arch=sm_90a", CASES.parent / "kernels" / "attributes.cu", "-o", "a.cubin")
    [image] = images_of(tool, "a.cubin")
    assert (image["kind"], image["arch"], image["size"]) == (
        "cubin",
        "sm_90a",
        (tool.directory / "a.cubin").stat().st_size,
    )
    kernels = {kernel["demangled"].partition("(")[0]: kernel for kernel in image["kernels"]}
    assert kernels["mixed"]["shared"] == 400
    assert [(each["offset"], each["size"]) for each in kernels["mixed"]["params"]] == [
        (0, 1),
        (16, 48),
        (64, 8),
        (72, 8),
    ]
    assert kernels["clustered"]["cluster"] == [2, 3, 1]
    assert kernels["ops::fill<float, 4u>"]["name"].startswith("_ZN3ops4fill")
    assert {"name": "taps", "space": "constant", "size": 12} in image["globals"]


def test_text_is_a_table_of_signatures(tool):
    assert tool("inspect", HOST_OBJECT, "--arch", "sm_90", "--kernel", "scale", "--kernel", "n*w").expect(0).stdout == (
        "Image 2: sm_90 cubin in .nv_fatbin, 11984 bytes\n"
        "  Registers  Shared  Stack  Launch        Kernel\n"
        "          8       0      0                ops::scale(double*, double)\n"
        "          8       0      0                ops::scale(float*, float)\n"
        "          8       0      0  block <= 128  narrow(8 bytes)\n"
    )
    assert (
        tool("inspect", CUBIN, "--images").expect(0).stdout
        == "Image  Kind   Arch   Bytes\n    1  cubin  sm_90  11984\n"
    )


def test_filters(tool):
    assert listing(tool, FATBIN) == IN_FATBIN
    assert listing(tool, FATBIN, "--arch", "sm_80", "--arch", "compute_75") == ["cubin sm_80", "ptx sm_75"]
    assert listing(tool, IMAGES / "basic.sm_100a.cubin", "--arch", "sm_100") == ["cubin sm_100a"]
    [image] = images_of(tool, CUBIN, "--kernel", "ops::*(float*")
    assert [kernel["name"] for kernel in image["kernels"]] == ["_ZN3ops5scaleEPff"]


@pytest.mark.parametrize("command", [["inspect"], ["inspect", "--images"], ["extract", "-o", "out"]], ids=str)
@pytest.mark.parametrize(
    ("arguments", "phrase"),
    [
        ([FATBIN, "--arch", "sm_120"], "no image for sm_120; it has sm_80 cubin"),
        ([FATBIN, "--kernel", "absent*"], "no kernel matches"),
        ([IMAGES / "truncated.cubin"], "truncated.cubin: truncated"),
        (["/bin/sh"], "holds no cubin"),
        ([CASES / "expected.tsv"], "not a cubin"),
    ],
)
def test_refusals(tool, command, arguments, phrase):
    assert tool(*command, *arguments).expect(2, phrase).stdout == ""
    assert not (tool.directory / "out").exists()


def test_extract_decompresses(tool):
    for source in (FATBIN, IMAGES / "basic.lz4.fatbin", HOST_OBJECT):
        [cubin, ptx] = extracted(tool, source, "--arch", "sm_90", "--arch", "sm_75")
        assert cubin == CUBIN.read_bytes()
        assert b"\0" not in ptx
        assert listing(tool, f"out/deep/{source.stem}.4.sm_75.ptx") == ["ptx sm_75"]


def test_a_damaged_image_does_not_hide_the_others(tool):
    data = HOST_OBJECT.read_bytes()
    damaged = tool.write("bad.o", data.replace(b"\x28\xb5\x2f\xfd", b"\x28\xb5\x2f\x00", 1))
    outcome = tool("inspect", damaged, "--json").expect(2, "bad.o: sm_80 cubin in .nv_fatbin: its zstd data is damaged")
    assert [image["number"] for image in json.loads(outcome.stdout)["images"]] == [2, 3, 4]
    tool("inspect", tool.write("bad.o", data.replace(b"\x50\xed\x55\xba", b"lost", 1))).expect(2, ".nv_fatbin: damaged")
    tool("inspect", tool.write("cut.o", data[:-100])).expect(2, "cut.o: truncated")


@pytest.mark.parametrize("output", ["data.o", "data.c"])
def test_embedded_images_come_back_from_a_stripped_program(tool, output):
    decoy = tool.write("decoy", b".version 9\0\x7fELF\2\1\0\x50\xed\x55\xba\1\0\x10\0" + b"\xff" * 16)
    tool("embed", "--raw", decoy, CUBIN, PTX, FATBIN, "-o", output, "--align", "1").expect(0)
    tool.shell("gcc", "-s", "-fno-toplevel-reorder", tool.write("main.c", "int main() {}"), output, "-o", "main")
    assert listing(tool, "main") == ["cubin sm_90", "ptx sm_75", *IN_FATBIN]
    assert extracted(tool, "main")[:2] == [CUBIN.read_bytes(), PTX.read_bytes()]
    tool.check(add_one(module="main"), "--arch", "sm_80", "--arch", "sm_120").expect(0)


def test_images_with_nothing_between_them_are_told_apart(tool):
    images = [PTX.read_bytes(), PTX.read_bytes(), CUBIN.read_bytes(), PTX.read_bytes()]
    header = b".version 8.0\n.target sm_80\n.address_size 64\n\0"
    tool.write("data", header + b"text before" + b"".join(images) + FATBIN.read_bytes() + images[0] + b"text after")
    tool.shell("objcopy", "-I", "binary", "-O", "default", "data", "data.o")
    found = extracted(tool, "data.o")
    assert (len(found), found[:4], found[-1]) == (9, images, images[0])


def test_archives_name_their_members(tool, units):
    places = {(image["member"], image["section"]) for image in images_of(tool, units / "both.a")}
    assert places == {("first.o", ".nv_fatbin"), ("second_with_a_long_name.o", ".nv_fatbin")}
    tool.shell("llvm-ar", "rc", "--format=bsd", "bsd.a", units / "second_with_a_long_name.o", CUBIN)
    assert {image["member"] for image in images_of(tool, "bsd.a")} == {"second_with_a_long_name.o", CUBIN.name}
    assert len(extracted(tool, units / "both.a", "--kernel", "kernel2")) == 2


@pytest.mark.parametrize("ar", ["ar", "llvm-ar"])
def test_a_thin_archive_is_read_relative_to_itself(tool, units, ar):
    (tool.directory / "lib").mkdir()
    member = tool.write("sm_80.o", (units / "sm_80.o").read_bytes())
    tool.write("both.a", (units / "both.a").read_bytes())
    tool.shell(ar, "rcT", "inner.a", "sm_80.o")
    tool.shell(ar, "rcT", "lib/thin.a", "both.a", "inner.a")
    members = {image["member"] for image in images_of(tool, "lib/thin.a")}
    assert members == {"first.o", "second_with_a_long_name.o", "../sm_80.o"}
    assert extracted(tool, "lib/thin.a") == extracted(tool, "both.a") + extracted(tool, "sm_80.o")
    tool.reported("run", unit_spec(tool.directory / "lib/thin.a", "kernel1", 1), "--device", "cpu").expect(0)
    (tool.directory / member).unlink()
    tool("inspect", "lib/thin.a").expect(2, "lib/thin.a: member ../sm_80.o", "No such file")


def archive_header(name, size):
    return f"{name:<48}{size:<10}`\n"


def test_thin_archives_may_refer_to_each_other(tool):
    names = "a.a/\nb.a/\nk.ptx/\n\n"
    members = "".join(archive_header(f"/{offset}", 0) for offset in (0, 5, 10))
    for name in ("a.a", "b.a"):
        tool.write(name, "!<thin>\n" + archive_header("//", len(names)) + names + members)
    tool.write("k.ptx", (IMAGES / "basic.ptx").read_bytes())
    assert [image["member"] for image in images_of(tool, "a.a")] == ["k.ptx"]


@pytest.mark.parametrize("before", ["", archive_header("empty/", 0)])
@pytest.mark.parametrize("name", ["#1/999999999", "/999999999", "a.o/"])
def test_an_archive_member_that_is_cut_off_is_refused(tool, before, name):
    tool("inspect", tool.write("bad.a", "!<arch>\n" + before + archive_header(name, 9999999998))).expect(2, "truncated")


def with_section(elf, name, change, copies=0):
    """The section gets the contents that `change` makes of its own, and its header is repeated."""
    (table,), (count, names_index) = struct.unpack_from("<Q", elf, 40), struct.unpack_from("<HH", elf, 60)
    headers = [bytearray(elf[table + 64 * index :][:64]) for index in range(count)]
    names = elf[struct.unpack_from("<Q", headers[names_index], 24)[0] :]
    [header] = [each for each in headers if names.startswith(name + b"\0", struct.unpack_from("<I", each)[0])]
    offset, size = struct.unpack_from("<QQ", header, 24)
    data = change(elf[offset : offset + size])
    struct.pack_into("<QQ", header, 24, len(elf), len(data))
    result = bytearray(elf + data + bytes(-len(elf + data) % 8))
    struct.pack_into("<Q", result, 40, len(result))
    struct.pack_into("<H", result, 60, count + copies)
    return bytes(result + b"".join(headers) + header * copies)


@pytest.mark.parametrize(("path", "name"), [(HOST_OBJECT, b".nv_fatbin"), (IMAGES / "axpy.gfx90a.hsaco", b".note")])
def test_sections_that_overlap_many_times(tool, path, name):
    tool.write("k", with_section(path.read_bytes(), name, lambda _: bytes(12 * 100_000), copies=60_000))
    tool("inspect", "k").expect(2, "its sections come to over 16 times its size")


def test_kernels_that_share_their_attributes(tool):
    cubin = with_section(CUBIN.read_bytes(), b".nv.info.add_one", lambda own: own + bytes(400_000))
    tool.write("k", with_section(cubin, b".symtab", lambda own: own * 100))
    tool("inspect", "k").expect(2, "its kernels' attributes come to over 16 times its size")


def test_a_thin_archive_that_lists_a_member_many_times(tool):
    tool.shell("ar", "rcS", "inner.a", HOST_OBJECT)
    tool.shell("ar", "qcST", "thin.a", *["inner.a"] * 40)
    tool("inspect", "thin.a").expect(2, "its members come to over 16 times its size")


def test_ptx_whose_kernels_all_reach_a_long_chain_of_calls(tool):
    start = ".version 8.0\n.target sm_80\n.address_size 64\n.shared .b32 s;\n.func f0() { st.shared.b32 [s], 0; }\n"
    chain = "".join(f".func f{number + 1}() {{ call f{number}; }}\n" for number in range(2000))
    kernels = [f".entry k{number}() {{ call f2000; }}\n" for number in range(2000)]
    tool.write("k.ptx", start + chain + "".join(kernels[:100]))
    assert {kernel["shared"] for kernel in images_of(tool, "k.ptx")[0]["kernels"]} == {4}
    tool("inspect", tool.write("k.ptx", start + chain + "".join(kernels))).expect(2, "over 16 for each of its bytes")


def test_a_message_lists_only_some_of_many_architectures(tool):
    entries = b"".join(struct.pack("<HHIQ12xI32x", 2, 0x101, 64, 0, 1000 + number) for number in range(1064))
    tool.write("k.fatbin", struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(entries)) + entries)
    tool("inspect", "k.fatbin", "--arch", "sm_90").expect(2, "sm_1063 cubin, and 1000 more")


@pytest.mark.parametrize("module", ["both.a", "both.so"])
@pytest.mark.parametrize("number", [1, 2])
def test_a_kernel_runs_with_its_own_units_variable(run, units, module, number):
    step = buffer("i32", 1, init=10, symbol="step")
    run(unit_spec(units / module, f"kernel{number}", 10 + number, step=step), "--strict").expect(0)


def test_a_relocatable_object_is_read(tool, units):
    assert {image["section"] for image in images_of(tool, units / "relocatable.o")} == {"__nv_relfatbin"}
    tool.reported("run", unit_spec(units / "relocatable.o", "kernel1", 1), "--device", "cpu").expect(0)


def test_a_name_in_two_units_is_warned_of(tool, units):
    [case] = tool.check(unit_spec(units / "both.a", "twin", 1)).expect(0, "first.o(.nv_fatbin)").cases
    assert [warning["kind"] for warning in case["warnings"]] == ["ambiguous"]


def test_a_kernel_whose_unit_lacks_the_architecture_is_unsupported(tool, units):
    tool.check(unit_spec(units / "mixed.a", "kernel1", 1), "--arch", "sm_90").expect(0)
    tool.check(unit_spec(units / "mixed.a", "kernel2", 2), "--arch", "sm_90").expect(3, "kernel2", "it has sm_80 cubin")
    tool.check(unit_spec(units / "mixed.a", "kernel2", 2)).expect(0)


def test_lto_is_listed_but_not_read(tool):
    tool.shell("nvcc", "-dc", "-gencode=arch=compute_90,code=lto_90", CASES / "kernels" / "basic.cu", "-o", "lto.o")
    assert [(image["kind"], image["kernels"]) for image in images_of(tool, "lto.o")] == [("lto", [])]
    tool("extract", "lto.o", "-o", "out").expect(3, "LTO IR")


@pytest.mark.parametrize("name", ["libcudadevrt.a", "libcublas.so", "libcurand.so"])
def test_counts_and_resources_agree_with_cuobjdump(tool, name):
    library = toolkit_library(name)
    images = images_of(tool, library)
    for kind, flag in (("cubin", "-lelf"), ("ptx", "-lptx")):
        theirs = re.findall(r"\.(sm_\d+)", tool.shell("cuobjdump", flag, library).decode())
        assert [image["arch"].rstrip("af") for image in images if image["kind"] == kind] == theirs

    cubins = [image for image in images if image["kind"] == "cubin"]
    reports = tool.shell("cuobjdump", "-res-usage", library).decode().split("Fatbin elf code:")[1:]
    compared = collections.Counter()
    for image, report in zip(cubins, reports, strict=True):
        rows = re.findall(r"Function (\S+):\n +REG:(\d+) STACK:(\w+) SHARED:(\d+)", report)
        theirs = {symbol: figures for symbol, *figures in rows}
        # From sm_90 on, cuobjdump counts the kilobyte that the system reserves in linked code. The driver does not.
        reserves = int(image["arch"][3:].rstrip("af")) >= 90 and image["section"] == ".nv_fatbin"
        for kernel in image["kernels"]:
            registers, stack, shared = theirs[kernel["name"]]
            assert (kernel["registers"], kernel["shared"]) == (int(registers), max(0, int(shared) - 1024 * reserves))
            assert kernel["stack"] is None or kernel["stack"] == int(stack)
            compared[image["arch"]] += 1
    assert len(compared) >= 3


def test_extracted_cubins_are_cuobjdumps(tool):
    library = toolkit_library("libcudadevrt.a")
    tool.shell("cuobjdump", "-xelf", "all", library)
    theirs = {path.read_bytes() for path in tool.directory.glob("*.cubin")}
    assert {data for data in extracted(tool, library) if data.startswith(b"\x7fELF")} == theirs != set()
