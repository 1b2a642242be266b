"""`cubin-tool embed --merge`, and tvm-ffi's flags for it."""

import random
import shutil
from pathlib import Path

import pytest
from conftest import IMAGES
from linking import LINKERS, has_executable_stack, symbols_of
from specs import FATBIN

PTX = IMAGES / "basic.ptx"

# Global symbols before and after the data's, inline functions in COMDAT groups, a virtual table and an exception: all
# break if a symbol's number is not carried along.
PROGRAM = r"""
#include <stdio.h>
int before = 1;
extern "C" const char data[], data_end[], other[];
extern "C" const unsigned long data_size;
struct Shape { virtual int sides() const { return 3; } };
template <int N> int twice(int value) { return N * value; }
inline const char* start() { return data; }
const char* table[] = {data, data_end, other};
int after(int value) { if (value > 0) throw value; return 0; }
int same_as_after(int value) { if (value > 0) throw value; return 0; }
int (*volatile taken[])(int) = {after, same_as_after};
int main() {
  Shape* volatile shape = new Shape;
  try { after(twice<2>(before)); return 1; } catch (int value) { if (value != 2) return 2; }
  if (shape->sides() != 3 || table[1] - table[0] != (long)data_size || taken[0] == taken[1]) return 3;
  fwrite(start(), 1, data_size, stdout);
  fputs(table[2], stdout);
}
"""
USER = "extern const char data[];\nint get(void) { return data[0]; }\n"


@pytest.mark.parametrize("linker", LINKERS)
@pytest.mark.parametrize("compiler", ["g++", "clang++"])
@pytest.mark.parametrize("flags", ["-O0 -g", "-O2 -g -gz -fPIC -ffunction-sections -fdata-sections"])
def test_a_merged_object_links_and_runs(tool, linker, compiler, flags):
    tool.shell(compiler, *flags.split(), "-gdwarf-4", "-c", tool.write("program.cpp", PROGRAM))
    tool("embed", f"data={FATBIN}", "--merge", "program.o", "-o", "once.o").expect(0)
    tool("embed", f"other={PTX}", "--merge", "once.o", "-o", "once.o").expect(0)
    symbols = symbols_of(tool, "once.o")
    assert {symbols[name].binding for name in ("data", "data_end", "data_size", "other")} == {"LOCAL"}

    folding = ["-Wl,--icf=safe", "-Wl,--fatal-warnings"] if linker.endswith("lld") else []
    tool.shell(compiler, linker, *folding, "-Wl,--gc-sections", "once.o", "-o", "program")
    assert tool.shell("./program") == FATBIN.read_bytes() + PTX.read_bytes()
    assert not has_executable_stack(tool, "program")
    assert b"same_as_after" in tool.shell("readelf", "--debug-dump=info", "program")


def test_clangs_significant_addresses_keep_their_symbols(tool):
    def significant(path):
        lines = tool.shell("llvm-readobj", "--addrsig", path).decode().splitlines()
        return [line.split()[1] for line in lines if "Sym:" in line]

    tool.shell("clang++", "-O1", "-c", tool.write("program.cpp", PROGRAM))
    tool("embed", f"data={FATBIN}", f"other={PTX}", "--merge", "program.o", "-o", "merged.o").expect(0)
    assert "_Z5afteri" in significant("program.o")
    assert significant("merged.o") == significant("program.o")


def test_two_objects_merged_with_one_name_keep_their_own(tool):
    for name in "ab":
        tool.shell("gcc", f"-Dget=get_{name}", "-c", tool.write("user.c", USER))
        tool("embed", "--raw", f"data={tool.write(name, name)}", "--merge", "user.o", "-o", f"{name}.o").expect(0)
    tool.write("main.c", "#include <stdio.h>\nint get_a(), get_b(); int main() { putchar(get_a()); putchar(get_b()); }")
    tool.shell("gcc", "main.c", "a.o", "b.o", "-o", "main")
    assert tool.shell("./main") == b"ab"


@pytest.mark.parametrize("sections", [65_270, 66_000], ids=["crossing", "past"])
def test_merging_at_the_limit_of_a_section_index(tool, sections):
    filler = "".join(f'.section .rodata.{index},"a"\ns{index}: .byte 7\n' for index in range(sections))
    tool.shell(
        "gcc", "-c", tool.write("filler.s", filler + '.section .note.GNU-stack,""\n'), tool.write("user.c", USER)
    )
    tool.shell("ld", "-r", "filler.o", "user.o", "-o", "many.o")
    tool("embed", "--raw", f"data={tool.write('data', 'A')}", "--merge", "many.o", "-o", "merged.o").expect(0)
    tool.shell("gcc", tool.write("main.c", "int get(); int main() { return get() != 'A'; }"), "merged.o", "-o", "main")
    tool.shell("./main")


@pytest.mark.parametrize(
    ("command", "name", "phrase"),
    [
        (["gcc", "-c", "-flto"], "data", "LTO object"),
        (["gcc", "-c", "-flto", "-ffat-lto-objects"], "data", "LTO object"),
        (["clang", "-c", "-flto"], "data", "LTO object"),
        (["gcc", "-c"], "date", "does not refer to `date`"),
        (["gcc", "-c"], "get", "defines `get` already"),
        (["gcc", "-shared", "-fPIC"], "data", "not a relocatable object"),
        (["gcc", "-S"], "data", "not an ELF object"),
        (["clang", "-c", "--target=i386-linux-gnu"], "data", "32-bit"),
    ],
)
def test_objects_that_cannot_take_the_data_are_refused(tool, command, name, phrase):
    tool.shell(*command, tool.write("user.c", USER), "-o", "user.o")
    tool("embed", f"{name}={FATBIN}", "--merge", "user.o", "-o", "merged.o").expect(2, "user.o: ", phrase)
    assert not (tool.directory / "merged.o").exists()


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_merging_again_gives_what_merging_once_would(tool, compiler):
    tool.shell(compiler, "-O2", "-g", "-c", tool.write("program.cpp", PROGRAM))
    tool("embed", f"data={FATBIN}", f"other={PTX}", "--merge", "program.o", "-o", "once.o").expect(0)
    tool("embed", f"data={PTX}", f"other={FATBIN}", "--merge", "program.o", "-o", "again.o").expect(0)
    for blob in (f"other={PTX}", f"data={FATBIN}"):
        tool("embed", blob, "--merge", "again.o", "-o", "again.o").expect(0)
    assert (tool.directory / "again.o").read_bytes() == (tool.directory / "once.o").read_bytes()
    tool.shell(compiler, "again.o", "-o", "program")
    assert tool.shell("./program") == FATBIN.read_bytes() + PTX.read_bytes()


def test_tvm_ffis_flags_merge_again_in_place(tool):
    names = "__tvm_ffi__cubin_env", "__tvm_ffi__cubin_env_end"
    user = "#include <stdio.h>\nextern const char {0}[], {1}[]; int main() {{ fwrite({0}, 1, {1} - {0}, stdout); }}"
    tool.shell("gcc", "-c", tool.write("user.c", user.format(*names)))
    for image in (PTX, FATBIN, PTX):
        tool("embed", "--output-obj", "user.o", "--input-obj", "user.o", "--cubin", image, "--name", "env").expect(0)
        tool.shell("gcc", "user.o")
        assert tool.shell("./a.out") == image.read_bytes()


@pytest.mark.parametrize("options", [["--size-type", "none"], ["--rename", "data_end=last"], ["--rename", "data=a"]])
def test_merging_again_with_other_symbols_is_refused(tool, options):
    tool.shell("gcc", "-c", tool.write("user.c", USER))
    tool("embed", f"data={FATBIN}", "--merge", "user.o", "-o", "user.o").expect(0)
    merged = (tool.directory / "user.o").read_bytes()
    tool("embed", f"data={PTX}", *options, "--merge", "user.o", "-o", "user.o").expect(2, "already")
    assert (tool.directory / "user.o").read_bytes() == merged


def test_data_that_only_looks_merged_is_not_replaced(tool):
    tool.shell("gcc", "-c", tool.write("user.c", USER))
    tool("embed", f"data={FATBIN}", "--merge", "user.o", "-o", "user.o").expect(0)
    tool.shell("ld", "-r", "user.o", "-o", "relinked.o")
    tool("embed", f"data={PTX}", "--merge", "relinked.o", "-o", "out.o").expect(2, "defines `data` already")


def test_a_damaged_object_is_merged_or_refused(tool):
    tool.shell("clang++", "-c", tool.write("program.cpp", PROGRAM))
    tool("embed", f"data={FATBIN}", "--merge", "program.o", "-o", "program.o").expect(0)
    intact = (tool.directory / "program.o").read_bytes()
    generator = random.Random(0)
    codes = set()
    for _ in range(200):
        damaged = bytearray(intact)
        for _ in range(4):
            damaged[generator.randrange(len(damaged))] = generator.randrange(256)
        tool.write("bad.o", bytes(damaged))
        codes.add(tool("embed", f"data={PTX}", f"other={PTX}", "--merge", "bad.o", "-o", "out.o").code)
    assert codes == {0, 2}


def test_tvm_ffis_flags_serve_code_that_uses_its_headers(tool, build_dir):
    headers = build_dir / "peers" / "tvm" / "tvm_ffi" / "include"
    if not headers.is_dir() or not shutil.which("nvcc"):
        pytest.skip("needs apache-tvm-ffi and the CUDA Toolkit")
    tool.write(
        "user.cpp",
        """
        #include <tvm/ffi/extra/cuda/cubin_launcher.h>
        TVM_FFI_EMBED_CUBIN(my_kernels);
        void* load() { static auto kernel = TVM_FFI_EMBED_CUBIN_GET_KERNEL(my_kernels, "add_one"); return &kernel; }
    """,
    )
    cuda_headers = next(Path(shutil.which("nvcc")).resolve().parent.parent.glob("**/cuda_runtime.h")).parent
    tool.shell("g++", "-std=c++17", "-fPIC", "-c", "user.cpp", f"-I{headers}", f"-I{cuda_headers}")
    tool("embed", "--output-obj", "a/new.o", "--input-obj", "user.o", "--cubin", FATBIN, "--name", "my_kernels").expect(
        0
    )
    tool.shell("g++", "-shared", "a/new.o", "-o", "user.so")
    assert b"__tvm_ffi__cubin" not in tool.shell("nm", "-D", "user.so")
    assert "add_one" in tool("inspect", "user.so").expect(0).stdout
