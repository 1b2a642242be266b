"""wgmma's results, and the mistakes that can be made while one is in flight. No wrong kernel here may run on a GPU."""

import itertools

import pytest
from conftest import TESTS
from specs import buffer, kernel

HEADER = (TESTS / "kernels" / "wgmma.cuh").read_text()
SIZES = {"f16": 2, "bf16": 2, "tf32": 4, "e4m3": 1, "e5m2": 1, "s8": 1, "u8": 1, "b1": 1}
STORED = {"tf32": "f32", "s8": "i8", "b1": "u8", "s32": "i32"}
THOROUGH = ("--thorough", "--strict")


def factor(name, rows, seed):
    values = f"(i * i + {seed} * i + i0) % 7" + ("" if name in ("u8", "b1") else " - 3")
    return buffer(STORED.get(name, name), [rows, 32 // SIZES[name]], init=values)


def product(types, n=16, in_registers=False, swizzle=0, transposes=(0, 0), shift=0, scales=(1, 1), keeps=1):
    """c = a b^T + c by one wgmma. The swizzle's pattern starts `shift` bytes after its natural boundary."""
    total, a, b = types.split(".")[:3]
    depth = 32 // SIZES[a]
    count = n // (4 if total == "f16" else 2)
    sums = ", ".join(f"%{index}" for index in range(count))
    left = "{" + ", ".join(f"%{count + index}" for index in range(4)) + "}" if in_registers else f"%{count + 4}"
    immediates = [keeps, *(scales if total != "s32" else ()), *(transposes[in_registers:] if depth == 16 else ())]
    instruction = f"m64n{n}k{256 if a == 'b1' else depth}.{types} {{{sums}}}, {left}, %{count + 5}"
    body = f"""
        __shared__ alignas(1024) char left[9 * 1024], right[33 * 1024];
        const Matrix first{{left + {shift}, {SIZES[a]}, {swizzle}, {transposes[0]}}};
        const Matrix second{{right + {shift}, {SIZES[b]}, {swizzle}, {transposes[1]}}};
        first.fill(a, 64);
        second.fill(b, {n});
        publish();
        unsigned d[{count}];
        for (int j = 0; j < {count}; ++j) d[j] = c[word_of_sums(j, {n}, {count})];
        fence();
        asm volatile("wgmma.mma_async.sync.aligned.{instruction}, {", ".join(map(str, immediates))};"
                     : {", ".join(f'"+r"(d[{index}])' for index in range(count))}
                     : {", ".join(f'"r"(word_of_a(a, {index}))' for index in range(4))},
                       "l"(first.descriptor()), "l"(second.descriptor()) : "memory");
        commit();
        wait<0>(d);
        for (int j = 0; j < {count}; ++j) c[word_of_sums(j, {n}, {count})] = d[j];"""
    term = "sum((a[i0, k] & b[i1, k]) >> j & 1 for j in range(3))" if a == "b1" else "a[i0, k] * b[i1, k]"
    expected = f"{scales[0] * scales[1]} * sum({term} for k in range({depth})) + {keeps} * (i % 5)"
    c = buffer(STORED.get(total, total), [64, n], init="i % 5", expect=expected, tolerance="exact")
    buffers = {"a": factor(a, 64, 3), "b": factor(b, n, 5), "c": c}
    parameters = "const char* a, const char* b, unsigned* c"
    return kernel(parameters, body, buffers, prelude=HEADER, block=128, top={"requires": {"sm": "90a"}})


TYPES = ["f16.f16.f16", "f32.f16.f16", "f32.bf16.bf16", "f32.tf32.tf32", "f16.e4m3.e5m2", "f32.e5m2.e4m3"]
TYPES += ["s32.s8.u8", "s32.u8.s8", "s32.b1.b1.and.popc"]
PRODUCTS = [
    *({"types": types, "in_registers": where, "swizzle": 64} for types in TYPES for where in (False, True)),
    *(
        {"types": "f32.f16.f16", "n": 72, "swizzle": swizzle, "transposes": transposes}
        for swizzle, transposes in itertools.product((0, 32, 64, 128), ((0, 1), (1, 0)))
    ),
    *({"types": "f32.f16.f16", "n": n, "swizzle": 128} for n in (8, 256)),
    *({"types": "f32.f16.f16", "swizzle": swizzle, "shift": 384} for swizzle in (32, 64, 128)),
    *({"types": "f32.tf32.tf32", "scales": scales} for scales in ((-1, 1), (1, -1), (-1, -1))),
    {"types": "f32.f16.f16", "keeps": 0},
]


@pytest.mark.parametrize("form", PRODUCTS, ids=lambda form: "-".join(map(str, form.values())))
def test_products(run, form):
    run(product(**form), "--strict").expect(0)


@pytest.fixture
def on_cpu(tool):
    return lambda spec, *options: tool.reported("run", spec, "--device", "cpu", *options)


def pipeline(body, times=1, block=128, rows=64, columns=8, result="true"):
    """`body` leaves `times` the product in `d`. Only so many rows of A and columns of B are written."""
    code = f"""
        __shared__ alignas(1024) char left[2048], right[256];
        const Matrix first{{left, 2, 32}}, second{{right, 2, 32}};
        first.fill(a, {rows});
        second.fill(b, {columns});
        publish();
        const unsigned long long x = first.descriptor(), y = second.descriptor();
        unsigned d[4] = {{}}, e[4] = {{}}, mine[4];
        for (int j = 0; j < 4; ++j) mine[j] = word_of_a(a, j);
        {body}
        for (int j = 0; j < 4; ++j) {{
          const int at = word_of_sums(j, 8, 4), row = at / 8, column = at % 8;
          c[at] = {result} ? d[j] : 0;
        }}"""
    expected = f"{times} * sum(a[i0, k] * b[i1, k] for k in range(16)) if i0 < {rows} and i1 < {columns} else 0"
    buffers = {"a": factor("f16", 64, 3), "b": factor("f16", 8, 5), "c": buffer("f32", [64, 8], expect=expected)}
    return kernel("const char* a, const char* b, unsigned* c", code, buffers, prelude=HEADER, block=block)


MULTIPLY = "wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16"
SUMS = '"+r"(d[0]), "+r"(d[1]), "+r"(d[2]), "+r"(d[3])'
WAIT = "wgmma.wait_group.sync.aligned 0;"


def in_ptx(after_commit):
    """A wgmma on the registers s0 to s3 and a0 to a3, which a compiler would rename."""
    code = "{ .reg .b32 s<4>, a<4>, t<4>; .reg .b16 h<2>;"
    code += "".join(f"mov.b32 s{j}, 0; mov.b32 a{j}, %{4 + j};" for j in range(4))
    code += f"wgmma.fence.sync.aligned; {MULTIPLY} {{s0, s1, s2, s3}}, {{a0, a1, a2, a3}}, %8, 1, 1, 1, 0;"
    code += f"wgmma.commit_group.sync.aligned; {after_commit}"
    code += "".join(f"mov.b32 %{j}, s{j};" for j in range(4)) + "}"
    inputs = ", ".join(f'"r"(mine[{j}])' for j in range(4))
    return f'asm volatile("{code}" : {SUMS} : {inputs}, "l"(y) : "memory");'


ONCE = "fence(); add(d, x, y); commit(); wait<0>(d);"
CLOBBER = "if (t == 0) right[0] = 1;"
MISTAKES = {  # The wrong code, the right code, and what the finding says.
    "no_wait": ("fence(); add(d, x, y); commit();", "fence(); add(d, x, y); commit(); wait<0>(d);", "used an accum"),
    "no_commit": ("fence(); add(d, x, y); wait<0>(d);", "fence(); add(d, x, y); commit(); wait<0>(d);", "in no group"),
    "one_group_too_many": (
        "fence(); add(e, x, y); commit(); add(d, x, y); commit(); wait<1>(d);",
        "fence(); add(d, x, y); commit(); add(e, x, y); commit(); wait<1>(d);",
        "used an accumulator",
    ),
    "sum_as_a": (
        "fence(); add(d, x, y); commit(); fence(); add(e, d, y); commit(); wait<0>(d);",
        "fence(); add(d, x, y); commit(); wait<0>(d); fence(); add(e, d, y); commit(); wait<0>(e);",
        "used an accumulator",
    ),
    "moved_sum_used": (
        in_ptx(f"mov.b32 t0, s0; xor.b32 t1, t0, 1; {WAIT}"),
        in_ptx(f"mov.b32 t0, s0; mov.b32 s0, 7; mov.b32 {{h0, h1}}, t0; mov.b32 s0, {{h0, h1}}; {WAIT}"),
        "used an accumulator",
    ),
    "sum_overwritten": (
        in_ptx(f"mov.b32 s1, 0; {WAIT}"),
        in_ptx(WAIT),
        "overwrote an accumulator",
    ),
    "a_overwritten": (
        in_ptx(f"not.b32 a2, a2; {WAIT}"),
        in_ptx(f"mov.b32 a2, %6; {WAIT} not.b32 a2, a2;"),
        "overwrote a register of A",
    ),
    "a_overwritten_after_a_lax_wait": (
        in_ptx(f"wgmma.wait_group.sync.aligned 1; not.b32 a2, a2; {WAIT}"),
        in_ptx(f"{WAIT} not.b32 a2, a2;"),
        "overwrote a register of A",
    ),
    "no_proxy_fence": (
        f"second.fill(a, 8); __syncthreads(); second.fill(b, 8); __syncthreads(); {ONCE}",
        f"second.fill(a, 8); __syncthreads(); second.fill(b, 8); publish(); {ONCE}",
        "fence.proxy.async",
    ),
    "b_overwritten": (
        f"fence(); add(d, x, y); commit(); __syncthreads(); {CLOBBER} wait<0>(d);",
        f"fence(); add(d, x, y); commit(); wait<0>(d); {CLOBBER}",  # One thread's wait speaks for its warpgroup.
        "no wait for the wgmma",
    ),
    "no_fence": (
        "add(d, x, y); commit(); wait<0>(d);",
        "fence(); add(e, x, y); commit(); add(e, x, y); commit(); fence(); add(d, x, y); commit(); wait<0>(d);",
        "no wgmma.fence",
    ),
    "no_second_fence": (
        "fence(); add(e, x, y); commit(); wait<0>(e); for (int j = 0; j < 4; ++j) d[j] = e[j] == 1;"
        "add(d, x, y); commit(); wait<0>(d);",
        "fence(); add(e, x, y); commit(); wait<0>(e); for (int j = 0; j < 4; ++j) d[j] = e[j] == 1;"
        "fence(); add(d, x, y); commit(); wait<0>(d);",
        "no wgmma.fence",
    ),
    "absent_warp": (
        "if (t < 96) { fence(); add(d, x, y); commit(); wait<0>(d); }",
        "if (t < 128) { fence(); add(d, x, y); commit(); wait<0>(d); }",
        "for the rest of the warpgroup",
    ),
    "descriptor_by_warp": (
        "fence(); add(d, x - t / 32 * 16, y); commit(); wait<0>(d);",
        "fence(); add(d, x - t / 128 * 16, y); commit(); wait<0>(d);",
        "another warp of its warpgroup",
    ),
    "descriptor_by_lane": (
        "fence(); add(d, x, y + t % 2); commit(); wait<0>(d);",
        "fence(); add(d, x, y + t / 128); commit(); wait<0>(d);",
        "another descriptor of B",
    ),
    "past_the_tile": (
        "fence(); add(d, x, y + 16); commit(); wait<0>(d);",
        "fence(); add(d, x, y); commit(); wait<0>(d);",
        "of the shared variable right, which has 256 bytes",
    ),
}


@pytest.mark.parametrize("name", MISTAKES)
def test_mistakes(on_cpu, name):
    wrong, right, phrase = MISTAKES[name]
    on_cpu(pipeline(wrong), "--strict").expect(1, phrase)
    on_cpu(pipeline(right), *THOROUGH).expect(0)


def test_registers_are_watched_without_the_race_detector(on_cpu):
    on_cpu(pipeline(MISTAKES["no_wait"][0]), "--no-races").expect(1, "used an accumulator")


@pytest.mark.parametrize("name", ["no_fence", "a_overwritten_after_a_lax_wait"])
def test_lapses_are_only_warnings(on_cpu, name):
    on_cpu(pipeline(MISTAKES[name][0])).expect(0, "warning (race)", MISTAKES[name][2])


def test_sums_that_ptxas_waits_for_give_a_warning(on_cpu):
    promote = "for (int j = 0; j < 4; ++j) d[j] = __float_as_uint(__uint_as_float(e[j]) + __uint_as_float(e[j]));"
    waits = "commit(); wait<0>(e);"
    on_cpu(pipeline(f"fence(); add(e, x, y); {promote} {waits}", times=2)).expect(0, "ptxas adds a wait")
    for too_little in ("commit();", "wait<0>(e);"):
        on_cpu(pipeline(f"fence(); add(e, x, y); {too_little} {promote} {waits}", times=2)).expect(1, "used an accum")
    debug = pipeline(ONCE)
    debug["module"]["options"] = ["-G"]
    on_cpu(debug).expect(0, "ptxas adds a wait")


def test_a_loop_may_keep_a_group_in_flight(on_cpu):
    loop = '_Pragma("unroll 1") for (int j = 0; j < 5; ++j) { fence(); add(d, x, y); commit(); wait<1>(d); }'
    on_cpu(pipeline(f"{loop} wait<0>(d);", times=5), *THOROUGH).expect(0)


def test_a_wait_does_not_speak_for_another_warpgroup(on_cpu):
    on_cpu(pipeline(f"{ONCE} {CLOBBER}", block=256)).expect(1, "wgmma")
    on_cpu(pipeline(f"{ONCE} __syncthreads(); {CLOBBER}", block=256), *THOROUGH).expect(0)


def test_a_wait_orders_nothing_else(on_cpu):
    body = f"__shared__ int flag; if (t == 40) flag = a[0]; {ONCE} if (t == 0) d[0] += flag == 999;"
    assert on_cpu(pipeline(body)).kinds == ["race"]


def test_a_warpgroup_must_be_whole(on_cpu):
    on_cpu(pipeline(ONCE, block=64)).expect(1, "needs a warpgroup of 128 threads, but its own has 64")


@pytest.mark.parametrize(("rows", "columns"), [(37, 8), (64, 5)])
def test_unset_operands_spoil_only_what_they_reach(on_cpu, rows, columns):
    sizes = {"rows": rows, "columns": columns}
    on_cpu(pipeline(ONCE, **sizes, result=f"row < {rows} && column < {columns}"), *THOROUGH).expect(0)
    outcome = on_cpu(pipeline(ONCE, **sizes, result=f"row <= {rows} && column <= {columns}"))
    outcome.expect(1, f"the shared variable {'left' if rows < 64 else 'right'}")
    assert "unset" in outcome.kinds


def test_unset_accumulators_matter_only_if_they_are_kept(on_cpu):
    def spec(keeps):
        code = f"wgmma.fence.sync.aligned; {MULTIPLY} {{%0, %1, %2, %3}}, %4, %5, {keeps}, 1, 1, 0, 0;"
        return pipeline(f'asm volatile("{code}" : {SUMS.replace("+", "=")} : "l"(x), "l"(y)); commit(); wait<0>(d);')

    on_cpu(spec(0), *THOROUGH).expect(0)
    assert "unset" in on_cpu(spec(1)).kinds


TRITON_MATMUL = """
import triton
import triton.language as tl

ARCH = tl.constexpr(triton.runtime.driver.active.get_current_target().arch)


@triton.jit
def matmul(a, b, c, depth):
    tl.static_assert(ARCH == 90)
    span = tl.arange(0, 64)
    sums = tl.zeros((64, 64), tl.float32)
    for k in range(0, depth, 64):
        left = tl.load(a + span[:, None] * depth + k + span[None, :])
        right = tl.load(b + (k + span[:, None]) * 64 + span[None, :])
        sums = tl.dot(left.to(tl.float16), right, sums)
    tl.store(c + span[:, None] * 64 + span[None, :], sums)
"""


@pytest.mark.triton
@pytest.mark.parametrize("a_type", ["f16", "i8"], ids=["a_in_shared_memory", "a_in_registers"])
def test_triton_source_runs_as_compiled_for_hopper(tool, on_cpu, a_type):
    buffers = {
        "a": buffer(a_type, [64, 256], init="i * i % 5 - 2"),
        "b": buffer("f16", [256, 64], init="i * i % 7 - 3"),
        "c": buffer("f32", [64, 64], expect="sum(a[i0, k] * b[k, i1] for k in range(256))"),
    }
    launch = {"kernel": "matmul", "grid": 1, "args": [*buffers, {"i32": 256}]}
    module = str(tool.write("matmul.py", TRITON_MATMUL))
    on_cpu({"module": module, "buffers": buffers, "launches": [launch]}).expect(0)
