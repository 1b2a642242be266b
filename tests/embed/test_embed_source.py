"""`cubin-tool embed` writing headers and source files."""

import os
import re

import pytest
from linking import DUMP, LINKERS, STRICT, awkward_bytes
from specs import FATBIN

C99 = ["-std=c99", "-xc", *STRICT]
CXX11 = ["-std=c++11", "-xc++", *STRICT]
COMPILERS = {
    "gcc": ["gcc", *C99],
    "g++": ["g++", *CXX11],
    "clang": ["clang", *C99],
    "clang++": ["clang++", *CXX11],
    "clang-19": ["clang-19", *C99],
    "clang++-19": ["clang++-19", *CXX11],
    "nvcc": ["nvcc", "-x", "cu", "-Werror", "all-warnings", "-Xcompiler", "-Wall,-Werror"],
}
STYLES = [(style, name) for name in COMPILERS for style in (["embed"] if name.endswith("19") else ["string", "bytes"])]


def build_and_dump(tool, compiler, output, contents, *options):
    tool.write("in/data", contents)
    declarations = ["--declarations", "data.h"] if output == "data.c" else []
    tool("embed", "--raw", "in/data", "-o", output, *declarations, *options).expect(0)
    tool.write("dump.c", DUMP)
    tool.write("second.c", '#include "data.h"\n#include "data.h"\nint second;\n')
    tool.shell(*compiler, "dump.c", "data.c" if declarations else "second.c", "-o", "dump")
    return tool.shell("./dump")


@pytest.mark.parametrize("output", ["data.h", "data.c"])
@pytest.mark.parametrize(("style", "compiler"), STYLES)
def test_any_bytes_come_back(tool, output, style, compiler):
    assert build_and_dump(tool, COMPILERS[compiler], output, awkward_bytes(), "--style", style) == awkward_bytes()


@pytest.mark.parametrize("output", ["data.h", "data.c"])
@pytest.mark.parametrize("style", ["string", "bytes", "embed"])
@pytest.mark.parametrize("size", [0, 512])
def test_an_empty_file_and_one_that_fills_its_last_line(tool, output, style, size):
    assert build_and_dump(tool, COMPILERS["clang-19"], output, b"\1" * size, "--style", style) == b"\1" * size


@pytest.mark.parametrize("linker", LINKERS)
def test_source_links_with_each_linker(tool, linker):
    assert build_and_dump(tool, ["gcc", "-O2", "-fPIE", "-pie", linker], "data.c", b"abc") == b"abc"


@pytest.mark.parametrize(
    "compiler", [["gcc", "-flto=2", "-flto-partition=max"], ["clang", "-flto", "-fuse-ld=lld"]], ids=["gcc", "clang"]
)
def test_source_survives_link_time_optimisation(tool, compiler):
    assert build_and_dump(tool, [*compiler, "-O2"], "data.c", b"abc") == b"abc"


@pytest.mark.parametrize("outputs", [["-o", "data.h"], ["-o", "data.o", "--declarations", "data.h"]], ids=["h", "o"])
def test_a_header_compiles_by_itself(tool, outputs):
    tool("embed", FATBIN, *outputs).expect(0)
    tool.shell(*COMPILERS["gcc"], "-fsyntax-only", "data.h")


def test_source_can_have_objcopys_symbols(tool):
    tool("embed", "--raw", tool.write("k.bin", "abc"), "--symbols", "objcopy", "-o", "data.c").expect(0)
    tool.shell(*COMPILERS["gcc"], "-c", "data.c")
    assert tool.shell("nm", "data.o").decode().split() == [
        *["0000000000000003", "R", "_binary_k_bin_end"],
        *["0000000000000003", "A", "_binary_k_bin_size"],
        *["0000000000000000", "R", "_binary_k_bin_start"],
    ]


def test_embed_names_the_file_from_the_output_and_notices_a_change(tool):
    data = tool.write("in/data", "abc")
    header = tool.write("out/deep/data.h", "")
    tool("embed", "--raw", data, "-o", header, "--style", "embed").expect(0)
    assert '#embed "../../in/data"' in header.read_text()
    tool.shell("clang-19", "-fsyntax-only", header)
    assert b"needs a compiler with #embed" in tool.attempt("clang-19", "-U__has_embed", "-fsyntax-only", header).stderr
    data.write_text("abcd")
    assert b"data_changed_since" in tool.attempt("clang-19", "-fsyntax-only", header).stderr
    tool("embed", "--raw", "a=/dev/stdin", "-o", header, "--style", "embed", input="abc").expect(2, "not a pipe")


def test_ccache_notices_new_contents_behind_embed(tool, monkeypatch):
    monkeypatch.setenv("CCACHE_DIR", str(tool.directory / "ccache"))
    for contents in (b"the first kernel", b"the other kernel"):
        tool("embed", "--raw", tool.write("data", contents), "--style", "embed", "-o", "data.c").expect(0)
        os.utime(tool.directory / "data.c", (0, 0))  # ccache distrusts a file that has just changed.
        tool.shell("ccache", "clang-19", "-c", "data.c", env={**os.environ, "CCACHE_SLOPPINESS": "include_file_ctime"})
        assert contents in (tool.directory / "data.o").read_bytes()


@pytest.mark.parametrize("language", ["-xc", "-xc++"])
@pytest.mark.parametrize("options", [["-o", "data.h", "--section", ".gpu"], ["-o", "k.o", "--declarations", "data.h"]])
def test_a_header_has_no_gnu_syntax_for_other_compilers(tool, language, options):
    tool("embed", f"data={FATBIN}", "--align", "64", *options).expect(0)
    tool.write("user.c", '#include "data.h"\nconst void* start(void) { return data_size ? data : data_end; }\n')
    for target, section in (("x86_64-pc-windows-msvc", b".gpu"), ("x86_64-linux-gnu", b".rodata")):
        compiler = ["clang-19", f"--target={target}", "-U__clang__", "-U__GNUC__", "-ffreestanding", language, "user.c"]
        assert not re.search(rb"__attribute__|#pragma (GCC|clang)|__asm", tool.shell(*compiler, "-E"))
        assembly = tool.shell(*compiler, "-Wall", "-Werror", "-S", "-o", "-")
        assert "k.o" in options or re.search(rb"\.section\t%b.*\n\t.p2align\t6" % section, assembly)
