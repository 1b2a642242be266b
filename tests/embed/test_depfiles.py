"""Depfiles, as Make and Ninja read them."""

import os

import pytest
from conftest import IMAGES

CUBIN = IMAGES / "basic.sm_90.cubin"
ENVIRONMENT = {"PATH": os.environ["PATH"]}  # Without the flags of a make that runs these tests.
NAMES = ["lr=0.1/k", "=k", "+=k", "a = b", "export", "50%", "k[1]", "k (1).bin", "c:d", "a#b$c", "a\\b", "é"]


def make_finds_stale(tool, target):
    tool.write("Makefile", "%.o:\n\ttrue\n-include k.d\n.SECONDEXPANSION:\nall: $$(TARGET)\n")
    done = tool.attempt("make", "--no-builtin-rules", "all", env={**ENVIRONMENT, "TARGET": target})
    assert done.returncode == 0, done.stderr
    return done.stdout == b"true\n"


@pytest.mark.parametrize("name", [*NAMES, "x!=>MARK", "!=>MARK", "$(shell touch MARK).bin", "z*"])
def test_make_follows_an_input_of_any_name(tool, name):
    path = tool.write(name, CUBIN.read_bytes())
    tool("embed", f"k={name}", f"l={tool.write('l=m', CUBIN.read_bytes()).name}", "-o", "k.o", "--depfile=k.d").expect(
        0
    )
    assert not make_finds_stale(tool, "k.o")
    os.utime(path, (2**32, 2**32))
    assert make_finds_stale(tool, "k.o")
    assert not (tool.directory / "MARK").exists()


@pytest.mark.parametrize("name", NAMES)
def test_ninja_follows_it_too(tool, name):
    path = tool.write(name, CUBIN.read_bytes())
    tool.write("inputs", "'k={}'".format(name.replace("\\", "\\\\")))
    rule = f"command = {tool.path} embed @inputs -o k.o --depfile k.d"
    tool.write("build.ninja", f"rule embed\n  {rule}\n  depfile = k.d\nbuild k.o: embed\n")
    tool.shell("ninja")
    assert b"no work to do" in tool.shell("ninja")
    os.utime(path, (2**32, 2**32))
    assert b"no work to do" not in tool.shell("ninja")


@pytest.mark.parametrize("target", ["lr=0.1/k.o", "50%/k.o", "x!=>MARK.o"])
def test_make_follows_an_output_of_any_name(tool, target):
    path = tool.write("k.cubin", CUBIN.read_bytes())
    tool.write(target, "")
    tool("embed", "k.cubin", "-o", target, "--depfile", "k.d").expect(0)
    assert not make_finds_stale(tool, target)
    os.utime(path, (2**32, 2**32))
    assert make_finds_stale(tool, target)
    assert not (tool.directory / "MARK.o").exists()


def test_an_input_named_like_a_directive(tool):
    path = tool.write("define", CUBIN.read_bytes())
    tool("embed", "define", "-o", "k.o", "--depfile", "k.d").expect(0)
    os.utime(path, (2**32, 2**32))
    assert make_finds_stale(tool, "k.o")


def test_a_headers_name_stays_text(tool):
    header = tool.write("x!=>MARK", "")
    tool("compile", tool.write("k.cu", '#include "x!=>MARK"'), "-o", "k.ptx", "--arch=sm_80", "--depfile=k.d").expect(0)
    os.utime(header, (2**32, 2**32))
    assert tool.attempt("make", "--debug=b", "-f", "k.d", env=ENVIRONMENT).stdout.count(b"x!=>MARK' is newer") == 1
    assert [path for path in tool.directory.iterdir() if path.name.startswith("MARK")] == []


@pytest.mark.parametrize("name", ["a;touch MARK", "a|b", "a\nb", "a\rb", "lib(k)", "~/k", "a\\", "a\\ b", "a ", "k[1]"])
def test_a_name_that_no_escape_saves_is_refused(tool, name):
    tool.write("k1", "")
    tool.write(name, CUBIN.read_bytes())
    tool("embed", f"k={name}", "-o", "k.o", "--depfile", "k.d").expect(2, "a depfile cannot name")
    assert not (tool.directory / "k.o").exists()
