"""`cubin-tool compile`, its cache, and `cubin-tool devices`."""

import json
import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from specs import FATBIN

KERNEL = 'extern "C" __global__ void k(int* out) { *out = VALUE; }\n'


@pytest.fixture
def cache(tool):
    return tool.directory / "cache"


@pytest.fixture
def compile_ptx(tool, cache):
    """Compiles k.cu, and returns its PTX and whether that came from the cache."""

    def compile_ptx(*options, **variables):
        environment = {**os.environ, "CUBIN_CACHE_DIR": str(cache), **variables}
        outcome = tool("compile", "k.cu", "-o", "-", "--arch", "sm_80", "-v", *options, env=environment).expect(0)
        return outcome.stdout, "From the cache" in outcome.stderr

    return compile_ptx


def test_templates_warnings_and_dependencies(tool):
    tool.write(
        "src/k.cu",
        '#include "a.h"\ntemplate <typename T> __global__ void fill(T* out) { int unused; *out = A + B + C; }',
    )
    tool.write("src/a.h", "#include <b.h>\n#define A 1")
    tool.write("inc dir/b.h", "#define B 2")
    options = ["--arch", "sm_90a", "-DC=3", "-I", "inc dir", "--instantiate", "fill<float>", "--depfile", "k.d"]
    for _ in range(2):
        outcome = tool("compile", "src/k.cu", "-o", "k.cubin", *options).expect(0, '"unused" was declared')
        assert outcome.stdout == "_Z4fillIfEvPT_ fill<float>\n"
        assert (
            tool.directory / "k.d"
        ).read_text() == "k.cubin: src/k.cu \\\n  src/a.h \\\n  inc\\ dir/b.h\nsrc/a.h:\ninc\\ dir/b.h:\n"
    tool("inspect", "k.cubin").expect(0, "sm_90a cubin", "fill<float>(float*)")


def test_architectures_may_be_spelt_as_in_cmake(tool):
    tool.write("k.cu", KERNEL)
    tool("compile", "k.cu", "-o", "k.fatbin", "-DVALUE", "--arch", "90a-real", "--arch", "80-virtual").expect(0)
    images = json.loads(tool("inspect", "k.fatbin", "--json").stdout)["images"]
    assert sorted((image["kind"], image["arch"]) for image in images) == [("cubin", "sm_90a"), ("ptx", "sm_80")]


def test_a_header_with_a_standard_name_is_not_passed_over(tool, compile_ptx):
    tool.write("k.cu", f'#include "limits.h"\n#ifndef VALUE\n#define VALUE 44\n#endif\n{KERNEL}')
    assert "44;" in compile_ptx()[0]
    tool.write("limits.h", "#define VALUE 33")
    assert "33;" in compile_ptx()[0]
    tool("compile", "k.cu", "-o", "-", "--arch", "sm_80", "--compiler", "nvrtc").expect(2, "name of a standard header")
    tool.write("k.cu", f'#define LIMITS "limits.h"\n#include LIMITS\n{KERNEL}')
    assert "33;" in compile_ptx()[0]


def test_a_long_line_of_directives_is_scanned_in_little_memory(tool):
    """Were the rest of the line kept for each, that would be 4 GB."""
    tool.write("k.cu", "// " + "#define A 1 #include A " * 20_000 + "\n" + KERNEL)
    command = [tool.path, "compile", "k.cu", "-o", "k.ptx", "--arch", "sm_80", "-DVALUE"]
    _, status, usage = os.wait4(subprocess.Popen(command, cwd=tool.directory).pid, 0)
    assert status == 0
    assert usage.ru_maxrss < 1 << 20


def test_cmath_and_complex_go_together(tool):
    body = """__global__ void k(std::complex<float>* z, float* x) {
        *x = std::abs(std::exp(*z)) + std::sqrt(*x) + NAN;
        using std::log;
        *z = log(*z);
    }"""
    for first, second in (("cmath", "complex"), ("complex", "cmath")):
        tool.write("k.cu", f"#include <{first}>\n#include <{second}>\n{body}")
        assert tool("compile", "k.cu", "-o", "k.ptx", "--arch", "sm_80").expect(0).text == ""


@pytest.mark.parametrize(
    ("arguments", "code", "phrase"),
    [
        (["k.cu", "-o", "k.cubin", "--arch", "sm_80"], 2, 'k.cu(1): error: identifier "VALUE" is undefined'),
        (["k.cu", "-o", "k.o", "--arch", "sm_80"], 2, "use .cubin, .ptx, .fatbin or .hsaco"),
        (["k.cu", "-o", "k.cubin", "--arch", "compute_80"], 2, "no machine code"),
        (["k.cu", "-o", "k.cubin", "--arch", "COMPUTE_80"], 2, "no machine code"),
        (["k.cu", "-o", "k.cubin", "--arch", "80-virtual"], 2, "no machine code"),
        (["k.cu", "-o", "k.cubin", "--arch", "ampere"], 2, "not an architecture"),
        (["k.cu", "-o", "k.ptx", "--arch", "sm_80", "-DVALUE", "--option=--frobnicate"], 2, "frobnicate"),
        (["k.cu", "-o", "k.ptx", "--arch", "sm_80", "-DVALUE", "--instantiate", "f<int>"], 2, "no such kernel"),
        (["k.cu", "-o", "k.ptx", "--arch", "sm_80", "-DVALUE", "--depfile", "k.cu"], 2, "would be overwritten"),
        ([FATBIN, "-o", "k.ptx", "--arch", "sm_80"], 2, "not CUDA source"),
        (["k.cu", "-o", "k.cubin", "--arch", "sm_990", "-DVALUE"], 3, "cannot compile for sm_990"),
        (["k.cu", "-o", "k.ptx", "--arch", "sm_20", "-DVALUE"], 3, "cannot compile for"),
        pytest.param(["k.cu", "-o", "k.cubin"], 3, "without --arch", marks=pytest.mark.no_gpu),
    ],
)
def test_refusals_write_nothing(tool, arguments, code, phrase):
    tool.write("k.cu", KERNEL)
    tool("compile", *arguments).expect(code, phrase)
    assert os.listdir(tool.directory) == ["k.cu"]


@pytest.mark.parametrize(
    ("include", "options"),
    [
        ('#include "first.h"', ["-Iinc"]),
        ("  # /* why not */ inc\\\nlude <first.h>", ["--option=--include-path=inc"]),
        ("", ["--option=--pre-include=inc/first.h"]),
    ],
)
def test_the_cache_notices_a_header_that_changes_but_keeps_its_time(tool, compile_ptx, include, options):
    tool.write("k.cu", f"{include}\n{KERNEL}")
    tool.write("inc/first.h", '#include "deep/second.h"')
    header = tool.write("inc/deep/second.h", "#define VALUE 1111")
    ptx, was_cached = compile_ptx(*options)
    assert ("1111" in ptx, was_cached) == (True, False)
    assert compile_ptx(*options) == (ptx, True)

    times = header.stat()
    header.write_text("#define VALUE 2222")
    os.utime(header, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert "2222" in compile_ptx(*options)[0]


@pytest.mark.parametrize(
    "source",
    [
        "#if __has_include(<new.h>)\n#define VALUE 2222\n#else\n#define VALUE 1111\n#endif",
        "#include <new.h>\n",
        '#define NAME "new.h"\n#include NAME\n',
        "#define HEADER(name) <name.h>\n#include HEADER(new)\n",
    ],
)
def test_the_cache_notices_a_header_that_appears(tool, compile_ptx, source):
    tool.write("k.cu", f"{source}\n{KERNEL}")
    if "__has_include" not in source:
        tool.write("late/new.h", "#define VALUE 1111")
    assert "1111" in compile_ptx("-Iearly", "-Ilate")[0]
    tool.write("early/new.h", "#define VALUE 2222")
    assert "2222" in compile_ptx("-Iearly", "-Ilate", "--depfile", "k.d")[0]
    assert "early/new.h" in (tool.directory / "k.d").read_text()


@pytest.mark.parametrize(("more", "is_cached"), [("", True), ("#define value other\n", False)])
def test_a_header_that_one_macro_names_is_cached(tool, compile_ptx, more, is_cached):
    tool.write("k.cu", f"{more}#define HEADER(name) <sub/name.h>\n#include HEADER(value)\n{KERNEL}")
    for value in ("1111", "2222"):
        tool.write(f"sub/{'other' if more else 'value'}.h", f"#define VALUE {value}")
        assert value in compile_ptx("-I.")[0]
    assert compile_ptx("-I.")[1] == is_cached


def test_the_cache_notices_options_and_the_compiler(tool, compile_ptx):
    tool.write("k.cu", KERNEL)
    assert [compile_ptx(option)[1] for option in ("-DVALUE=1", "-DVALUE=2", "-DVALUE=1")] == [False, False, True]
    assert not compile_ptx("-DVALUE=1", "--no-cache")[1]
    assert not compile_ptx("-DVALUE=1", CUBIN_CACHE_DIR="")[1]

    real = Path(json.loads(tool("devices", "--json").stdout)["compilers"][0]["path"]).resolve()
    copy = Path(shutil.copy(real, tool.directory))
    variables = {"CUBIN_NVRTC": str(copy), "LD_LIBRARY_PATH": str(real.parent)}
    assert [compile_ptx("-DVALUE=1", **variables)[1] for _ in range(2)] == [False, True]
    os.utime(copy, (0, 0))
    assert not compile_ptx("-DVALUE=1", **variables)[1]
    copy.unlink()


def test_a_damaged_or_unusable_cache_is_worked_around(tool, compile_ptx, cache):
    tool.write("k.cu", KERNEL)
    ptx, _ = compile_ptx("-DVALUE=1111")
    [entry] = cache.glob("*/*")
    for damaged in (entry.read_bytes().replace(b"1111", b"2222"), entry.read_bytes()[:50], b""):
        entry.write_bytes(damaged)
        assert compile_ptx("-DVALUE=1111") == (ptx, False)
        assert compile_ptx("-DVALUE=1111") == (ptx, True)
    outside = tool.write("outside", "kept")
    for replace in (os.mkfifo, os.mkdir, lambda path: path.symlink_to(outside)):
        entry.unlink()
        replace(entry)
        assert [compile_ptx("-DVALUE=1111") for _ in range(2)] == [(ptx, False), (ptx, True)]
    assert outside.read_text() == "kept"
    assert compile_ptx("-DVALUE=1111", CUBIN_CACHE_DIR=str(entry)) == (ptx, False)


def test_the_cache_drops_its_oldest_entries_and_nothing_else(tool, compile_ptx, cache):
    tool.write("k.cu", KERNEL)
    for shelf in "0123456789abcdef":
        for age, name in enumerate(["notes.txt", "oldest.compiled", "large.compiled"]):
            path = tool.write(f"cache/{shelf}/{name}", "")
            os.truncate(path, 100 << 20)
            os.utime(path, (age, age))
    compile_ptx("-DVALUE=1")
    assert [len(list(cache.glob(f"*/{name}*"))) for name in ("notes", "oldest", "large")] == [16, 15, 16]


def test_many_processes_share_the_cache(tool, compile_ptx, cache):
    tool.write("k.cu", KERNEL)
    values = [1111, 2222] * 8
    with ThreadPoolExecutor(8) as pool:
        outputs = pool.map(lambda value: compile_ptx(f"-DVALUE={value}")[0], values)
    assert all(str(value) in ptx for value, ptx in zip(values, outputs, strict=True))
    assert len(list(cache.glob("*/*"))) == 2


@pytest.mark.no_gpu
def test_devices_says_why_there_is_no_gpu(tool):
    tool("devices").expect(0, "cpu ", "cuda is not available", "libcuda.so.1", "nvrtc 1")
    report = json.loads(tool("devices", "--json", env={"CUBIN_NVRTC": "/absent"}).expect(0).stdout)
    assert {device["id"]: device["available"] for device in report["devices"]} == {
        "cuda": False,
        "hip": False,
        "cpu": True,
    }
    assert "/absent" in report["compilers"][0]["reason"]


def test_devices_lists_every_gpu_and_compile_takes_the_first(tool, build_dir):
    environment = {**os.environ, "LD_LIBRARY_PATH": str(build_dir / "tests" / "bin" / "new_driver")}
    devices = json.loads(tool("devices", "--json", env=environment).expect(0).stdout)["devices"]
    assert [(device["id"], device["name"], device["arch"]) for device in devices[:2]] == [
        ("cuda:0", "Newer", "sm_90"),
        ("cuda:1", "Older", "sm_80"),
    ]
    tool("compile", tool.write("k.cu", KERNEL), "-DVALUE", "-o", "-", env=environment).expect(0, ".target sm_90")


@pytest.mark.parametrize(
    "source",
    [
        "__device__ double values[] = {INFINITY, NAN, HUGE_VAL, M_PI, M_SQRT2f, INT_MAX, ULLONG_MAX / 2.0, CHAR_BIT};",
        "template <uint N> struct S { ushort a; ulong b; }; static_assert(offsetof(S<1>, b) == 8 + NULL);",
        "__device__ float f(float x) { return std::sqrt(x); }",
        "typedef int uint; constexpr float INFINITY = 1; static_assert(uint(-1) < INFINITY && INT_MAX > 0);",
        "typedef long int64_t; __device__ uint8_t f(int64_t x) { return x + UCHAR_MAX; }",
    ],
)
def test_nvrtc_takes_the_names_that_nvcc_needs_no_include_for(tool, source):
    tool.write("k.cu", source)
    tool("compile", "k.cu", "-o", "k.ptx", "--arch", "sm_80", "--compiler", "nvrtc").expect(0)


def test_nvrtc_ignores_the_flags_that_only_nvcc_needs(tool, compile_ptx):
    tool.write("k.cu", KERNEL)
    flags = "-O3 --expt-relaxed-constexpr -Xcompiler -fPIC,-DVALUE=77 -gencode arch=compute_90,code=sm_90 -lcublas -c"
    flags += " -odir out --objdir-as-tempdir -pg -Wmissing-launch-bounds"
    ptx, _ = compile_ptx("--compiler=nvrtc", *(f"--option={flag}" for flag in flags.split()))
    assert "77;" in ptx
    assert ".target sm_80" in ptx


@pytest.fixture
def wheels_of_cuda_12(tool, monkeypatch):
    """This machine's NVRTC, with headers in the folders that those wheels have. Gives the folder of them all."""
    nvrtc = Path(json.loads(tool("devices", "--json").stdout)["compilers"][0]["path"]).resolve()
    site = tool.directory / "nvidia"
    (site / "cuda_nvrtc" / "lib").mkdir(parents=True)
    shutil.copy(nvrtc, site / "cuda_nvrtc" / "lib")
    for builtins in nvrtc.parent.glob("libnvrtc-builtins.so*"):
        (site / "cuda_nvrtc" / "lib" / builtins.name).symlink_to(builtins)
    monkeypatch.setenv("CUBIN_NVRTC", str(site / "cuda_nvrtc" / "lib" / nvrtc.name))
    tool.write("nvidia/cuda_runtime/include/cuda_fp16.h", "")
    yield site
    shutil.rmtree(site)


def test_headers_in_wheels_are_found_and_a_missing_part_is_unsupported(tool, wheels_of_cuda_12):
    def compile_with(header):
        tool.write("k.cu", f"#include <{header}>\n__global__ void k() {{}}")
        return tool("compile", "k.cu", "-o", "k.ptx", "--arch", "sm_90", "--compiler", "nvrtc", "-I.")

    compile_with("cub/cub.cuh").expect(3, "cub/cub.cuh is not installed", "cuda-toolkit[cccl]")
    compile_with("mine.cuh").expect(2, "mine.cuh")
    tool.write(wheels_of_cuda_12 / "cuda_cccl/include/cub/cub.cuh", "#include <crt/mma.h>")
    tool.write(wheels_of_cuda_12 / "cuda_nvcc/include/crt/mma.h", "")
    compile_with("cub/cub.cuh").expect(0)
    compile_with("cub/misspelt.cuh").expect(2)
