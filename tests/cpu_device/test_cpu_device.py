"""What the CPU device finds that a GPU hides, what it refuses, and that its results never vary."""

import os

import pytest
from specs import add_one, buffer, kernel

OUT = {"y": buffer("i32", init=0, mutable=True)}
WAIT_FOR_ALL_BLOCKS = "if (t == 0) atomicAdd(y, 1); while (*(volatile int*)y < gridDim.x) {}"


@pytest.fixture
def run_on_cpu(tool):
    return lambda spec, *options: tool.reported("run", spec, "--device", "cpu", *options)


@pytest.mark.parametrize(
    ("body", "kind", "message"),
    [
        (
            "y[t] = y[t + 1];",
            "overrun",
            "thread [31, 0, 0] read 4 bytes at offset 128 of y (y[32]), which has 128 bytes",
        ),
        ("atomicAdd(&y[t - 1], 1);", "overrun", "thread [0, 0, 0] atomically changed 4 bytes at offset -4 of y"),
        ("y[t * 100000] = 1;", "fault", "thread [1, 0, 0] wrote 4 bytes at address"),
        ("*(int2*)(y + 1) = {t, t};", "fault", "at offset 4 of y (y[1]), which is misaligned"),
        (
            "__shared__ int a[32], b[32]; b[t] = t; a[t + 1] = t; __syncthreads(); y[t] = a[t] + b[t ^ 1];",
            "overrun",
            "offset 128 of the shared variable a",
        ),
        ("extern __shared__ int a[]; a[t] = 1;", "overrun", "the dynamic shared memory, which has 0 bytes"),
        ("volatile int a[4] = {}; y[t] = a[t];", "overrun", "offset 16 of its local memory"),
        ("y[t] = table[t];", "overrun", "offset 12 of table, which has 12 bytes"),
        ("y[t] = __shfl_sync(0xffff, t, 0);", "fault", "thread [16, 0, 0] is not in its own member mask"),
        ("volatile int* p = (int*)malloc(16); free((void*)p); *p = 1;", "fault", "of the heap, which is freed"),
        ("volatile int* p = (int*)malloc(16); p[4] = 1;", "fault", "past the end of what malloc gave"),
        ("y[t] = endless(y[t]);", "fault", "overflowed its stack"),
        ("((void (*)())(size_t)y[t])();", "fault", "which is no function"),
    ],
    ids=lambda value: value[:24],
)
def test_stray_accesses_are_named(run_on_cpu, body, kind, message):
    prelude = (
        "__constant__ int table[3]; __noinline__ int endless(int n) { return n == -1 ? 0 : n ^ endless(n + 1) / 3; }"
    )
    outcome = run_on_cpu(kernel("int* y", body, OUT, prelude=prelude)).expect(1, "block [0, 0, 0]", message, "<code>:")
    assert outcome.kinds == [kind]


@pytest.mark.parametrize(
    "body",
    [
        "__shared__ float a[32]; if (t) a[t] = 0; __syncthreads(); y[t] = a[t ^ 1];",
        "if (t < 31) y[t] = __shfl_down_sync(0x7fffffff, 0.0f, 1); else y[t] = 0;",
        "__shared__ float a[32]; a[t] = 0; __pipeline_memcpy_async(&a[t], &x[t], 4); y[t] = a[t];",
    ],
    ids=["shared", "absent_lane", "copy_not_waited_for"],
)
def test_undefined_values_are_poison(run_on_cpu, body):
    buffers = {"x": buffer("f32", init=0), "y": buffer("f32", expect=0)}
    spec = kernel("float* x, float* y", body, buffers, prelude="#include <cuda_pipeline.h>")
    assert run_on_cpu(spec, "--no-races").expect(1).kinds == ["mismatch"]


@pytest.mark.parametrize(
    ("body", "launch", "message"),
    [
        ("if (t < 8) __syncwarp(); else __syncthreads();", {}, "and 7 more wait for lanes 0xffffff00"),
        ('if (t < 32) asm volatile("bar.sync 1;"); else asm volatile("bar.sync 2;");', {"block": 64}, "at barrier 2"),
        ("while (atomicCAS(y, 0, 1) != 0) {}", {}, "for memory that nothing will change"),
        (WAIT_FOR_ALL_BLOCKS, {"grid": 10000}, "9872 blocks cannot start"),
    ],
    ids=["warp", "barriers", "lock", "grid"],
)
def test_deadlocks_are_reported(run_on_cpu, body, launch, message):
    assert run_on_cpu(kernel("int* y", body, OUT, **launch)).expect(1, message).kinds == ["deadlock"]


def test_blocks_that_poll_with_plain_loads_let_a_later_one_start(run_on_cpu):
    body = "if (blockIdx.x == 2) y[t] = 4; else while (y[t] != 4) __threadfence();"
    run_on_cpu(kernel("int* y", body, {"y": buffer("i32", init=0, expect=4)}, grid=3, top={"allow": ["race"]})).expect(
        0
    )


def test_a_persistent_kernel_that_a_gpu_could_hold_is_unsupported(run_on_cpu):
    spec = kernel("int* y", WAIT_FOR_ALL_BLOCKS, OUT, grid=200)
    run_on_cpu(spec).expect(3, "all its 200 blocks resident at once, but the CPU device holds 128")


@pytest.mark.parametrize(("barrier", "code"), [("bar.sync", 1), ("barrier.sync.aligned", 1), ("barrier.sync", 0)])
def test_lanes_must_be_at_the_same_aligned_barrier(run_on_cpu, barrier, code):
    wait = f'asm volatile("{barrier} 0;");'
    body = f'if (t < 8) {{ y[t] = 1; {wait} asm volatile("// one"); }} else {{ {wait} y[t] = 2; }}'
    run_on_cpu(kernel("int* y", body, OUT)).expect(code, *["are at different barriers"] * code)


def test_ldmatrix_reads_only_shared_memory(run_on_cpu):
    body = 'asm volatile("ldmatrix.sync.aligned.m8n8.x1.b16 {%0}, [%1];" : "=r"(y[t]) : "l"(y + t % 8 * 4));'
    run_on_cpu(kernel("int* y", body, OUT)).expect(1, "which is not in shared memory")


@pytest.mark.parametrize(("added", "code"), [("1 << 16", 0), ("1 << 24", 1)])
def test_an_atomic_may_cover_bytes_past_the_end_that_it_does_not_change(run_on_cpu, added, code):
    spec = kernel("char* y", f"atomicAdd((int*)y + 1, {added});", {"y": buffer("u8", 7, init=0, mutable=True)})
    run_on_cpu(spec).expect(code, *["at offset 4 of y (y[4]), which has 7 bytes"] * code)


@pytest.mark.parametrize(
    ("body", "expect"),
    [
        # Races between blocks, which come out as if the blocks had run in order.
        (
            "if (t == 0) y[0] = y[0] * 3 + b;",
            "sum(u32(k * 3 ** (63 - k)) for k in range(64)) % 2 ** 32 if i == 0 else 0",
        ),
        ("if (t == 0) y[b] = (b ? y[b - 1] : 0) + 2;", "2 * i + 2"),
        ("if (t == 0) y[b] = b < 63 ? y[b + 1] + 1 : 1;", 1),
        ("if (t == 0) y[atomicAdd(&next, 1)] = b;", "i"),
        ("y[b] = b; __syncthreads(); if (t == 0) y[b] = *(volatile unsigned*)&y[b] + 1;", "i + 1"),
    ],
)
@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two cores")
def test_results_do_not_depend_on_which_core_is_faster(run_on_cpu, body, expect):
    uneven_work = "const unsigned b = blockIdx.x; for (volatile int k = 0; k < (b * 7 % 5) * 1500; k = k + 1) {}"
    buffers = {"y": buffer("u32", 64, init=0, expect=expect)}
    top = {"sweep": {"again": [1, 2, 3]}, "allow": ["race"]}
    run_on_cpu(
        kernel("unsigned* y", uneven_work + body, buffers, prelude="__device__ int next;", grid=64, top=top)
    ).expect(0)


def test_lanes_meet_again_after_a_loop_over_volatile_data(run_on_cpu):
    body = "int sum = 0; for (int k = t; k < 1000; k += 32) sum += x[k]; y[t] = __activemask() + sum;"
    buffers = {"x": buffer("i32", 1000, init=0), "y": buffer("i32", expect=-1)}
    run_on_cpu(kernel("volatile int* x, int* y", body, buffers)).expect(0)


def test_the_first_faulty_block_is_reported(run_on_cpu):
    body = "for (volatile int k = 0; k < (blockIdx.x == 20 ? 100000 : 2000); k = k + 1) {}"
    body += "if (blockIdx.x >= 20) y[-1] = 0;"
    run_on_cpu(kernel("int* y", body, OUT, grid=64)).expect(1, "block [20, 0, 0], thread [0, 0, 0]")


def test_a_missing_instruction_matters_only_to_kernels_that_reach_it(run_on_cpu):
    prelude = """__noinline__ void publish() { asm volatile("multimem.st.f32 [%0], 0f00000000;" ::"l"(0L)); }
                 __global__ void other(int* y) { if (*y) publish(); }"""
    run_on_cpu(kernel("int*", "", OUT, prelude=prelude)).expect(0)
    run_on_cpu(kernel("int*", "", OUT, prelude=prelude, kernel="other")).expect(
        3, "lacks the instruction multimem.st.f32"
    )


@pytest.mark.parametrize(
    ("statement", "code", "message"),
    [
        ("add.novel.s32 r, r, r;", 3, "lacks the instruction add.novel.s32"),
        ("add.s32 r, r, r, r;", 3, "lacks the instruction add.s32"),
        ("mov.u32 r, %pm0;", 3, "%pm0"),
        ("tex.cube.v4.s32.f32 {r, r, r, r}, [r, {r, r, r, r}];", 3, "tex.cube"),
        ("add.s64 r, r, r;", 2, "r is .u32"),
        ("add.s32 r, r;", 2, "too few operands"),
        ("bra nowhere;", 2, "no label `nowhere`"),
    ],
)
def test_nothing_is_guessed_at(run_on_cpu, tool, statement, code, message):
    tool.write("k.ptx", f".version 8.0\n.target sm_90\n.address_size 64\n.entry k() {{ .reg .u32 r;\n{statement} }}")
    run_on_cpu({"module": "k.ptx", "launches": [{"kernel": "k", "grid": 1, "block": 1}]}).expect(
        code, message, "line 5"
    )


@pytest.mark.no_gpu
def test_it_is_the_default_without_a_driver_and_says_so(tool):
    assert tool.reported("run", add_one()).expect(0, "no GPU driver is installed").cases[0]["device"] == "cpu"
