"""The package on a GPU, with PyTorch, CuPy and JAX."""

import ctypes
import os
import sys
import threading

import numpy
import pytest
from conftest import IMAGES

pytestmark = pytest.mark.gpu
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

SOURCE = """
#include <cooperative_groups.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

template <typename T> __global__ void store(T* out, T value) { out[threadIdx.x] = value; }

extern "C" __global__ void add(const float* x, float* y, float step, long long count, long long delay) {
  for (const long long start = clock64(); clock64() - start < delay;) {}
  const long long at = blockIdx.x * 256LL + threadIdx.x;
  if (at < count) y[at] = x[at] + step;
}

__device__ int counter;
extern "C" __global__ void count() { atomicAdd(&counter, 1); }

struct Pair { int a; float b; };
__global__ void unpack(Pair pair, const Pair* pairs, float* out) { *out = pair.a + pair.b + (pairs ? pairs[1].b : 0); }

__global__ void ranks(int* out) {
#if __CUDA_ARCH__ >= 900
  extern __shared__ int shared[];
  const auto cluster = cooperative_groups::this_cluster();
  shared[20000] = blockIdx.x;
  cluster.sync();
  out[blockIdx.x] = *cluster.map_shared_rank(shared + 20000, (cluster.block_rank() + 1) % cluster.num_blocks());
  cluster.sync();
#endif
}
"""
SLOW = 20_000_000  # Clock cycles: long enough for work on a wrong stream to overtake the kernel.
SCALARS = {
    "bool": ("bool", True),
    "signed char": ("int8", -128),
    "unsigned char": ("uint8", 255),
    "short": ("int16", -32768),
    "unsigned short": ("uint16", 65535),
    "int": ("int32", -(2**31)),
    "unsigned": ("uint32", 2**32 - 1),
    "long long": ("int64", -(2**63)),
    "unsigned long long": ("uint64", 2**64 - 1),
    "__nv_fp8_e4m3": ("float8_e4m3fn", 0.3),
    "__nv_fp8_e5m2": ("float8_e5m2", 0.3),
    "__half": ("float16", 0.1),
    "__nv_bfloat16": ("bfloat16", 0.1),
    "float": ("float32", 0.1),
    "double": ("float64", 0.1),
}
modules = []


@pytest.fixture
def module(cubin_tool):
    if not modules:
        modules.append(cubin_tool.compile(SOURCE, name_expressions=[f"store<{name}>" for name in SCALARS]))
    return modules[0]


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture
def cupy():
    return pytest.importorskip("cupy")


@pytest.fixture
def jax():
    jax = pytest.importorskip("jax")
    jax.config.update("jax_enable_x64", True)
    return jax


@pytest.fixture(params=["torch", "cupy", "jax"])
def to_gpu(request):
    """Copies a NumPy array into each framework."""
    framework = request.getfixturevalue(request.param)
    if request.param == "torch":
        return lambda array: framework.from_numpy(array.view("u1")).cuda().view(getattr(framework, array.dtype.name))
    return framework.asarray if request.param == "cupy" else framework.numpy.array


def bytes_of(array):
    if hasattr(array, "untyped_storage"):
        return bytes(array.cpu().untyped_storage())
    return (array.get() if hasattr(array, "get") else numpy.asarray(array)).tobytes()


@pytest.mark.parametrize("c_type", SCALARS)
def test_every_scalar_type(cubin_tool, module, to_gpu, c_type, request):
    name, value = SCALARS[c_type]
    if "float8" in name and request.node.callspec.params["to_gpu"] == "cupy":
        pytest.skip("CuPy has no fp8 arrays")
    if "float8" in name or name == "bfloat16":
        pytest.importorskip("ml_dtypes")
    dtype, kernel = numpy.dtype(name), module.kernel(f"store<{c_type}>")
    for argument in (value, dtype.type(value)):
        out = to_gpu(numpy.zeros(4, dtype))
        kernel.launch(1, 4, out, argument)
        assert bytes_of(out) == numpy.full(4, dtype.type(value)).tobytes()
    with pytest.raises(cubin_tool.ArgumentError, match=r"argument 1 \(.* out\) of store<.*>: it takes an array of"):
        kernel.launch(1, 4, to_gpu(numpy.zeros(4, "i4" if name != "int32" else "f4")), value)


def test_a_result_is_there_for_the_frameworks_next_operation(module, to_gpu):
    x, y = to_gpu(numpy.arange(1000, dtype="f4")), to_gpu(numpy.zeros(1000, "f4"))
    assert float((x * 2).sum() + y.sum()) == 999000  # What the framework compiles for these would hide a race below.
    module.kernel("add").launch(4, 256, x * 2, y, 1, 1000, SLOW)
    assert float(y.sum()) == 1000000


def test_pytorchs_current_and_given_streams(module, torch):
    add, stream = module.kernel("add"), torch.cuda.Stream()
    x, y = torch.zeros(2, 256, device="cuda")
    for keywords in ({}, {"stream": stream}, {"stream": stream.cuda_stream}):
        torch.cuda.synchronize()
        with torch.cuda.stream(None if keywords else stream):
            add.launch(1, 256, y, y, 1, 256, SLOW, **keywords)
        assert (stream.query(), torch.cuda.default_stream().query()) == (False, True)
    stream.synchronize()
    assert (x.sum().item(), y.sum().item()) == (0, 3 * 256)


def test_cupys_current_and_given_streams(module, cupy):
    add, stream, y = module.kernel("add"), cupy.cuda.Stream(non_blocking=True), cupy.zeros(256, "f4")
    cupy.cuda.Device().synchronize()
    with stream:
        add.launch(1, 256, y, y, 1, 256, SLOW)
    assert (stream.done, cupy.cuda.Stream.null.done) == (False, True)
    add.launch(1, 256, y, y, 1, 256, SLOW, stream=stream)
    add.launch(1, 1, y, y, 0, 0, 0, stream=stream)
    assert cupy.cuda.Stream.null.done
    stream.synchronize()
    add.launch(1, 256, y, y, 1, 256, 0, stream=cupy.cuda.Stream.null)
    assert y.sum() == 3 * 256


GRAPH = """
import sys, torch, cubin_tool
y, graph = torch.zeros(256, device="cuda"), torch.cuda.CUDAGraph()
with torch.cuda.graph(graph):
    module = cubin_tool.compile(sys.argv[1])
    module.kernel("add").launch(1, 256, y, y, 1, 256, 0)
    module.kernel("add").launch(1, 256, y, y, 1, 256, 0, shared_bytes=60000)
    module.kernel("count").launch(1, 1)
counter = torch.as_tensor(module.variable("counter"), device="cuda").view(torch.int32)
for replays in (0, 5):
    for _ in range(replays):
        graph.replay()
    print(y[0].item(), counter.item())
"""


def test_a_pytorch_graph(cubin_tool, torch, tool):
    """Compiling, loading and the first launch all happen during a strict capture, which JAX's threads would break."""
    assert tool.shell(sys.executable, "-c", GRAPH, SOURCE).split() == [b"0.0", b"0", b"10.0", b"5"]


def test_a_jax_array_in_a_graph(module, torch, jax):
    x, y, graph = jax.numpy.ones(256, "float32"), torch.zeros(256, device="cuda"), torch.cuda.CUDAGraph()
    x.block_until_ready()
    with torch.cuda.graph(graph, capture_error_mode="thread_local"):
        module.kernel("add").launch(1, 256, x, y, 1, 256, 0)
    assert y.sum().item() == 0
    graph.replay()
    assert (y.sum().item(), float(x.sum())) == (2 * 256, 256)


def test_a_cupy_graph(module, cupy):
    y = cupy.zeros(256, "f4")
    cupy.cuda.Device().synchronize()
    with cupy.cuda.Stream(non_blocking=True) as stream:
        stream.begin_capture()
        module.kernel("add").launch(1, 256, y, y, 1, 256, 0)
        graph = stream.end_capture()
        graph.launch()
        graph.launch()
        assert y.sum() == 2 * 256


@pytest.mark.parametrize("size", [2, 16])
def test_clusters(cubin_tool, module, to_gpu, size):
    if int(cubin_tool.device().architecture[3:]) < 90:
        pytest.skip("needs a GPU with clusters")
    out = to_gpu(numpy.zeros(32, "i4"))
    module.kernel("ranks").launch(32, 1, out, cluster=size, shared_bytes=80004)
    assert bytes_of(out) == numpy.roll(numpy.arange(32, dtype="i4").reshape(-1, size), -1, axis=1).tobytes()


def test_structs(module, cupy):
    pairs, out = numpy.array([(1, 2), (3, 4)], "i4,f4"), cupy.zeros(1, "f4")
    module.kernel("unpack").launch(1, 1, pairs[0], cupy.asarray(pairs.view("u1")).view(pairs.dtype), out)
    assert out[0] == 7


def test_wrong_arrays_of_real_frameworks(cubin_tool, module, torch, cupy, jax):
    y = torch.zeros(4, 4, device="cuda")
    wrong = [
        (torch.zeros(4), "on the CPU"),
        (jax.device_put(numpy.zeros(4, "f4"), jax.devices("cpu")[0]), "on the CPU"),
        (y.T, "not contiguous"),
        (cupy.zeros(8, "f4")[::2], "not contiguous"),
        (y.to_sparse(), ""),
        (torch.zeros(2, dtype=torch.cfloat, device="cuda").conj().imag, "negated"),
        (torch.zeros(4, device="meta"), ""),
    ]
    for array, phrase in wrong:
        with pytest.raises(cubin_tool.ArgumentError, match=rf"argument 1 \(float const\* x\) of add: .*{phrase}"):
            module.kernel("add").launch(1, 256, array, y, 1, 0, 0)
    with pytest.raises(cubin_tool.ArgumentError, match="conjugated"):
        module.kernel("unpack").launch(1, 1, bytes(8), torch.zeros(2, dtype=torch.cfloat, device="cuda").conj(), y)
    with cupy.cuda.Stream(), pytest.raises(cubin_tool.ArgumentError, match="different current streams"):
        module.kernel("add").launch(1, 256, cupy.zeros(4, "f4"), y, 1, 0, 0)


def test_parameters_views_and_a_pytorch_without_the_table_of_functions(module, torch):
    older = type("Older", (torch.Tensor,), {"__dlpack_c_exchange_api__": None})
    x, y = torch.nn.Parameter(torch.arange(8.0, device="cuda")), torch.zeros(8, device="cuda")
    module.kernel("add").launch(1, 256, x[4:], y[:4], 1, 4, 0)
    module.kernel("add").launch(1, 256, x.as_subclass(older), y[4:].as_subclass(older), 0, 4, 0)
    assert y.tolist() == [5, 6, 7, 8, 0, 1, 2, 3]


@pytest.mark.parametrize("name", ["basic.fatbin", "basic.ptx"])
def test_a_compiled_module_from_a_new_thread(cubin_tool, torch, name):
    x, kernel = torch.zeros(4, device="cuda"), cubin_tool.load(IMAGES / name).kernel("add_one")
    thread = threading.Thread(target=kernel.launch, args=(1, 32, x, x, ctypes.c_int64(3)))
    thread.start()
    thread.join()
    assert x.tolist() == [1, 1, 1, 0]
    assert kernel.attributes().registers > 0
