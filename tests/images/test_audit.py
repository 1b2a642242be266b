"""`audit`: what it finds and measures, its gates, and its baselines."""

import collections
import json
import os
import re
import shutil
import struct
import zipfile

import pytest
from conftest import IMAGES, ROOT, TESTS
from specs import FATBIN
from test_inspect import CUBIN, HOST_OBJECT, PTX, toolkit_library

SCHEMA = json.loads((ROOT / "schemas" / "audit-report.schema.json").read_text())
AMD = IMAGES / "axpy.gfx90a.hsaco"


def reversal(count, name="k"):
    """PTX of a kernel that holds `count` values in registers at once."""
    loads = "".join(f"ld.volatile.global.u32 %r{at}, [%a+{4 * at}];\n" for at in range(count))
    stores = "".join(f"st.volatile.global.u32 [%a+{4 * at}], %r{count - 1 - at};\n" for at in range(count))
    start = f".reg .b64 %a;\n.reg .b32 %r<{count}>;\nld.param.u64 %a, [y];\n"
    return f".visible .entry {name}(.param .u64 y) {{\n{start}{loads}{stores}ret;\n}}\n"


def assemble(tool, output, *kernels, options=(), arch="sm_90"):
    tool.write("in.ptx", ".version 8.0\n.target sm_80\n.address_size 64\n" + "".join(kernels))
    (tool.directory / output).parent.mkdir(exist_ok=True)
    tool.shell("ptxas", f"-arch={arch}", *options, "in.ptx", "-o", output)
    (tool.directory / "in.ptx").unlink()
    return output


def library(tool, output, *images):
    tool("embed", *(f"k{index}={path}" for index, path in enumerate(images)), "-o", output).expect(0)
    return output


def wheel(tool, name, members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(tool.directory / name, "w", method, compresslevel=1) as archive:
        for path, data in members.items():
            archive.writestr(path, data)
    return name


def audit(tool, *arguments, code=0):
    report = json.loads(tool("audit", *arguments, "--json", "-").expect(code).stdout)
    if len(report["kernels"]) < 1000:
        pytest.importorskip("jsonschema").validate(report, SCHEMA)
    return report


def paths_in(report):
    return [file["path"] for file in report["files"]]


def changes(tool, before, after, *options, code):
    tool("audit", *before, "--json", "base.json").expect(0)
    return audit(tool, *after, "--baseline", "base.json", *options, code=code)["changes"]


def test_a_folder_and_its_wheel_give_the_same(tool):
    library(tool, "k.o", CUBIN)
    tool.write("tree/deep/k.fatbin", FATBIN.read_bytes())
    tool.write("tree/notes.txt", "not GPU code")
    tool.write("tree/empty", "")
    tool.write("tree/32-bit", b"\x7fELF\1\1\1".ljust(64, b"\0"))
    shutil.copy("/bin/true", tool.directory / "tree")
    tool.shell("gcc", "-shared", "k.o", "-o", "tree/libk.so")
    tool.shell("python3", "-m", "zipfile", "-c", "k.whl", "tree")
    folder, zipped = audit(tool, "tree"), audit(tool, "k.whl")
    assert paths_in(folder) == ["tree/deep/k.fatbin", "tree/libk.so"]
    assert json.dumps(zipped).replace("k.whl/", "") == json.dumps(folder)
    assert folder["stored_size"] == FATBIN.stat().st_size + CUBIN.stat().st_size
    for name in ("tree", "k.whl"):
        assert tool("audit", name).expect(0, "add_one").stderr == ""
    assert paths_in(audit(tool, ".", "--exclude", "libk.*", "--exclude", "./tree/*", "--exclude", "k.o")) == [
        "./k.whl/tree/deep/k.fatbin"
    ]


def test_a_file_counts_once_under_its_own_name(tool):
    tool.write("lib/libk.so.1", HOST_OBJECT.read_bytes())
    for link, target in {"libk.so": "libk.so.1", "dangling": "nowhere", "circle": ".", "outside": CUBIN}.items():
        (tool.directory / "lib" / link).symlink_to(target)
    os.mkfifo(tool.directory / "lib" / "pipe")
    report = audit(tool, "lib", "lib/libk.so", "--require-arch", "sm_90")
    assert (paths_in(report), report["warnings"]) == (["lib/libk.so.1", "lib/outside"], [])


def test_what_cannot_be_read_is_named_and_outranks_the_gates(tool):
    tool.write("tree/good.cubin", CUBIN.read_bytes())
    tool.write("tree/cut.cubin", CUBIN.read_bytes()[:2000])
    tool.write("tree/bad.o", HOST_OBJECT.read_bytes().replace(b"\x28\xb5\x2f\xfd", b"\x28\xb5\x2f\x00", 1))
    tool.write("tree/pointer.cubin", "oid sha256:0123")
    report = audit(tool, "tree", "absent", "--max-registers", 1, code=2)
    assert [error.partition(":")[0] for error in report["errors"]] == ["tree/bad.o", "tree/cut.cubin", "absent"]
    assert report["warnings"] == ["tree/pointer.cubin: despite its name, this is not GPU code"]
    assert paths_in(report) == ["tree/bad.o", "tree/good.cubin"]


@pytest.mark.parametrize(
    ("arguments", "phrase"),
    [
        (["/bin/sh"], "there is no GPU code in /bin/sh"),
        (["."], "there is no GPU code in ."),
        ([CUBIN, ROOT / "README.md"], "README.md: this is not a cubin"),
        ([CUBIN, "--max-size", "2 litres"], "--max-size takes a size"),
        ([CUBIN, "--max-stack", "-1"], "--max-stack takes a size"),
        ([CUBIN, "--max-registers", ""], "--max-registers takes a whole number"),
        ([CUBIN, "--threshold", "5"], "goes with --baseline"),
        ([CUBIN, "--baseline", TESTS / "compatibility/0.1.0/report.json"], "not a report of `cubin-tool audit"),
        ([CUBIN, "--baseline", "later.json"], "only version 1"),
        ([CUBIN, "--baseline", "later.json", "--json", "later.json"], "would be overwritten"),
    ],
)
def test_refusals(tool, arguments, phrase):
    tool.write("later.json", {"version": 2, "kernels": [], "files": []})
    tool("audit", *arguments).expect(2, phrase)


def test_figures_are_the_assemblers(tool):
    assemble(tool, "k.cubin", reversal(60), options=["-maxrregcount=32"])
    text = tool.shell("cuobjdump", "-res-usage", "-elf", "k.cubin").decode()
    [kernel] = audit(tool, "k.cubin")["kernels"]
    assert f"REG:{kernel['registers']} STACK:{kernel['stack']} " in text
    assert kernel["stack"] > 0
    assert kernel["spills"] == (text.count("SpillRefill") or None)  # Assemblers before CUDA 12.6 mark none.
    sections = tool.attempt("readelf", "-SW", "k.cubin").stdout.decode()
    assert kernel["code_size"] == int(re.search(r" \.text\.k +PROGBITS +\w+ \w+ (\w+)", sections)[1], 16)


def test_amd_code_is_measured(tool):
    [kernel] = audit(tool, AMD)["kernels"]
    size = re.search(r"(\d+) FUNC .* axpy$", tool.shell("readelf", "--dyn-syms", "-W", AMD).decode(), re.MULTILINE)[1]
    assert (kernel["arch"], kernel["code_size"], kernel["spills"]) == ("gfx90a", int(size), 0)


def test_debug_information_is_told_from_code(tool):
    tool.write("k.cu", "__global__ void k(int* y) { *y = 7; }")
    sizes = []
    for options in ([], ["--option=-lineinfo"]):
        tool("compile", "k.cu", "-o", "k.cubin", "--arch", "sm_90", *options).expect(0)
        sizes += audit(tool, "k.cubin")["architectures"]
    assert sizes[0]["code_size"] == sizes[1]["code_size"] > 0
    assert sizes[0]["debug_size"] + 200 < sizes[1]["debug_size"] < sizes[1]["size"]


def test_images_of_one_stream_share_its_bytes(tool):
    report = audit(tool, IMAGES / "concat.fatbin")
    assert report["stored_size"] == 1496
    assert sum(each["stored_size"] for each in report["architectures"]) == pytest.approx(1279, abs=2)


def test_it_agrees_with_cuobjdump_and_readelf(tool):
    path = toolkit_library("libcublas.so")
    report = audit(tool, path)
    section = re.search(r"\.nv_fatbin +PROGBITS +\w+ \w+ (\w+)", tool.shell("readelf", "-SW", path).decode())
    assert report["stored_size"] == int(section[1], 16)

    images, kernels = collections.Counter(), collections.Counter()
    for each in report["architectures"]:
        images[each["arch"], each["kind"]] = each["images"]
    for kernel in report["kernels"]:
        if kernel["kind"] == "cubin":
            reserved = 1024 * (kernel["shared"] > 0 and int(kernel["arch"][3:].rstrip("af")) >= 90)
            figures = kernel["registers"], kernel["stack"], kernel["shared"] + reserved
            kernels[(kernel["arch"], kernel["name"], *figures)] += kernel["copies"]

    their_images, their_kernels = collections.Counter(), collections.Counter()
    for part in tool.shell("cuobjdump", "-res-usage", path).decode().split("Fatbin ")[1:]:
        arch = re.search(r"arch = (\w+)", part)[1]
        their_images[arch, "cubin" if part.startswith("elf") else "ptx"] += 1
        reserved = 1024 * (int(arch[3:].rstrip("af")) >= 90)
        for name, *figures in re.findall(r"Function (\S+):\n +REG:(\d+) STACK:(\d+) SHARED:(\d+)", part):
            registers, stack, shared = map(int, figures)
            their_kernels[arch, name, registers, stack, shared * (shared > reserved)] += 1
    assert (images, kernels) == (their_images, their_kernels)


def test_the_largest_kernels_come_first(tool):
    assemble(tool, "k.cubin", reversal(2, "small"), reversal(60, "large"), reversal(20, "medium"))
    text = tool("audit", "k.cubin", "--top", 2).expect(0, "Largest kernels (2 of 3)").stdout
    assert re.findall("small|medium|large$", text, re.MULTILINE) == ["large", "medium"]
    tool("audit", "k.cubin", "--top", "all").expect(0, "small")


def test_identical_copies(tool):
    first = assemble(tool, "a.cubin", reversal(8, "shared"), reversal(2, "first"))
    second = assemble(tool, "b.cubin", reversal(8, "shared"), reversal(3, "second"))
    other_code = assemble(tool, "c.cubin", reversal(9, "shared"))
    tool("pack", first, "-o", "a.fatbin").expect(0)
    report = audit(tool, library(tool, "k.o", first, second, other_code), "a.fatbin")
    [images] = report["identical_images"]
    assert images["places"] == [{"file": "k.o", "number": 1}, {"file": "a.fatbin", "number": 1}]
    assert images["repeated_size"] == report["files"][1]["architectures"][0]["stored_size"]
    [size] = [kernel["code_size"] for kernel in report["kernels"] if kernel["copies"] == 2]
    assert report["identical_kernels"][0] == {"name": "shared", "repeats": 2, "repeated_size": 2 * size}
    assert [each["name"] for each in report["identical_kernels"]] == ["shared", "first"]


def test_required_architectures(tool):
    def require(code, inputs, *architectures, phrase=""):
        tool("audit", *inputs, *(f"--require-arch={each}" for each in architectures)).expect(code, phrase)

    only_90 = library(tool, "k.o", CUBIN)
    require(0, [only_90], "sm_90")
    require(1, [only_90], "sm_90", "sm_100", phrase="k.o: there is no image for sm_100; it has sm_90 cubin")
    require(1, [only_90, FATBIN], "sm_100", phrase="k.o: there is no image")
    require(1, [only_90, "/bin/sh"], "sm_90", phrase="/bin/sh: there is no image for sm_90; it has no GPU code")
    require(0, [CUBIN, IMAGES / "basic.sm_100a.cubin"], "sm_90", "sm_100")
    require(1, [CUBIN, PTX], "sm_80", phrase="the inputs have sm_75 PTX, sm_90 cubin")
    require(0, [only_90, library(tool, "amd.o", AMD)], "sm_90", "gfx90a")
    require(1, ["amd.o"], "sm_90")


def test_the_cubin_that_linking_adds_meets_no_requirement(tool):
    stub = assemble(tool, "stub.cubin", arch="sm_80")
    tool("audit", stub, "--require-arch", "sm_80").expect(0)
    tool("audit", library(tool, "k.o", stub, CUBIN), "--require-arch", "sm_80").expect(1, "it has sm_90 cubin")


def test_a_source_file_that_lacks_the_architecture_is_noticed(tool):
    mixed = library(tool, "k.o", CUBIN, assemble(tool, "old.cubin", reversal(2, "old"), arch="sm_80"))
    command = ["audit", mixed, "--require-arch", "sm_90"]
    tool(*command).expect(0, "warning: k.o: no code runs on sm_90 for 1 kernel, such as old")
    tool(*command, "--require-kernel", "old").expect(1, "there is no kernel `old` for sm_90")
    tool("audit", mixed, "--require-kernel", "old", "--require-kernel", "scale").expect(0)
    tool("audit", mixed, "--require-kernel", "add_on").expect(1, "add_one")


def test_limits_allow_exactly_their_value(tool):
    tool("audit", assemble(tool, "r2.cubin", reversal(2)), "--max-registers", 32).expect(0)
    tool("audit", assemble(tool, "r60.cubin", reversal(60)), "--max-registers", 32).expect(
        1, "r60.cubin: sm_90 cubin: k"
    )
    report = audit(tool, assemble(tool, "k.cubin", reversal(60), options=["-maxrregcount=32"]))
    [kernel] = report["kernels"]
    limits = {"max-registers": kernel["registers"], "max-stack": kernel["stack"], "max-size": report["stored_size"]}
    for gate, limit in limits.items():
        assert audit(tool, "k.cubin", f"--{gate}", limit)["failures"] == []
        assert [each["gate"] for each in audit(tool, "k.cubin", f"--{gate}", limit - 1, code=1)["failures"]] == [gate]
    tool("audit", CUBIN, "--max-size", "11.8KiB").expect(0)
    tool("audit", CUBIN, "--max-size", "11.8kB").expect(1, "11984 bytes, and --max-size is 11800")


def test_a_limit_says_what_it_cannot_see(tool):
    tool("audit", PTX, "--max-registers", 1).expect(0, "--max-registers checks nothing")
    unlinked = assemble(tool, "k.cubin", reversal(60), options=["-c", "-maxrregcount=32"])
    assert audit(tool, unlinked)["kernels"][0]["stack_is_minimum"]
    tool("audit", unlinked, "--max-stack", 0).expect(1, "bytes of stack")
    tool("audit", unlinked, "--max-stack", "1K").expect(0, "sees only the own frame")


@pytest.mark.parametrize("gate", ["--max-registers", "--max-stack", "--max-size", "--baseline"])
def test_an_empty_value_does_not_turn_a_gate_off(tool, gate):
    tool("audit", PTX, gate, "").expect(2)


def test_gates_say_which_architectures_they_pass_over(tool):
    cubin = assemble(tool, "k.cubin", reversal(2))
    tool.write("k80.ptx", ".version 8.0\n.target sm_80\n.address_size 64\n.visible .entry k() { ret; }\n")
    tool("audit", cubin, "k80.ptx", "--require-arch", "sm_80", "--max-stack", 0).expect(0, "checks nothing for sm_80")
    tool("audit", "k80.ptx", "--json", "base.json").expect(0)
    tool("audit", cubin, "--baseline", "base.json").expect(0, "the baseline has no sm_90 cubin")


def test_a_baseline_fails_on_growth_past_the_threshold(tool):
    small, large = [assemble(tool, "r2.cubin", reversal(2))], [assemble(tool, "r60.cubin", reversal(60))]
    assert changes(tool, small, small, code=0) == []
    assert changes(tool, large, small, code=0) == []
    failed = {each["figure"] for each in changes(tool, small, large, code=1) if each["fails"]}
    assert failed == {"code_size", "registers"}
    tool("audit", *large, "--baseline", "base.json").expect(
        1, "r60.cubin: sm_90 cubin: k: registers grew from", " in r2.cubin"
    )
    assert "registers" in [each["figure"] for each in changes(tool, small, large, "--threshold", "2000%", code=0)]


@pytest.mark.parametrize(("old", "new"), [("sm_90", "sm_90a"), ("sm_90a", "sm_90")])
def test_a_variant_that_replaces_an_architecture_is_compared_with_it(tool, old, new):
    before, after = assemble(tool, "a.cubin", reversal(2), arch=old), assemble(tool, "b.cubin", reversal(60), arch=new)
    failed = {(each["arch"], each["figure"]) for each in changes(tool, [before], [after], code=1) if each["fails"]}
    assert failed == {(new, "code_size"), (new, "registers")}
    tool("audit", before, after, "--baseline", "base.json").expect(0, f"the baseline has no {new} cubin")


def test_old_spills_pass_and_new_ones_fail(tool):
    spilling = [assemble(tool, "spills.cubin", reversal(60), options=["-maxrregcount=32"])]
    assert changes(tool, spilling, spilling, "--threshold", 0, code=0) == []
    grown = changes(tool, [assemble(tool, "k.cubin", reversal(60))], spilling, "--threshold", 1000, code=1)
    assert ("stack", 0) in [(each["figure"], each["before"]) for each in grown if each["fails"]]


def test_what_appeared_or_went_is_listed_and_passes(tool):
    before = [assemble(tool, "a.cubin", reversal(2), reversal(2, "gone")), PTX]
    after = [assemble(tool, "b.cubin", reversal(2), reversal(60, "fresh")), AMD]
    listed = {(each["change"], each.get("kernel", each.get("arch"))) for each in changes(tool, before, after, code=0)}
    assert {each for each in listed if each[0] != "grew"} == {
        ("appeared", "fresh"),
        ("appeared", "gfx90a"),
        ("went", "gone"),
        ("went", "sm_75"),
    }
    tool("audit", *after, "--baseline", "base.json").expect(0, "What appeared", "What went", "sm_90 cubin: gone")
    tool("audit", AMD, "--baseline", "base.json").expect(0, "the baseline has none of these kernels")


def test_a_total_that_grows_fails_although_no_kernel_does(tool):
    grown = changes(tool, [CUBIN], [library(tool, "k.o", *[CUBIN] * 8)], code=1)
    assert [(each["figure"], each["fails"]) for each in grown] == [("stored_size", True), ("size", True)]


def test_kernels_of_one_name_do_not_hide_each_others_growth(tool):
    small, medium, large = (assemble(tool, f"r{count}.cubin", reversal(count)) for count in (2, 30, 60))

    def compare(code, before, after):
        for folder, files in {"old": before, "new": after}.items():
            shutil.rmtree(tool.directory / folder, ignore_errors=True)
            (tool.directory / folder).mkdir()
            for name, images in files.items():
                library(tool, f"{folder}/{name}.o", *images)
        changes(tool, ["old"], ["new"], code=code)

    compare(1, {"a": [large, small]}, {"a": [large, medium]})
    compare(1, {"a": [small, small]}, {"a": [small, medium]})
    compare(1, {"a": [large], "b": [small]}, {"a": [small], "b": [large]})
    compare(0, {"a": [large, small]}, {"a": [small, large, large]})
    compare(0, {"a": [small]}, {"a": [small], "b": [large]})
    compare(0, {"a": [small], "b": [large]}, {"c": [large], "d": [small]})


@pytest.mark.parametrize(
    "symbol", ["_ZN12_GLOBAL__N_{}1kEPi", "_ZN11_INTERNAL_{}1kEPi", "__nv_static_4__{}_c__Z1kPi"], ids=str
)
def test_a_static_kernel_is_matched_although_its_symbol_changes(tool, symbol):
    before = assemble(tool, "a.cubin", reversal(2, symbol.format("a")))
    after = assemble(tool, "b.cubin", reversal(60, symbol.format("b")))
    assert {each["change"] for each in changes(tool, [before], [after], "--require-kernel", "k", code=1)} == {"grew"}


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
@pytest.mark.parametrize("is_zip64", [False, True])
def test_a_wheels_large_member_is_checked_and_leaves_no_file(tool, monkeypatch, method, is_zip64):
    if is_zip64:
        monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 100)
    monkeypatch.setenv("TMPDIR", str(tool.write("tmp/kept", "").parent))
    data = FATBIN.read_bytes() * 100
    wheel(tool, "k.whl", {"../../k": data}, method)
    assert tool("audit", "k.whl", "--max-size", len(data) - 1).expect(1, f"takes {len(data)} bytes")
    damaged = bytearray((tool.directory / "k.whl").read_bytes())
    damaged[len(damaged) // 2] ^= 1
    tool("audit", tool.write("k.whl", bytes(damaged))).expect(2, "k.whl/../../k: the zip archive is damaged")
    assert os.listdir(tool.directory / "tmp") == ["kept"]


def test_what_a_wheel_may_not_hold(tool):
    tool("audit", wheel(tool, "a.whl", {"k": CUBIN.read_bytes()}, zipfile.ZIP_BZIP2)).expect(2, "only deflate")
    tool("audit", wheel(tool, "b.whl", {"k.a": "!<thin>\n"})).expect(2, "b.whl/k.a: a thin archive")
    tool("audit", wheel(tool, "c.whl", {"k": CUBIN.read_bytes(), "d.zip": "PK"})).expect(0, "d.zip: a zip inside a zip")
    tool("audit", tool.write("e.whl", "<html>")).expect(2, "e.whl: this is not a zip archive")


def test_a_zip_that_expands_enormously_is_refused_before_it_is_read(tool):
    data = bytearray((tool.directory / wheel(tool, "k.whl", {"k": CUBIN.read_bytes()})).read_bytes())
    struct.pack_into("<I", data, data.index(b"PK\1\2") + 24, 2**31)
    tool("audit", tool.write("k.whl", bytes(data))).expect(2, "100 times a zip's size")


def zip_of_copies(tool, count, stated_count):
    """Its members all lead to the same data: empty, but for the cubin that comes last."""
    data = (tool.directory / wheel(tool, "k.whl", {"00000": "", "cubin": CUBIN.read_bytes()}, 0)).read_bytes()
    start, last = data.index(b"PK\1\2"), data.rindex(b"PK\1\2")
    entries = b"".join(data[start:last].replace(b"00000", b"%05d" % number) for number in range(count - 1))
    entries += data[last:-22]
    end = struct.pack("<4s4xHHII2x", b"PK\5\6", stated_count, stated_count, len(entries), start)
    return tool.write("k.whl", data[:start] + entries + end).name


@pytest.mark.parametrize(("count", "stated_count"), [(65535, 65535), (65537, 1)])
def test_a_zips_count_of_members_has_only_16_bits(tool, count, stated_count):
    assert paths_in(audit(tool, zip_of_copies(tool, count, stated_count))) == ["k.whl/cubin"]


def test_a_zip_that_lacks_members_or_whose_members_overlap(tool):
    tool("audit", zip_of_copies(tool, 2, 3)).expect(2, "the zip archive is damaged")
    data = (tool.directory / wheel(tool, "k.whl", {"k": CUBIN.read_bytes()})).read_bytes()
    start = data.index(b"PK\1\2")
    end = struct.pack("<4s4xHHII2x", b"PK\5\6", 3, 3, 3 * len(data[start:-22]), start)
    tool("audit", tool.write("k.whl", data[:start] + 3 * data[start:-22] + end)).expect(2, "more than its size")


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_a_zip_with_data_before_it_and_a_name_twice(tool):
    with zipfile.ZipFile(tool.directory / "k.whl", "w") as archive:
        for name, data in [("k", PTX.read_bytes()), ("k", CUBIN.read_bytes()), ("ones", b"\xff" * 400)]:
            archive.writestr(name, data)
    tool.write("k.whl", b"#" * 200 + (tool.directory / "k.whl").read_bytes())
    assert audit(tool, "k.whl")["stored_size"] == CUBIN.stat().st_size


def test_a_wheels_images_share_one_limit(tool):
    claim = bytearray((IMAGES / "tile_ir.fatbin").read_bytes())
    struct.pack_into("<Q", claim, 16 + 56, 2**30)
    outcome = tool("audit", wheel(tool, "k.whl", {f"k{number}": bytes(claim) for number in range(50)}))
    assert outcome.expect(2, "k.whl/k1: in its zip: ", "1000 times").stderr.count("\n") == 2


@pytest.mark.parametrize("name", ["k.o", "k.a", "k.whl"])
def test_memory_does_not_follow_the_file(tool, name):
    """Half of each part is images, and half is data to search."""
    count, repeats = (1024, 1) if name == "k.a" else (1, 1024)
    tool.write("part", CUBIN.read_bytes() * 4 * repeats + bytes(48_000 * repeats))
    tool("embed", "--raw", "part", "-o", "k.o").expect(0)
    if name == "k.a":
        tool.shell("ar", "qcS", name, *["k.o"] * count)
    if name == "k.whl":
        wheel(tool, name, {"k.o": (tool.directory / "k.o").read_bytes()}, zipfile.ZIP_STORED)
    tool.shell("gcc", TESTS / "helpers" / "peak_memory.c", "-o", "peak_memory")
    tool.shell("./peak_memory", "peak", tool.path, "audit", name, "--json", "report.json")
    assert json.loads((tool.directory / "report.json").read_text())["architectures"][0]["images"] == 4096
    assert int((tool.directory / "peak").read_text()) * 1024 < (tool.directory / name).stat().st_size / 3


def test_strict_fails_a_library_with_a_kernel_that_lacks_the_architecture(tool):
    old, new = assemble(tool, "a.cubin", reversal(2, "a"), arch="sm_80"), assemble(tool, "b.cubin", reversal(2, "b"))
    gate = ["audit", library(tool, "mixed.o", old, new), "--require-arch", "sm_90"]
    tool(*gate).expect(0, "warning: mixed.o: no code runs on sm_90")
    tool(*gate, "--strict").expect(1, "error: mixed.o: no code runs on sm_90")


def test_an_architecture_that_went_is_a_warning(tool):
    old, new = assemble(tool, "a.cubin", reversal(2), arch="sm_80"), assemble(tool, "b.cubin", reversal(2))
    tool("audit", old, new, "--json", "base.json").expect(0)
    tool("audit", old, "--baseline", "base.json").expect(0, "the baseline has sm_90 cubin, but the inputs have none")


def test_a_wheel_given_to_inspect_leads_here(tool):
    tool("inspect", wheel(tool, "k.whl", {"k.cubin": CUBIN.read_bytes()})).expect(2, "`cubin-tool audit`")
