"""`cubin-tool embed`, judged by real compilers and linkers."""

import os
import random
import resource
import shutil
import signal
import subprocess

import pytest
from conftest import CASES
from specs import FATBIN

IMAGES = CASES / "images"
STRICT = ["-Wall", "-Wextra", "-pedantic-errors", "-Werror"]

# Valid as C and as C++. Writes the data out, after checking everything else that is promised about it.
DUMP = """
#include <stdio.h>
#include "data.h"
const char misaligner = 1;
int main(void) {
  if ((uintptr_t)data % 16 != 0 || data + data_size != data_end || *data_end != 0) return 1;
  return fwrite(data, 1, data_size, stdout) != data_size;
}
"""


def shell(tool, *command):
    if not shutil.which(command[0]) and not (tool.directory / command[0]).exists():
        pytest.skip(f"needs {command[0]}")
    done = subprocess.run(command, cwd=tool.directory, capture_output=True, check=False)
    assert (done.returncode, done.stderr.decode()) == (0, "")
    return done.stdout


def awkward_bytes():
    """Every byte before a digit, trigraphs, and the characters that end a string or a comment."""
    pairs = b"".join(bytes([byte]) + b"7" for byte in range(256))
    return pairs + b'??/??=???"\\*/\r\n' + random.Random(0).randbytes(70_000)


@pytest.mark.parametrize("linker", ["bfd", "gold", "lld"])
@pytest.mark.parametrize("image", ["basic.sm_90.cubin", "basic.lz4.fatbin", "basic.ptx"])
def test_bytes_come_back_from_a_linked_c_program(tool, linker, image):
    if not shutil.which(f"ld.{linker}"):
        pytest.skip(f"needs ld.{linker}")
    tool("embed", f"data={IMAGES / image}", "-o", "data.o", "--declarations", "data.h").expect(0)
    tool.write("dump.c", DUMP)
    shell(tool, "gcc", "-std=c99", *STRICT, "-fPIE", "-pie", f"-fuse-ld={linker}", "dump.c", "data.o", "-o", "dump")
    assert shell(tool, "./dump") == (IMAGES / image).read_bytes()
    [stack] = [line for line in shell(tool, "readelf", "-lW", "dump").decode().splitlines() if "GNU_STACK" in line]
    assert "RWE" not in stack


@pytest.mark.parametrize("contents", [awkward_bytes(), b""], ids=["awkward", "empty"])
@pytest.mark.parametrize("compiler", [["gcc", "-std=c99"], ["g++", "-std=c++11", "-xc++"]], ids=["c", "c++"])
@pytest.mark.parametrize("outputs", [["-o", "data.h"], ["-o", "data.o", "--declarations", "data.h"]], ids=["h", "o"])
def test_any_bytes_come_back(tool, contents, compiler, outputs):
    tool("embed", "--raw", tool.write("data", contents), *outputs).expect(0)
    tool.write("dump.c", DUMP)
    tool.write("second.c", '#include "data.h"\n#include "data.h"\nint second;\n')
    objects = ["-xnone", "data.o"] if "data.o" in outputs else []
    shell(tool, *compiler, *STRICT, "dump.c", "second.c", *objects, "-o", "dump")
    assert shell(tool, "./dump") == contents


def test_symbols_are_named_after_the_files_and_are_read_only(tool):
    odd = tool.write("sm=90/2 kernels.fatbin", FATBIN.read_bytes())
    tool("embed", FATBIN, odd, f"named={FATBIN}", "-o", "all.o").expect(0)
    symbols = {tuple(line.split()[1:]) for line in shell(tool, "nm", "all.o").decode().splitlines()}
    names = ["basic_fatbin", "_2_kernels_fatbin", "named"]
    assert symbols == {("R", name + suffix) for name in names for suffix in ("", "_end", "_size")}


def test_two_libraries_that_embed_one_name_keep_their_own(tool):
    for name in "ab":
        tool("embed", "--raw", f"data={tool.write(name, name)}", "-o", "data.o", "--declarations", "data.h").expect(0)
        tool.write("get.c", f'#include "data.h"\nint get_{name}(void) {{ return data[0]; }}')
        shell(tool, "gcc", "-shared", "-fPIC", "get.c", "data.o", "-o", f"lib{name}.so")
    tool.write("main.c", "#include <stdio.h>\nint get_a(), get_b(); int main() { putchar(get_a()); putchar(get_b()); }")
    shell(tool, "gcc", "main.c", "./liba.so", "./libb.so", "-o", "main")
    assert shell(tool, "./main") == b"ab"


@pytest.mark.parametrize(
    ("target", "options", "header_line"),
    [
        ("x86_64-linux-gnu", ["-z", "cet-report=error"], "X86-64"),
        ("aarch64-linux-gnu", ["-z", "force-bti"], "AArch64"),
        ("powerpc64le-linux-gnu", [], "abiv2"),
        ("riscv64-linux-gnu", [], "double-float ABI"),
    ],
)
def test_objects_link_for_each_target(tool, target, options, header_line):
    tool("embed", FATBIN, "--target", target, "-o", "data.o").expect(0)
    shell(tool, "ld.lld", "-shared", "--fatal-warnings", *options, "data.o", "-o", "data.so")
    assert header_line in shell(tool, "readelf", "-h", "data.so").decode()


def test_output_depends_only_on_the_contents_and_the_name(tool):
    tool("embed", FATBIN, "-o", "first.o").expect(0)
    tool("embed", tool.write("elsewhere/basic.fatbin", FATBIN.read_bytes()), "-o", "x", "--format", "object").expect(0)
    assert (tool.directory / "first.o").read_bytes() == (tool.directory / "x").read_bytes()


def test_pipes_and_links_are_followed(tool):
    (tool.directory / "link.h").symlink_to("real.h")
    tool("embed", "data=/dev/stdin", "-o", "link.h", input=(IMAGES / "basic.ptx").read_text()).expect(0)
    printed = tool("embed", f"data={IMAGES / 'basic.ptx'}", "-o", "-", "--format", "header").expect(0).stdout
    assert (tool.directory / "real.h").read_text() == printed


@pytest.mark.parametrize(
    ("arguments", "phrases"),
    [
        ([IMAGES / "truncated.cubin"], ["truncated.cubin: truncated", "--raw"]),
        ([CASES / "expected.tsv"], ["expected.tsv: this is not a cubin"]),
        (["absent.cubin"], ["absent.cubin: cannot open: No such file"]),
        (["."], ["directory"]),
        (["--raw", "/dev/zero"], ["neither a regular file nor a pipe"]),
        ([FATBIN, FATBIN], ["both define `basic_fatbin`"]),
        ([f"k={FATBIN}", f"k_size={FATBIN}"], ["both define `k_size`"]),
        ([f"my-name={FATBIN}"], ["`my-name` is not a C identifier"]),
        ([f"class={FATBIN}"], ["keyword"]),
        ([FATBIN, "--target", "mips"], ["`mips` is not a known target"]),
        ([FATBIN, "--declarations", "absent/data.h"], ["absent/data.h: cannot create"]),
        ([FATBIN, "--declarations", "./old.o"], ["both outputs"]),
        (["--raw", "old.o"], ["would be overwritten"]),
    ],
)
def test_a_refusal_leaves_the_old_output(tool, arguments, phrases):
    old = tool.write("old.o", "old")
    tool("embed", *arguments, "-o", "old.o").expect(2, *phrases)
    assert old.read_text() == "old"
    assert os.listdir(tool.directory) == ["old.o"]


def test_a_failed_write_leaves_the_old_output(tool):
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    old = tool.write("old.o", "old")
    tool("embed", FATBIN, "-o", "old.o", preexec_fn=limit_file_size).expect(2, "old.o: cannot write")
    assert old.read_text() == "old"
    assert os.listdir(tool.directory) == ["old.o"]


@pytest.mark.gpu
def test_the_sample_launches_its_embedded_kernel(tool, build_dir):
    assert b"add_one(1, 2, 3) = 2, 3, 4" in shell(tool, str(build_dir / "tests" / "bin" / "embed-sample"))
