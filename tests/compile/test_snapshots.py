"""Headers that have been left alone for some seconds are not read again. No change to them may then go unnoticed."""

import ctypes
import os
import shutil
import threading
import time

import pytest
from conftest import Tool

SOURCE = """#include "first.h"
#if __has_include(<optional.h>)
#undef VALUE
#define VALUE 2222
#endif
extern "C" __global__ void k(int* out) { *out = VALUE; }
"""
OLD, NEW = "#define VALUE 1111\n", "#define VALUE 2222\n"


def edit_keeping_size_and_time(root):
    header = root / "late/sub/value.h"
    times = header.stat()
    header.write_text(NEW)
    os.utime(header, ns=(times.st_atime_ns, times.st_mtime_ns))


def swap_directory(root):
    (root / "late/sub").rename(root / "gone")
    (root / "spare").rename(root / "late/sub")


def change_link(root):
    (root / "middle").unlink()
    (root / "middle").symlink_to("other")


CHANGES = {
    "edited": edit_keeping_size_and_time,
    "replaced": lambda root: (root / "spare/value.h").rename(root / "late/sub/value.h"),
    "deleted": lambda root: (root / "late/sub/value.h").unlink(),
    "its directory replaced": swap_directory,
    "hidden from beside the includer": lambda root: (root / "spare").rename(root / "own/sub"),
    "hidden from an old directory": lambda root: (root / "spare/value.h").rename(root / "early/sub/value.h"),
    "hidden from a new directory": lambda root: (root / "other").rename(root / "missing"),
    "hidden through a changed link": change_link,
    "hidden through a link that led nowhere": lambda root: (root / "spare").rename(root / "elsewhere/sub"),
    "an optional one appears": lambda root: (root / "early/optional.h").touch(),
}
NVCC_CHANGES = ["edited", "hidden from an old directory"]  # Each takes a second or two.
TRIALS = [("nvrtc", change) for change in CHANGES] + [("nvcc", change) for change in NVCC_CHANGES]


@pytest.fixture(scope="module")
def settled(build_dir, tmp_path_factory):
    """A project for each trial. They are made together, so that they share one wait."""
    projects = {}
    for trial in [*TRIALS, "unchanged"]:
        tool = projects[trial] = Tool(build_dir / "bin" / "cubin-tool", tmp_path_factory.mktemp("project"))
        tool.write("k.cu", SOURCE)
        tool.write("own/first.h", '#include "sub/value.h"\n')
        tool.write("late/sub/value.h", OLD)
        for folder in ("spare", "other/sub", "last/sub"):
            tool.write(f"{folder}/value.h", NEW)
        for folder in ("early/sub", "empty", "linked", "elsewhere"):
            (tool.directory / folder).mkdir(parents=True)
        (tool.directory / "middle").symlink_to("empty")
        (tool.directory / "linked/sub").symlink_to("../elsewhere/sub")
    time.sleep(2.1)
    return projects


def compile_ptx(tool, compiler):
    includes = [f"-I{folder}" for folder in ("own", "missing", "early", "middle", "linked", "late", "last")]
    environment = {**os.environ, "CUBIN_CACHE_DIR": str(tool.directory / "cache")}
    command = ["compile", "k.cu", "-o", "-", "--arch", "sm_80", "--compiler", compiler, "-v", *includes]
    return tool(*command, env=environment).expect(0)


@pytest.mark.parametrize(("compiler", "change"), TRIALS)
def test_a_change_is_noticed(settled, compiler, change):
    if compiler == "nvcc" and not shutil.which("nvcc"):
        pytest.skip("needs nvcc")
    tool = settled[compiler, change]
    compile_ptx(tool, compiler).expect(0, "1111")
    compile_ptx(tool, compiler).expect(0, "1111", "From the cache")
    CHANGES[change](tool.directory)
    compile_ptx(tool, compiler).expect(0, "2222")


def test_unchanged_headers_are_not_read(settled):
    tool = settled["unchanged"]
    header = tool.directory / "late/sub/value.h"
    compile_ptx(tool, "nvrtc")
    tool.write("early/unrelated.txt", "")
    libc, in_open = ctypes.CDLL(None), 0x20
    with open(libc.inotify_init1(os.O_NONBLOCK), "rb") as openings:
        assert libc.inotify_add_watch(openings.fileno(), bytes(header), in_open) >= 0
        compile_ptx(tool, "nvrtc").expect(0, "From the cache")
        assert not openings.read()
        os.utime(header)
        compile_ptx(tool, "nvrtc").expect(0, "From the cache")
        assert openings.read()


def test_code_is_not_cached_if_a_header_changed_while_it_compiled(tool):
    """The header may have held something else for a moment, though it is the same before and after."""
    header = tool.write("first.h", OLD)
    tool.write("k.cu", SOURCE)
    command = ["compile", "k.cu", "--arch", "sm_90", "-o", "k.ptx", "--verbose"]
    compiling = threading.Thread(target=tool, args=command)
    compiling.start()
    while compiling.is_alive():
        header.touch()
        compiling.join(0.002)
    assert ["From the cache" in tool(*command).expect(0).text for _ in range(2)] == [False, True]
