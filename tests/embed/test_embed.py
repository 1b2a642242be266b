"""`cubin-tool embed` writing objects, judged by real compilers and linkers."""

import os
import resource
import shutil
import signal
import struct

import pytest
from conftest import CASES, IMAGES, TESTS
from linking import DUMP, LINKERS, STRICT, awkward_bytes, has_executable_stack, sections_of, symbols_of
from specs import FATBIN

CUBIN = IMAGES / "basic.sm_90.cubin"


@pytest.mark.parametrize("linker", LINKERS)
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("image", ["basic.sm_90.cubin", "basic.ptx"])
def test_bytes_come_back_from_a_linked_c_program(tool, linker, compiler, image):
    tool("embed", f"data={IMAGES / image}", "-o", "data.o", "--declarations", "data.h").expect(0)
    tool.write("dump.c", DUMP)
    tool.shell(compiler, "-std=c99", *STRICT, "-fPIE", "-pie", linker, "dump.c", "data.o", "-o", "dump")
    assert tool.shell("./dump") == (IMAGES / image).read_bytes()
    assert not has_executable_stack(tool, "dump")


@pytest.mark.parametrize("contents", [awkward_bytes(), b""], ids=["awkward", "empty"])
def test_any_bytes_come_back(tool, contents):
    tool("embed", "--raw", tool.write("data", contents), "-o", "data.o", "--declarations", "data.h").expect(0)
    tool.write("dump.cpp", DUMP)
    tool.shell("g++", "-std=c++11", *STRICT, "dump.cpp", "data.o", "-o", "dump")
    assert tool.shell("./dump") == contents


def test_symbols_are_named_after_the_files_and_are_read_only(tool):
    odd = tool.write("sm=90/2 kernels.fatbin", FATBIN.read_bytes())
    tool("embed", FATBIN, odd, f"named={FATBIN}", "-o", "all.o").expect(0)
    symbols = {tuple(line.split()[1:]) for line in tool.shell("nm", "all.o").decode().splitlines()}
    names = ["basic_fatbin", "_2_kernels_fatbin", "named"]
    assert symbols == {("R", name + suffix) for name in names for suffix in ("", "_end", "_size")}


@pytest.mark.parametrize(
    ("options", "sizes"),
    [
        (["--symbols", "objcopy"], {"_binary_k_start": 11984, "_binary_k_end": 1, "_binary_k_size": 0}),
        (["--symbols", "tvm-ffi"], {"__tvm_ffi__cubin_k": 11984, "__tvm_ffi__cubin_k_end": 1}),
        (["--size-type", "u32", "--rename", "k_size=kLength"], {"k": 11984, "k_end": 1, "kLength": 4}),
        (["--size-type", "none", "--rename", "k=k_end", "--rename", "k_end=k"], {"k_end": 11984, "k": 1}),
    ],
)
def test_naming_schemes(tool, options, sizes):
    tool("embed", f"k={CUBIN}", "-o", "k.o", *options).expect(0)
    assert {name: symbol.size for name, symbol in symbols_of(tool, "k.o").items()} == sizes


def test_a_32_bit_size_is_declared_and_read_as_one(tool):
    tool("embed", f"data={CUBIN}", "-o", "data.o", "--declarations", "data.h", "--size-type", "u32").expect(0)
    tool.write("dump.c", DUMP + "typedef char is_narrow[sizeof data_size == 4 ? 1 : -1];\n")
    tool.shell("gcc", "dump.c", "data.o", "-o", "dump")
    assert tool.shell("./dump") == CUBIN.read_bytes()


@pytest.mark.parametrize("output", ["data.o", "data.c"])
def test_section_alignment_and_visibility(tool, output):
    options = ["--section", ".gpu_code", "--align", "0x2000", "--visibility", "default"]
    tool("embed", f"data={CUBIN}", "-o", output, *options).expect(0)
    tool.shell("gcc", "-shared", "-fPIC", output, "-o", "data.so")
    section = sections_of(tool, "data.so")[".gpu_code"]
    assert (section.flags, section.alignment, section.size) == ("A", 0x2000, CUBIN.stat().st_size + 1)
    assert {"data", "data_end", "data_size"} <= set(tool.shell("nm", "-D", "data.so").decode().split())


@pytest.mark.parametrize("linker", LINKERS)
def test_two_libraries_that_embed_one_name_keep_their_own(tool, linker):
    for name in "ab":
        tool("embed", "--raw", f"data={tool.write(name, name)}", "-o", "data.o").expect(0)
        tool.write("get.c", f"extern const char data[];\nint get_{name}(void) {{ return data[0]; }}")
        tool.shell("gcc", "-shared", "-fPIC", linker, "get.c", "data.o", "-o", f"lib{name}.so")
    tool.write("main.c", "#include <stdio.h>\nint get_a(), get_b(); int main() { putchar(get_a()); putchar(get_b()); }")
    tool.shell("gcc", "main.c", "./liba.so", "./libb.so", "-o", "main")
    assert tool.shell("./main") == b"ab"


@pytest.mark.parametrize("linker", LINKERS)
def test_a_program_can_use_exported_data(tool, linker):
    tool("embed", f"data={CUBIN}", "-o", "data.o", "--declarations", "data.h", "--visibility", "default").expect(0)
    tool.shell("gcc", "-shared", linker, "data.o", "-o", "libdata.so")
    tool.shell("gcc", linker, tool.write("dump.c", DUMP), "./libdata.so", "-o", "dump")
    assert tool.shell("./dump") == CUBIN.read_bytes()


def test_a_fatbin_with_a_ruined_image_is_refused(tool):
    tool("embed", tool.write("bad", FATBIN.read_bytes().replace(b"\x7fELF", bytes(4), 1)), "-o", "a.o").expect(
        2, "damaged"
    )
    tool.write("bad", FATBIN.read_bytes()[:-300] + bytes(300))
    tool("embed", "bad", "-o", "a.o", "--require-arch", "sm_75").expect(2, "zstd data is damaged")


def test_the_linker_can_drop_an_unused_input(tool):
    unused = tool.write("unused", "a recognisable text")
    tool("embed", "--raw", f"data={CUBIN}", unused, "-o", "data.o", "--declarations", "data.h").expect(0)
    tool.shell("gcc", tool.write("dump.c", DUMP), "data.o", "-Wl,--gc-sections", "-o", "dump")
    assert tool.shell("./dump") == CUBIN.read_bytes()
    assert unused.read_bytes() not in (tool.directory / "dump").read_bytes()


@pytest.mark.parametrize(
    ("target", "compiler_options", "linker_options", "shown"),
    [
        ("x86_64-linux-gnu", ["-fcf-protection"], ["-z", "cet-report=error"], "IBT, SHSTK"),
        ("aarch64-linux-gnu", ["-mbranch-protection=standard"], ["-z", "force-bti"], "BTI, PAC"),
        ("powerpc64le-linux-gnu", [], [], "abiv2"),
        ("riscv64-linux-gnu", ["-mno-relax"], [], "double-float ABI"),
    ],
)
@pytest.mark.parametrize("merges", [False, True], ids=["alone", "merged"])
def test_objects_link_with_code_for_each_target(tool, target, compiler_options, linker_options, shown, merges):
    tool.write("get.c", "extern const char data[];\nint get(int at) { return data[at]; }")
    tool.shell("clang", f"--target={target}", "-fPIC", *compiler_options, "-c", "get.c")
    tool("embed", f"data={FATBIN}", "--target", target, "-o", "data.o", *["--merge", "get.o"] * merges).expect(0)
    objects = ["data.o"] if merges else ["get.o", "data.o"]
    tool.shell("ld.lld", "-shared", "--fatal-warnings", "--no-undefined", *linker_options, *objects, "-o", "data.so")
    assert shown in tool.shell("readelf", "-hn", "data.so").decode()
    assert not has_executable_stack(tool, "data.so")


@pytest.mark.parametrize("linker", LINKERS)
def test_more_inputs_than_a_section_index_holds(tool, linker):
    count = 66_000
    for digit in range(10):
        tool.write(str(digit), str(digit))
    tool.write("inputs", "".join(f"n{index}={index % 10}\n" for index in range(count)))
    tool("embed", "--raw", "@inputs", "-o", "all.o").expect(0)
    picked = [0, 65_271, 65_279, 65_283, 65_537, count - 1]
    uses = "".join(f"extern const char n{index}[]; putchar(n{index}[0]);" for index in picked)
    tool.write(
        "main.c", f"#include <stdio.h>\nint main() {{ {uses} extern long n65999_size; return n65999_size - 1; }}"
    )
    tool.shell("gcc", linker, "main.c", "all.o", "-o", "main")
    assert tool.shell("./main").decode() == "".join(str(index % 10) for index in picked)


def peak_mebibytes(tool, *arguments):
    tool.shell("gcc", TESTS / "helpers" / "peak_memory.c", "-o", "peak_memory")
    tool.shell("./peak_memory", "peak", tool.path, *arguments)
    return int((tool.directory / "peak").read_text()) / 1024


@pytest.mark.parametrize("output", ["large.o", "/dev/null"])
def test_a_large_fatbin_is_checked_and_copied_in_little_memory(tool, output):
    entries = FATBIN.read_bytes()[16:] * 2500
    large = tool.write("large.fatbin", FATBIN.read_bytes()[:8] + struct.pack("<Q", len(entries)) + entries)
    assert peak_mebibytes(tool, "embed", large, "-o", output, "--format", "object") < 32
    if output == "large.o":
        assert (tool.directory / output).read_bytes()[65536:].startswith(large.read_bytes())
    shutil.rmtree(tool.directory)


def test_more_than_2_gib_links(tool):
    size = 2**31 + 4096
    if shutil.disk_usage(tool.directory).free < 3 * size:
        pytest.skip("needs 7 GB of disk")
    with open(tool.directory / "huge", "wb") as huge:
        huge.seek(size - 1)
        huge.write(b"Z")
    tool.write("small", "s")
    try:
        tool("embed", "--raw", "huge", "-o", "huge.c").expect(2, "huge: compilers cannot read 2 GiB")
        tool("embed", "--raw", "huge", "small", "-o", "huge.o", "--declarations", "huge.h").expect(0, "-mcmodel=medium")
        tool.write(
            "main.c",
            '#include "huge.h"\nint main() { return huge[huge_size - 1] + huge_end[-1] + small[0] != 2 * 90 + 115; }',
        )
        tool.shell("gcc", "-mcmodel=medium", "-Wl,--build-id=none", "main.c", "huge.o", "-o", "main")
        tool.shell("./main")
    finally:
        shutil.rmtree(tool.directory)


@pytest.mark.parametrize("output_format", ["object", "header", "source"])
def test_output_depends_only_on_the_contents_and_the_name(tool, output_format):
    elsewhere = tool.write("elsewhere/basic.fatbin", FATBIN.read_bytes())
    tool("embed", FATBIN, "-o", "first", "--format", output_format).expect(0)
    tool("embed", elsewhere.name, "-o", "second", "--format", output_format, cwd=elsewhere.parent).expect(0)
    assert (tool.directory / "first").read_bytes() == (elsewhere.parent / "second").read_bytes()


def test_no_other_program_is_needed_and_no_shell_is_ever_started(tool):
    tool("embed", FATBIN, "-o", "data.o", env={"PATH": "/absent"}).expect(0)
    imports = tool.shell("nm", "-D", "--undefined-only", tool.path).decode()
    assert not [name for name in ("execvp", "execlp", "posix_spawnp", "popen", " system@") if name in imports]


def test_pipes_and_links_are_followed(tool):
    (tool.directory / "link.h").symlink_to("real.h")
    tool("embed", "data=/dev/stdin", "-o", "link.h", input=(IMAGES / "basic.ptx").read_text()).expect(0)
    printed = tool("embed", f"data={IMAGES / 'basic.ptx'}", "-o", "-", "--format", "header").expect(0).stdout
    assert (tool.directory / "real.h").read_text() == printed


def test_make_follows_the_depfile(tool):
    odd = tool.write("a dir/#1 $k.cubin", CUBIN.read_bytes())
    listed = tool.write("inputs", f"\ufeff@inner\r\n'k={odd.relative_to(tool.directory)}'\r\n")
    inner = tool.write("inner", "--depfile out.d")
    tool.write("Makefile", f"out.o:\n\t{tool.path} embed @inputs -o out.o\n-include out.d\n")
    environment = {"PATH": os.environ["PATH"]}  # Without the flags of a make that runs these tests.
    for changed in (odd, listed, inner):
        tool.shell("make", env=environment)
        assert tool.attempt("make", "--question", env=environment).returncode == 0
        os.utime(changed, (2**32, 2**32))
        assert tool.attempt("make", "--question", env=environment).returncode == 1
        os.utime(changed, (0, 0))


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        (["--require-kernel", "add_one", "--require-kernel", "ops::scale(float*, float)"], None),
        (["--require-arch", "sm_90", "--require-arch", "compute_75", "--require-kernel", "_ZN3ops5scaleEPff"], None),
        (["--require-kernel", "add_once"], "basic.fatbin: there is no kernel `add_once`; did you mean `add_one`?"),
        (["--require-arch", "sm_120"], "no image for sm_120; it has sm_80 cubin, sm_90 cubin"),
        (["--require-arch", "sm_90a"], "no image for sm_90a"),
        (["--require-arch", "compute_90"], "no image for compute_90"),
        (["--require-arch", "80;90-real;75-virtual"], None),
        (["--require-arch", "90-virtual"], "no image for 90-virtual"),
        (["--require-arch", "80-real;75-real"], "no image for 75-real"),
        ([CUBIN, "--require-arch", "sm_80"], "basic.sm_90.cubin: there is no image for sm_80"),
    ],
)
def test_requirements(tool, options, complaint):
    outcome = tool("embed", FATBIN, *options, "-o", "data.o")
    outcome.expect(1, complaint) if complaint else outcome.expect(0)
    assert (tool.directory / "data.o").exists() == (complaint is None)


@pytest.mark.parametrize(
    ("arguments", "phrases"),
    [
        ([], ["no input"]),
        ([IMAGES / "truncated.cubin"], ["truncated.cubin: truncated", "--raw"]),
        ([IMAGES / "basic.host.o"], ["basic.host.o: this is host code"]),
        ([CASES / "expected.tsv"], ["expected.tsv: this is not a cubin"]),
        (["absent.cubin"], ["absent.cubin: cannot open: No such file"]),
        (["@absent"], ["absent: cannot open"]),
        ([f"@{FATBIN}"], ["not plain text"]),
        (["."], ["directory"]),
        (["--raw", "/dev/zero"], ["neither a regular file nor a pipe"]),
        ([FATBIN, FATBIN], ["both define `basic_fatbin`"]),
        ([f"k={FATBIN}", f"k_size={FATBIN}"], ["both define `k_size`"]),
        ([f"my-name={FATBIN}"], ["`my-name` is not a C identifier"]),
        ([f"class={FATBIN}"], ["keyword"]),
        ([f"k={FATBIN}", "--rename", "kk=a"], ["no symbol `kk`", "k, k_end, k_size"]),
        ([f"k={FATBIN}", "--rename", "k=a-b"], ["not a C identifier"]),
        ([f"k={FATBIN}", "--rename", "k=k_end"], ["two of its symbols"]),
        ([FATBIN, "--target", "mips"], ["`mips` is not a known target"]),
        ([FATBIN, "--align", "24"], ["power of two"]),
        ([FATBIN, "--section", 'a"b'], ["not a section name"]),
        ([FATBIN, "--section", ".bss"], ["cannot hold the data"]),
        ([FATBIN, "--symbols", "tvm_ffi"], ["did you mean `tvm-ffi`?"]),
        ([FATBIN, "--style", "bytes"], ["--style goes with"]),
        ([FATBIN, "--require-arch", "hopper"], ["not an architecture"]),
        ([FATBIN, "--declarations", "absent/data.h"], ["absent/data.h: cannot create"]),
        ([FATBIN, "--declarations", "./old.o"], ["both outputs"]),
        ([FATBIN, "--depfile", "/dev/full"], ["/dev/full: cannot write: No space left"]),
        (["--raw", "old.o"], ["would be overwritten"]),
    ],
)
def test_a_refusal_leaves_the_old_output(tool, arguments, phrases):
    old = tool.write("old.o", "old")
    tool("embed", *arguments, "-o", "old.o").expect(2, *phrases)
    assert old.read_text() == "old"
    assert os.listdir(tool.directory) == ["old.o"]


def test_response_files_that_name_each_other_are_refused(tool):
    tool.write("loop", "@loop")
    tool("embed", "@loop", "-o", "data.o").expect(2, "loop: response files name each other")


@pytest.mark.parametrize("size", [20_000, 20_000_000])
def test_a_failed_write_leaves_the_old_output(tool, size):
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))

    old = tool.write("old.o", "old")
    tool.write("data", bytes(size))
    tool("embed", "--raw", "data", "-o", "old.o", preexec_fn=limit_file_size).expect(2, "old.o: cannot write")
    assert old.read_text() == "old"
    assert sorted(os.listdir(tool.directory)) == ["data", "old.o"]
