"""`cubin-tool bin2c` and `cubin-tool objcopy`, beside the tools that they stand in for."""

import random

import pytest
from linking import LINKERS, STRICT, has_executable_stack, sections_of, symbols_of

X86 = "-I binary -O elf64-x86-64"
START, END, SIZE = (f"_binary_in_k_1_bin_{suffix}" for suffix in ("start", "end", "size"))
INPUT = "in/k-1.bin"


def output_of(tool, *arguments):
    return tool(*arguments).expect(0).stdout.encode()


@pytest.mark.parametrize(
    "options",
    [
        "",
        "--const --static --length --name kernels --padd 0",
        "-c -st -l -n=k -p 1,0x20,010 -p 255 -t short",
        "--type=int -l --stdint",
        "-t longlong -p 0,0 -l",
        "-t longlong --stdint -c",
        "-t longlong -nvint -stdint -st -l -n k",
        '--section ".gpu" -c -a 1',
        "-optf first,second -n last",
    ],
)
def test_bin2c_matches_the_toolkits(tool, options):
    tool.write("first", '--const "-t"\nint')
    tool.write("second", "-l")
    for size in (0, 1, 15, 16, 23, 24, 31, 32, 33, 96, 300_001):
        tool.write("data", random.Random(size).randbytes(size))
        assert output_of(tool, "bin2c", *options.split(), "data") == tool.shell("bin2c", *options.split(), "data")


def test_bin2c_aligns_without_a_missing_header(tool):
    tool.write("data.c", output_of(tool, "bin2c", "-c", "-a", "64", "-s", ".gpu", tool.write("data", "abc")))
    tool.shell("gcc", *STRICT, "-c", "data.c")
    assert sections_of(tool, "data.o")[".gpu"].alignment == 64


@pytest.mark.parametrize(
    ("arguments", "phrase"),
    [
        ("", "no input"),
        ("data data", "one input"),
        (".", "directory"),
        ("data -n a-b", "not a C identifier"),
        ("data -p 256", "0 to 255"),
        ("data -t float", "--type cannot be `float`"),
        ("data --const=true", "takes no value"),
        ("data -n", "needs a value"),
        ("data -cl", "no option -cl"),
        ("data -optf loop", "circle"),
    ],
)
def test_bin2c_refuses(tool, arguments, phrase):
    tool.write("data", "abc")
    tool.write("loop", "-optf loop")
    assert tool("bin2c", *arguments.split()).expect(2, phrase).stdout == ""


def test_bin2c_reports_a_full_disk(tool):
    with open("/dev/full", "w") as full:
        tool("bin2c", tool.write("data", "abc"), stdout=full).expect(2, "standard output", "No space left")


@pytest.mark.parametrize(
    "options",
    [
        X86,
        "--input binary --output elf64-x86-64 --binary-architecture i386:x86-64",
        "-Ibinary -Odefault --add-section .note.GNU-stack=/dev/null --set-section-flags .note.GNU-stack=noload",
        f"{X86} --rename-section .data=.rodata,alloc,load,readonly,data,contents --set-section-alignment .data=64",
        f"{X86} --redefine-sym {START}=k --redefine-sym={END}=k_end --strip-symbol {SIZE}",
        f"{X86} --redefine-syms names -L k_end",
        f"{X86} -w -N *_size --localize-symbol _binary_* -L !*_start",
        f"{X86} --prefix-symbols=my_ --weaken",
        f"{X86} -G {START} -W {START}",
        f"{X86} --strip-unneeded -x -p -R .comment --section-alignment 4096",
        "@options",
    ],
)
def test_objcopy_gives_the_same_symbols(tool, options):
    def symbols(path):
        found = symbols_of(tool, path).items()
        return {name: (symbol.value, symbol.binding, symbol.section == "ABS") for name, symbol in found}

    tool.write(INPUT, "12345")
    tool.write("names", f"{START} k\n{END}\tk_end  # A comment\n")
    tool.write("options", X86)
    tool.shell("objcopy", *options.split(), INPUT, "theirs.o")
    assert tool("objcopy", *options.split(), INPUT, "ours.o").expect(0).text == ""
    assert symbols("ours.o") == symbols("theirs.o") != {}


@pytest.mark.parametrize(
    ("options", "name", "flags", "alignment"),
    [
        ("", f".rodata.{START}", "A", 16),
        ("--rename-section .data=.gpu --set-section-alignment .data=256", ".gpu", "A", 256),
        ("--set-section-alignment .gpu=256 --rename-section .data=.gpu,alloc,load,data", ".gpu", "WA", 256),
        ("--rename-section .data=.gpu,CONTENTS,READONLY", ".gpu", "", 16),
        ("--rename-section .data=.rodata,contents,readonly", ".rodata", "A", 16),
        ("--rename-section .data=.ldata", ".ldata", "WAl", 16),
        ("--set-section-flags .data=alloc,load", f".data.{START}", "WA", 16),
    ],
)
def test_objcopys_section(tool, options, name, flags, alignment):
    tool.write(INPUT, "12345")
    tool("objcopy", *X86.split(), *options.split(), INPUT, "ours.o").expect(0)
    section = sections_of(tool, "ours.o")[name]
    assert (section.flags, section.alignment, section.size) == (flags, alignment, 6)


@pytest.mark.parametrize(
    ("options", "machine"),
    [
        ("-O elf64-littleaarch64 -B aarch64", "AArch64"),
        ("-O elf64-powerpcle", "PowerPC64"),
        ("-O elf64-little -B riscv:rv64", "RISC-V"),
    ],
)
def test_objcopys_targets(tool, options, machine):
    tool("objcopy", "-I", "binary", *options.split(), tool.write("data", "1"), "ours.o").expect(0)
    assert machine in tool.shell("readelf", "-h", "ours.o").decode()


@pytest.mark.parametrize("linker", LINKERS)
def test_objcopys_libraries_keep_their_own_data_and_can_be_loaded(tool, linker):
    for name in "ab":
        tool.write(INPUT, name * 3)
        tool("objcopy", *X86.split(), INPUT, "data.o").expect(0)
        tool.write(
            "get.c",
            f"extern char {START}[], {END}[];\nint get_{name}() {{ return {END} - {START} == 3 ? {START}[0] : 0; }}",
        )
        tool.shell("gcc", "-shared", "-fPIC", linker, "get.c", "data.o", "-o", f"lib{name}.so")
        assert not has_executable_stack(tool, f"lib{name}.so")
    tool.write(
        "main.c",
        f"""#include <dlfcn.h>\n#include <stdio.h>\nint get_a(), get_b();
        int main() {{ printf("%c%c%s", get_a(), get_b(), (char*)dlsym(dlopen("./libb.so", RTLD_NOW), "{START}")); }}""",
    )
    tool.shell("gcc", "main.c", "./liba.so", "./libb.so", "-o", "main")
    assert tool.shell("./main") == b"abbbb"


@pytest.mark.parametrize("linker", LINKERS)
def test_objcopys_size_is_still_an_address(tool, linker):
    tool.write(INPUT, "12345")
    tool("objcopy", *X86.split(), INPUT, "data.o").expect(0)
    tool.write("main.c", f"extern char {SIZE}[];\nint main() {{ return (long){SIZE} != 5; }}")
    tool.shell("gcc", "-fno-pie", "-no-pie", linker, "main.c", "data.o", "-o", "main")
    tool.shell("./main")


@pytest.mark.parametrize(
    ("arguments", "phrase"),
    [
        ("--strip-all data out.o", "--strip-all is not supported"),
        ("--only-keep-debug data out.o", "--only-keep-debug is not supported"),
        (f"{X86} -j .text data out.o", "-j is not supported"),
        ("-O binary data out.o", "-I binary is missing"),
        ("-I elf64-x86-64 -O binary data out.o", "-I elf64-x86-64 is not supported"),
        ("-I binary -O ihex data out.o", "-O ihex is not supported"),
        ("-I binary data out.o", "-O is missing"),
        (f"{X86} --add-section .extra=data data out.o", "--add-section .extra=data is not supported"),
        (f"{X86} --rename-section .text=.a data out.o", "no section .text"),
        (f"{X86} --rename-section .data=.a,code data out.o", "`code` is not supported"),
        (f"{X86} data data out.o", "3 files"),
        (f"{X86} data out.o --redefine-sym", "needs a value"),
    ],
)
def test_objcopy_refuses_its_other_jobs(tool, arguments, phrase):
    tool.write("data", "abc")
    tool("objcopy", *arguments.split()).expect(2, phrase)
    assert not (tool.directory / "out.o").exists()


def test_objcopy_warns_of_a_rename_that_misses(tool):
    tool.write(INPUT, "1")
    tool("objcopy", *X86.split(), "--redefine-sym", "_binary_k_start=k", INPUT, "k.o").expect(0, "warning", START)


def test_a_link_chooses_the_form(tool):
    tool.write(INPUT, "12345")
    for name in ("bin2c", "x86_64-linux-gnu-objcopy"):
        (tool.directory / name).symlink_to(tool.path)
    assert tool.shell("./bin2c", "-c", INPUT) == output_of(tool, "bin2c", "-c", INPUT)
    tool.shell("./x86_64-linux-gnu-objcopy", *X86.split(), INPUT, "data.o")
    assert set(symbols_of(tool, "data.o")) == {START, END, SIZE}
