"""Input past a limit is refused by name, in little memory; and whatever stops a write, no part of a file is left."""

import json
import os
import resource
import signal
import struct
import subprocess
import zlib

import pytest
from conftest import IMAGES
from specs import FATBIN, add_one, buffer

PTX_START = ".version 8.0\n.target sm_90\n.address_size 64\n"


def within_2_gib():
    resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31))


def with_variable(text):
    return json.dumps({"vars": {"a": text}, "buffers": {}})


SPECS = {
    "nests more than 200": lambda: "[" * 10**6,
    "more than 200 levels": lambda: with_variable("(" * 10**6),
    "chains more than 1000": lambda: with_variable("1" + "+1" * 10**5),
    "more than 100000 cases": lambda: {"sweep": {name: list(range(100)) for name in "abcdefgh"}, "buffers": {}},
    "swept values": lambda: {"sweep": {"n": list(range(10**5)), **{f"v{k}": [1] for k in range(200)}}, "buffers": {}},
    "over 4096 buffers": lambda: {"buffers": {f"x{k}": buffer("u8") for k in range(5000)}},
    "over 16384 fields": lambda: {
        "buffers": {f"x{k}": {"shape": 1, "fields": {f"f{j}": {"type": "u8"} for j in range(200)}} for k in range(90)}
    },
    "over 1024 lets": lambda: {"let": {f"v{k}": k for k in range(2000)}, "buffers": {}},
    "choosing the cases took more than 10 s": lambda: {
        "sweep": {"n": list(range(10**5))},
        "only": "sum(sum(a ^ b for a in range(b)) for b in range(1000)) == n",
        "buffers": {},
    },
    "over 2000000 values": lambda: '{"buffers": {"x": {"init": [' + "1," * 10**7 + "1]}}}",
    "over 4 MiB": lambda: with_variable("max(" + "1," * 10**7 + "1)"),
    "over 16 MiB": lambda: add_one(sweep={"a": ["a" * 10**5]}, launch={"kernel": "${a}" * 10**5}),
    "2^63 bytes": lambda: {"buffers": {"x": buffer("f64", [2**40, 2**40])}},
    "would take more than the timeout of 60 s": lambda: with_variable("sum(1 for k in range(10 ** 18))"),
    "would take more": lambda: {"buffers": {"x": buffer("f32", init="sum(k * 0.5 for k in range(10 ** 14))")}},
    "more than 128 bits": lambda: with_variable("9 ** 9 ** 9"),
    "there is no variable": lambda: {"vars": {"a" * 10**6: 1, "b": "c" * 10**6}, "buffers": {}},
    "invalid JSON": lambda: "{" + "/* " * 10**6,
    "neither a regular file nor a pipe": lambda: {"module": "/dev/zero"},
}


@pytest.mark.parametrize("phrase", SPECS)
def test_a_spec_past_a_limit(tool, phrase):
    tool("check", tool.write("spec.json", SPECS[phrase]()), preexec_fn=within_2_gib).expect(2, "spec.json", phrase)


def test_buffers_beyond_the_machines_memory(tool):
    spec = tool.write("spec.json", {"buffers": {"x": buffer("f32", 2**44, init=1)}})
    tool("check", spec, preexec_fn=within_2_gib).expect(0)
    tool("run", spec, "--device", "cpu", preexec_fn=within_2_gib).expect(3, "buffer x")


def test_fills_before_the_first_launch_are_timed(tool):
    fills = {"for": "k in range(99000)", "launches": [{"fill": "x", "value": "k"}]}
    spec = {"timeout": 2, "buffers": {"x": buffer("f32", 2**22, init=1)}, "launches": [fills]}
    tool("run", tool.write("spec.json", spec), "--device", "cpu").expect(1, "a fill or a copy was still running")


def test_a_huge_file_and_an_endless_one(tool):
    os.truncate(tool.write("spec.json", "{"), 2**33)
    tool("check", "spec.json", preexec_fn=within_2_gib).expect(2, "spec.json: the file has over 64 MiB")
    with subprocess.Popen(["yes"], stdout=subprocess.PIPE) as endless:
        tool("inspect", "/dev/stdin", stdin=endless.stdout, preexec_fn=within_2_gib).expect(2, "at most 1 GiB")
        endless.kill()


def compressed_bundle(size, data):
    return b"CCOB" + struct.pack("<HHQQ8x", 3, 0, 32 + len(data), size) + data


def bundle_of_copies(count, padded_size):
    """Its entries all lead to the same code object."""
    code = (IMAGES / "axpy.gfx90a.hsaco").read_bytes().ljust(padded_size, b"\0")
    name = b"hipv4-amdgcn-amd-amdhsa--gfx90a"
    entries = (struct.pack("<3Q", 2**20, len(code), len(name)) + name) * count
    plain = (b"__CLANG_OFFLOAD_BUNDLE__" + struct.pack("<Q", count) + entries).ljust(2**20, b"\0") + code
    return compressed_bundle(len(plain), zlib.compress(plain))


def test_what_a_file_decompresses_to_is_bounded(tool):
    tool.write("one", compressed_bundle(2**40, b"x"))
    tool("inspect", "one", preexec_fn=within_2_gib).expect(2, "one: ", "at most 1 GiB")

    tool.write("many", bundle_of_copies(10_000, 2**20))
    tool("inspect", "many", preexec_fn=within_2_gib).expect(2, "many: ", "1000 times a file's size")


def test_a_compressed_bundle_counts_once_however_many_images_it_has(tool):
    tool.write("fits", bundle_of_copies(10_000, 0))
    assert len(json.loads(tool("inspect", "fits", "--json").expect(0).stdout)["images"]) == 10_000


def test_a_name_that_would_demangle_to_gigabytes_stays_as_it_is(tool):
    symbol = "_Z1f1AIiiE" + "".join(f"S_IS{digit}_S{digit}_E" for digit in "0123456789ABCDEFGHIJKLMNOPQRSTUVWXY")
    tool.write("k.ptx", f"{PTX_START}.entry {symbol}() {{ ret; }}")
    tool("inspect", "k.ptx", preexec_fn=within_2_gib).expect(0, symbol)


@pytest.mark.parametrize(("start", "phrase"), [(b".version 8.0 /*", "holds no"), (b"CCOB", "start like GPU code")])
def test_a_section_full_of_false_starts(tool, start, phrase):
    tool("embed", "--raw", f"k={tool.write('data', start * 10**6)}", "-o", "k.o").expect(0)
    tool("inspect", "k.o", preexec_fn=within_2_gib).expect(2, "k.o: ", phrase)


WRITERS = {
    "embed": ["embed", FATBIN, "-o", "out/file", "--format", "header"],
    "extract": ["extract", IMAGES / "basic.ptx", "-o", "out"],
    "audit": ["audit", FATBIN, "--json", "out/file"],
    "pack": ["pack", FATBIN, "-o", "out/file"],
    "compile": ["compile", IMAGES.parent / "kernels" / "basic.cu", "-o", "out/k.ptx", "--arch", "sm_80"],
    "init": ["init", FATBIN, "--kernel", "add_one", "-o", "out/file", "--force"],
    "json": ["check", "spec.json", "--json", "out/file"],
    "junit": ["check", "spec.json", "--junit", "out/file"],
    "dump": ["run", "spec.json", "--device", "cpu", "--dump", "out"],
}


@pytest.mark.parametrize("ending", [signal.SIG_IGN, signal.SIG_DFL], ids=["full disk", "killed"])
@pytest.mark.parametrize("writer", WRITERS)
def test_a_write_that_is_stopped_leaves_the_old_file_or_none(tool, writer, ending):
    """At the limit on a file's size, a write fails as on a full disk, or else it kills the process."""

    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        signal.signal(signal.SIGXFSZ, ending)

    def files():
        return {path: path.read_bytes() for path in (tool.directory / "out").rglob("*") if path.is_file()}

    tool.write("spec.json", add_one())
    (tool.directory / "out").mkdir()
    tool(*WRITERS[writer]).expect(0)
    assert files()
    for path in files():
        path.write_bytes(b"old")
    before = files()
    environment = {**os.environ, "CUBIN_CACHE_DIR": str(tool.directory / "out" / "cache")}
    outcome = tool(*WRITERS[writer], preexec_fn=limit_files, restore_signals=False, env=environment)
    assert outcome.code != 0
    assert ending == signal.SIG_DFL or "cannot write" in outcome.text
    assert files() == ({} if writer == "dump" else before)
