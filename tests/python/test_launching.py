"""What the package hands to the driver, and what it refuses, on the stand-in driver."""

import ctypes
import gc
import math
import os
import re
import struct
import sys
from types import SimpleNamespace

import numpy
import pytest
from stand_ins import CPU, F16, I32, PINNED, ROCM, Driver, OldArray, VersionedArray, framework, structure

pytestmark = pytest.mark.no_gpu  # The stand-in would replace the real driver for the rest of the process.

EMPTY_PTX = b".version 8.0\n.target sm_75\n.address_size 64\n"
Array = framework()


@pytest.fixture
def driver(build_dir):
    driver = Driver(build_dir / "tests" / "bin" / "new_driver" / "libcuda.so.1")
    driver.set_parameters(8, 4)
    driver.set_capturing(False)
    return driver


@pytest.fixture
def kernel(cubin_tool, driver):
    """Makes a kernel with a signature, or None, and the sizes of its parameters."""

    def make(signature, *sizes, name="k", code=EMPTY_PTX):
        driver.set_parameters(*sizes)
        found = cubin_tool.load(code).kernel(name, signature)
        gc.collect(0)
        driver.take_log()
        return found

    return make


@pytest.fixture
def refused(cubin_tool, driver):
    def check(phrase, kernel, *arguments, **keywords):
        driver.take_log()
        with pytest.raises(cubin_tool.ArgumentError, match=re.escape(phrase)):
            kernel.launch(1, 32, *arguments, **keywords)
        assert driver.take_log() == []

    return check


def address(number):
    return struct.pack("Q", number)


@pytest.mark.parametrize(
    ("c_type", "code"),
    {
        "signed char": "b",
        "uint8_t": "B",
        "short int": "h",
        "unsigned short": "H",
        "const int": "i",
        "unsigned": "I",
        "long long": "q",
        "size_t": "Q",
    }.items(),
)
def test_an_integer_takes_the_parameters_type_if_it_fits(kernel, driver, refused, c_type, code):
    size = struct.calcsize(code)
    k = kernel(f"{c_type} n", size)
    least = -(2 ** (8 * size - 1)) if code.islower() else 0
    greatest = least + 2 ** (8 * size) - 1
    for value in (least, greatest, True):
        k.launch(1, 32, value)
        assert driver.last_launch.arguments == [struct.pack(code, value)]
    for value in (least - 1, greatest + 1, -(10**30)):
        refused(f"argument 1 ({c_type} n) of k: it holds {least} to {greatest}, but got {value}", k, value)
    refused("but got the Python float 1.0", k, 1.0)


@pytest.mark.parametrize(
    ("c_type", "value", "expected"),
    [
        ("float", 0.1, struct.pack("f", 0.1)),
        ("float", 3, struct.pack("f", 3)),
        ("float", -3.4028235e38, b"\xff\xff\x7f\xff"),
        ("float", -math.inf, struct.pack("f", -math.inf)),
        ("double", 10**30, struct.pack("d", 1e30)),
        ("double", -0.0, struct.pack("d", -0.0)),
        ("__half", 0.1, struct.pack("e", 0.1)),
        ("__nv_bfloat16", 1.5, b"\xc0\x3f"),
        ("__nv_fp8_e4m3", 448, b"\x7e"),
        ("bool", True, b"\x01"),
        ("float", numpy.float32(2), struct.pack("f", 2)),
        ("half", numpy.float16(2), struct.pack("e", 2)),
        ("long", ctypes.c_longlong(-2), struct.pack("q", -2)),
        ("float2", numpy.complex64(1 + 2j), struct.pack("ff", 1, 2)),
        ("Mode", numpy.int32(2), struct.pack("i", 2)),
        ("Pair", structure(a=ctypes.c_int, b=ctypes.c_float)(1, 2), struct.pack("if", 1, 2)),
        ("Pair", numpy.array((1, 2), "i4,f4")[()], struct.pack("if", 1, 2)),
        ("CUtensorMap", bytes(range(128)), bytes(range(128))),
        ("float*", None, address(0)),
        ("float*", ctypes.c_void_p(0x1234), address(0x1234)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_value_becomes_the_parameters_bytes(kernel, driver, c_type, value, expected):
    kernel(c_type, len(expected)).launch(1, 32, value)
    assert driver.last_launch.arguments == [expected]


@pytest.mark.parametrize(
    ("c_type", "size", "value", "phrase"),
    [
        ("float", 4, 1e39, "1e+39 is beyond the range of f32"),
        ("half", 2, 70000, "beyond the range of f16"),
        ("__nv_fp8_e4m3", 1, 500.0, "beyond the range of e4m3"),
        ("double", 8, 10**400, "too large"),
        ("bool", 1, 2, "it holds 0 to 1"),
        ("float", 4, numpy.int32(1), "it takes f32, but got a value of type int32"),
        ("float", 4, numpy.float64(1), "it takes f32, but got a value of type float64"),
        ("size_t", 8, Array(), "it takes u64, but got an array"),
        ("int", 4, None, "but got None"),
        ("int", 4, "1", "of type str"),
        ("float*", 8, 4096, "an address as a ctypes.c_void_p, but got the Python int 4096"),
        ("float*", 8, numpy.float64(1), "it takes an array"),
        ("Pair", 8, 1, "it takes 8 bytes, such as"),
        ("Pair", 8, bytes(12), "it takes 8 bytes, but got 12"),
        ("float*", 8, Array(F16), "it takes an array of f32, but got one of f16"),
        ("const unsigned* __restrict__", 8, Array(I32), "it takes an array of u32, but got one of i32"),
        ("float*", 8, Array((3, 32)), "got one of another type"),
        ("float*", 8, Array(place=CPU), "on the CPU"),
        ("float*", 8, numpy.zeros(3, "f4"), "on the CPU"),
        ("float*", 8, Array(place=ROCM), "not in CUDA memory"),
        ("float*", 8, Array(data=0), "no memory of its own"),
        ("float*", 8, Array(strides=(1, 2)), "not contiguous"),
        ("float*", 8, VersionedArray(major=2), "DLPack version 2"),
        ("float*", 8, VersionedArray(flags=1), "read-only"),
        ("float*", 8, Array(flags=1), "read-only"),
        ("float*", 8, VersionedArray(flags=2), "a copy"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_wrong_value_is_refused_by_name(kernel, refused, c_type, size, value, phrase):
    k = kernel(f"int first, {c_type} second", 4, size)
    refused(phrase, k, 0, value)
    refused(f"argument 2 ({c_type} second) of k: ", k, 0, value)


@pytest.mark.parametrize("make", [OldArray, VersionedArray, Array])
def test_an_array_is_passed_as_its_first_element(kernel, driver, make):
    arrays = [make(offset=8), make(F16), make(shape=(0,), strides=(7,), data=0), make(shape=(1, 3), strides=(9, 1))]
    kernel("float*, void*, float*, const float4*", 8, 8, 8, 8).launch(1, 32, *arrays)
    assert driver.last_launch.arguments == [address(0x1008), address(0x1000), address(0), address(0x1000)]


def test_strides_and_read_only_arrays_are_allowed_where_they_are_safe(kernel, driver):
    kernel("const float*", 8).launch(1, 32, VersionedArray(flags=1, strides=(1, 2)), strided=True)
    assert driver.last_launch.arguments == [address(0x1000)]


@pytest.mark.parametrize(
    ("is_torch", "has_view", "calls"),
    [(True, True, ["view"]), (True, False, ["export", "delete"]), (False, True, ["export", "delete"])],
)
def test_only_pytorchs_arrays_are_read_without_their_flags(kernel, driver, monkeypatch, is_torch, has_view, calls):
    array_type = framework(has_view=has_view)
    array_type.streams[0] = driver.stream_on(0)
    if is_torch:
        torch = SimpleNamespace(Tensor=array_type, to_dlpack=None, cuda=SimpleNamespace(current_stream=None))
        monkeypatch.setitem(sys.modules, "torch", torch)
    kernel("float*", 8).launch(1, 32, array_type(offset=8))
    assert (driver.last_launch.stream, driver.last_launch.arguments) == (array_type.streams[0], [address(0x1008)])
    assert array_type.calls == calls


def test_a_scalar_of_ml_dtypes(kernel, driver, refused, build_dir, monkeypatch):
    monkeypatch.syspath_prepend(build_dir / "peers" / "ml_dtypes")
    value = pytest.importorskip("ml_dtypes").bfloat16(1.5)
    kernel("bf16", 2).launch(1, 32, value)
    assert driver.last_launch.arguments == [b"\xc0\x3f"]
    refused("it takes f16, but got a value of type bfloat16", kernel("half", 2), value)


def test_a_table_of_another_version_is_not_called(kernel, driver):
    newer = framework(major=2)
    newer.streams[0] = driver.stream_on(0)
    kernel("float*", 8).launch(1, 32, newer())
    assert driver.last_launch.stream == 0


def test_a_wrong_count_names_what_is_missing(kernel, refused):
    k = kernel("float* x, int n", 8, 4)
    refused("k takes 2 arguments, but got 1: argument 2 (int n) is missing", k, None)
    refused("k takes 2 arguments, but got 3", k, None, 1, 2)


def test_many_arguments(kernel, driver):
    kernel(", ".join(["int"] * 300), *[4] * 300).launch(1, 32, *range(300))
    assert b"".join(driver.last_launch.arguments) == struct.pack("300i", *range(300))


def test_a_number_is_not_guessed_where_no_type_is_known(kernel, driver, refused):
    k = kernel(None, 8, 4)
    refused("argument 2 of k: the module does not tell its type, so the Python int 3", k, None, 3)
    refused("argument 2 of k: it takes 4 bytes, but got 8", k, None, numpy.int64(3))
    refused("argument 2 of k: ", k, None, Array())
    k.launch(1, 32, Array(), numpy.float32(3))
    assert driver.last_launch.arguments == [address(0x1000), struct.pack("f", 3)]


def test_types_come_from_a_symbol(kernel, driver, refused):
    k = kernel(None, 8, 8, name="scale")
    k.launch(1, 32, Array(), -3)
    assert driver.last_launch.arguments[1] == struct.pack("q", -3)
    refused("argument 1 (float*) of ops::scale<float, 4u>: it takes an array of f32", k, Array(I32), 1)


def test_types_come_from_ptx(kernel, driver, refused):
    code = EMPTY_PTX + b".visible .entry k(.param .u64 a, .param .u32 b, .param .f32 c, .param .b32 d) { ret; }"
    k = kernel(None, 8, 4, 4, 4, code=code)
    k.launch(1, 32, Array(), -1, 2, numpy.int32(0))
    assert driver.last_launch.arguments[1:3] == [b"\xff" * 4, struct.pack("f", 2)]
    refused("argument 2 (.u32) of k: it takes an integer", k, 0, 1.5, 2, numpy.int32(0))
    refused("argument 4 of k: the module does not tell", k, 0, 1, 2, 3)


def test_the_compiler_tells_the_types_of_an_extern_c_kernel(cubin_tool, driver):
    source = """#define REAL float
        namespace inner { extern "C" __global__ void other() {} }
        struct half { int bits; };
        typedef unsigned Count;
        extern "C" __global__ void k(const REAL* __restrict__ in /* a, b */, Count n, half h) {}  // No newline."""
    driver.set_parameters(8, 4, 4)
    parameters = cubin_tool.compile(source).kernel("k").parameters
    assert [(each.name, each.type, each.element) for each in parameters] == [
        ("in", "float const*", "f32"),
        ("n", "unsigned int", "u32"),
        ("h", "half", None),
    ]


def test_the_types_of_a_namesake_are_not_taken(cubin_tool, driver):
    source = 'namespace inner { extern "C" __global__ void k(int) {} }\n__global__ void k(float) {}'
    driver.set_parameters(4)
    assert cubin_tool.compile(source, architecture="sm_75").kernel("k").parameters[0].element is None


@pytest.mark.parametrize(
    ("signature", "phrase"), [("float*", "has 1 parameter, but k has 2"), ("void*, long", "has 4 bytes, but 8")]
)
def test_a_signature_is_held_against_the_driver(cubin_tool, kernel, signature, phrase):
    with pytest.raises(cubin_tool.InvalidError, match=phrase):
        kernel(signature, 8, 4)


def test_sizes_and_keywords(cubin_tool, kernel, driver, refused):
    k = kernel("")
    k.launch((4, numpy.int64(3)), [8, 2, 2], shared_bytes=100_000, cluster=2, priority=-1, dependent=True)
    assert driver.last_launch.shape == ("4,3,1", "8,2,2", 100_000)
    assert driver.take_log() == ["allow 232448 on 0", "launch with 3 on 0"]
    refused("no keyword `steam`", k, steam=0)
    refused("`shared_bytes` takes 0 to", k, shared_bytes=-1)
    for stream in ("default", -1, 7):
        refused("`stream` takes a stream", k, stream=stream)
    for grid in (2**32 + 1, -1, 1.5, (), (1, 1, 1, 1)):
        with pytest.raises(cubin_tool.ArgumentError, match="`grid`"):
            k.launch(grid, 32)
    with pytest.raises(cubin_tool.UnsupportedError, match="resident at once") as caught:
        k.launch(10**6, 32, cooperative=True)
    assert caught.value.cuda_code == 720


def test_a_launch_goes_to_the_arrays_gpu_and_current_stream(cubin_tool, kernel, driver, refused):
    k, first, second = kernel("void* a, void* b", 8, 8), framework(), framework()
    k.launch(1, 32, first(place=PINNED), first(device=1))
    assert (driver.take_log(), cubin_tool.device().ordinal) == (["launch on 1"], 0)
    first.streams[1] = driver.stream_on(1)
    k.launch(1, 32, first(device=1), None)
    assert driver.last_launch.stream == driver.stream_on(1)
    refused("different current streams", k, first(device=1), second(device=1))
    refused(
        "(void* b) of k: the array is on cuda:1, but argument 1 (void* a) is on cuda:0", k, first(), first(device=1)
    )
    refused(
        "(void* b) of k: the array is on cuda:0, but the stream is on", k, None, first(), stream=driver.stream_on(1)
    )


def test_a_stream_is_given_in_any_frameworks_way(kernel, driver):
    handle = driver.stream_on(1)
    by_attribute = type("Stream", (), {"cuda_stream": handle})()
    by_protocol = type("Stream", (), {"__cuda_stream__": lambda _: (0, handle)})()
    k = kernel("")
    for stream in (handle, by_attribute, by_protocol):
        k.launch(1, 32, stream=stream)
    assert driver.take_log() == ["launch on 1"] * 3


def test_without_arrays_the_stream_is_that_of_a_framework_in_use(kernel, driver, monkeypatch):
    stream = SimpleNamespace(ptr=driver.stream_on(0))
    cupy = SimpleNamespace(cuda=SimpleNamespace(get_current_stream=lambda _: stream))
    monkeypatch.setitem(sys.modules, "cupy", cupy)
    kernel("").launch(1, 32)
    assert driver.last_launch.stream == stream.ptr


def test_a_launch_waits_for_a_framework_that_hides_its_stream_unless_it_is_captured(kernel, driver):
    k = kernel("float*", 8)
    k.launch(1, 32, VersionedArray(), stream=driver.stream_on(0))
    assert driver.take_log() == ["wait for default", "launch on 0", "wait"]
    driver.set_capturing(True)
    k.launch(1, 32, VersionedArray(), stream=driver.stream_on(0))
    assert driver.take_log() == ["launch on 0"]


def test_a_launch_keeps_no_reference(kernel, refused):
    k, values = kernel("float*, float*, Pair", 8, 8, 8), (Array(), VersionedArray(), bytes(8))
    before = list(map(sys.getrefcount, values))
    k.launch(1, 32, *values)
    with pytest.raises(TypeError):
        k.launch(1, 32, *values[:2], 0)
    assert list(map(sys.getrefcount, values)) == before


def test_code_is_unloaded_only_after_close(cubin_tool, driver):
    driver.take_log()
    cubin_tool.load(EMPTY_PTX).kernel("k")
    gc.collect()
    module = cubin_tool.load(EMPTY_PTX)
    k = module.kernel("k")
    module.close()
    assert driver.take_log() == ["load", "load"]
    del k
    assert driver.take_log() == ["unload"]
    with pytest.raises(cubin_tool.InvalidError, match="closed"):
        module.kernel("k")


def test_queries(cubin_tool, driver, tmp_path):
    (tmp_path / "a.ptx").write_bytes(EMPTY_PTX)
    module = cubin_tool.load(tmp_path / "a.ptx")
    assert (cubin_tool.device_count(), cubin_tool.device(1)[:3]) == (2, (1, "Older", "sm_80"))
    assert "k" in module.kernel_symbols()
    assert (module.variable("table").address, module.variable("table").size) == (0x1000, 64)
    assert module.kernel("k").attributes().max_block_threads == 1024
    assert module.kernel("k").occupancy(256) == (6, 60)
    with pytest.raises(cubin_tool.InvalidError, match=r"ops::f\(float\*\)"):
        module.kernel("absent")
    with pytest.raises(cubin_tool.InvalidError, match=r"absent\.cubin"):
        cubin_tool.load("absent.cubin")


def test_an_old_driver_needs_a_signature(tool, build_dir, package_environment):
    script = f"""import cubin_tool
module = cubin_tool.load({EMPTY_PTX})
module.kernel("k", "float*, int").launch(1, 32, None, 1)
module.kernel("k")"""
    driver = str(build_dir / "tests" / "bin" / "old_driver")
    done = tool.attempt(
        sys.executable, "-c", script, env={**os.environ, **package_environment, "LD_LIBRARY_PATH": driver}
    )
    assert b"UnsupportedError: a driver before CUDA 12.4 does not tell the parameters of k" in done.stderr
