"""Values that were never written, on the CPU device. A kernel with BUG in it is wrong if that is 1."""

import pytest
from specs import buffer, kernel

PRELUDE = """
#include <cuda_fp16.h>
struct Padded { char tag; int value; };
__device__ __noinline__ int pass_on(Padded p) { return p.value; }
__device__ __noinline__ void store_one(float* p) { *p = 1; }
__device__ __noinline__ int recurse(int kept, int n) { return n ? recurse(0, n - 1) * n + kept : 0; }
"""
DECLARATIONS = "__shared__ __align__(16) int words[64]; volatile int* s = words; volatile float* f = (float*)words;"


@pytest.fixture
def run_body(tool):
    """y must become zeros, within a tolerance. x holds zeros, w has no init, and nothing has written s."""

    def run(body, *options, bug=1, top=None, y=None):
        buffers = {
            "x": buffer("i32", init=0),
            "w": buffer("i32"),
            "y": y or buffer("f32", expect=0, tolerance={"atol": 1e-3}),
        }
        body = f"{DECLARATIONS} {body}"
        top = {"allow": ["vacuous"], **(top or {})}
        spec = kernel("int* x, int* w, float* y", body, buffers, prelude=f"#define BUG {bug}\n{PRELUDE}", top=top)
        return tool.reported("run", spec, "--device", "cpu", *options)

    return run


SET = "if (!BUG) s[t] = 0;"

DECIDING = {
    "times zero": (f"{SET} y[t] = f[t] * x[t];", "offset 0 of the shared variable words"),
    "dropped by a minimum": (f"{SET} y[t] = fminf(fabsf(f[t]), x[t]);", "shared variable"),
    "unsigned minimum": (f"{SET} y[t] = min((unsigned)s[t], (unsigned)x[t]);", "shared variable"),
    "never equal": (f"{SET} y[t] = s[t] == 12345;", "shared variable"),
    "one byte never equal": (f"{SET} y[t] = ((volatile char*)s)[4 * t] == 3;", "shared variable"),
    "one bit": (f"{SET} y[t] = (s[t] & 1) * 1e-6f;", "shared variable"),
    "local array": ("volatile int a[4]; if (!BUG) a[x[t]] = 0; y[t] = a[x[t]] == 5;", "its local memory"),
    "malloc": ("volatile int* p = (int*)malloc(4); if (!BUG) *p = 0; y[t] = *p == 5; free((void*)p);", "the heap"),
    "absent lane": (
        "y[t] = 0; if (BUG && t >= 16) return; y[t] = fminf(0, fabsf(__shfl_xor_sync(~0u, 0.0f, 16)));",
        "lane 16, which took no part",
    ),
    "poisoned buffer": ("if (!BUG) w[t] = 0; y[t] = w[t] == 5;", 'if the kernel adds to w, give it "init": 0'),
    "atomic minimum": (f"{SET} atomicMin((unsigned*)words + t, x[t]); y[t] = s[t];", "shared variable"),
    "through a shuffle": (f"{SET} y[t] = __shfl_xor_sync(~0u, s[t], 1) == 5;", "shared variable"),
    "through a vote": (f"{SET} y[t] = __any_sync(~0u, s[t] == 5);", "shared variable"),
    "through a call": (f"{SET} y[t] = pass_on({{1, s[t]}}) == 5;", "shared variable"),
    "through recursion": (f"{SET} y[t] = recurse(s[t], 3) == 5;", "shared variable"),
    "through a buffer": (f"{SET} w[t] = s[t]; __syncwarp(); y[t] = w[t ^ 1] == 5;", "shared variable"),
    "as an index": (f"{SET} y[t] = x[s[t] & 31];", "shared variable"),
    "a branch that is not taken": (
        f"{SET} float v = 0; if (s[t] == 5) v = sinf(x[t] + 1e9f); y[t] = v;",
        "shared variable",
    ),
    "whether to store": (f"{SET} y[t] = 0; if (s[t] == 5) y[t] = 1;", "a value that was never written"),
    "whether to call": (f"{SET} y[t] = 0; if (s[t] == 5) store_one(y + t);", "branched on"),
    "whether to swap": (f"{SET} y[t] = 0; if (s[t] == 5) atomicCAS((int*)y, 0, 1);", "a value that was never written"),
    "through a match": ("if (t || !BUG) s[t] = t; y[t] = __popc(__match_any_sync(~0u, s[t])) - 1;", "shared variable"),
    "where to store": (f"{SET} y[t] = 0; w[t ^ (s[t] & 1)] = 1;", "computed an address from"),
    "a wild address": (f"{SET} y[t] = x[s[t]];", "computed an invalid address from"),
}


@pytest.mark.parametrize("name", DECIDING)
def test_an_unset_value_cannot_decide_a_result(run_body, name):
    body, message = DECIDING[name]
    assert run_body(body).expect(1, message, "<code>:").kinds[0] == "unset"
    run_body(body, "--thorough", "--strict", bug=0).expect(0)


HARMLESS = {
    "copied padding": "Padded p; p.tag = 1; p.value = x[t]; ((Padded*)words)[t] = p; __syncwarp();"
    "long long whole = ((volatile long long*)words)[t ^ 1]; y[t] = whole >> 32;",
    "the set byte of a word": "((volatile char*)s)[4 * t + 1] = 0; y[t] = s[t] >> 8 & 0xff;",
    "a bit field": "s[t] = (s[t] & ~0xf0) | x[t] << 4; y[t] = (s[t] & 0xf0) != 0;",
    "the low half of a sum": "((volatile short*)s)[2 * t] = 0; y[t] = (short)(s[t] + x[t]);",
    "the set half of a pair": "((volatile short*)s)[2 * t + 1] = 0; int bits = s[t]; half2 h = *(half2*)&bits;"
    "y[t] = __high2float(__hmul2(h, h));",
    "times an integer zero": "y[t] = s[t] * x[t];",
    "selected away": "const float v = f[t]; y[t] = x[t] ? v : 0;",
    "a dropped lane's slow path": "if (t < 8) f[t] = 0; const float v = sinf(f[t]); s[32 + t] = __float_as_int(v);"
    "__syncwarp(); y[t] = f[32 + t % 8];",
    "a dropped lane of a reduction": "float v = t < 16 ? 0 : f[t]; for (int d = 8; d;"
    "d /= 2) v += __shfl_down_sync(~0u, v, d);"
    "y[t] = __shfl_sync(~0u, v, 0);",
    "a masked vote": "y[t] = __ballot_sync(~0u, t < 8 ? x[t] : s[t]) & 0xff;",
    "stored in scratch": "w[t] = s[t]; y[t] = 0;",
    "a byte by compare-and-swap": "int seen = words[t], guess;"
    "do { guess = seen; seen = atomicCAS(words + t, guess, guess & ~0xff); } while (seen != guess);"
    "y[t] = s[t] & 0xff;",
}


@pytest.mark.parametrize("name", HARMLESS)
def test_an_unset_value_that_decides_nothing_is_no_fault(run_body, name):
    run_body(HARMLESS[name], "--thorough", "--strict").expect(0)


def test_an_unset_row_spoils_only_its_own_row_of_a_product(tool):
    body = """using namespace nvcuda::wmma;
        __shared__ __align__(32) half a[256], b[256];
        for (int k = t; k < 256; k += 32) { b[k] = 0; if (k < 240) a[k] = 1; }
        __syncwarp();
        fragment<matrix_a, 16, 16, 16, half, row_major> fa; fragment<matrix_b, 16, 16, 16, half, row_major> fb;
        fragment<accumulator, 16, 16, 16, float> c; fill_fragment(c, 0);
        load_matrix_sync(fa, a, 16); load_matrix_sync(fb, b, 16); mma_sync(c, fa, fb, c);
        store_matrix_sync(y, c, 16, mem_row_major);"""
    spec = kernel("float* y", body, {"y": buffer("f32", [16, 16], expect=0)}, prelude="#include <mma.h>")
    outcome = tool.reported("run", spec, "--device", "cpu").expect(1, "for y[15, 0]")
    assert (outcome.kinds[0], outcome.problems[0]["count"]) == ("unset", 16)


def test_an_unset_value_is_followed_from_launch_to_launch(tool):
    spec = kernel("int* from, int* to", "to[t] = from[t] == 1;", {name: buffer("i32") for name in "abc"}, ["a", "b"])
    spec["buffers"]["c"]["expect"] = 0
    spec["launches"].append({**spec["launches"][0], "args": ["b", "c"]})
    assert tool.reported("run", spec, "--device", "cpu").expect(1, "offset 0 of a,").kinds == ["unset"]


def test_an_assertion_may_not_read_an_unset_result(run_body):
    top = {"assert": "final.w[3] <= 1"}
    outcome = run_body("w[t] = s[t] == 5; y[t] = 0;", top=top)
    assert outcome.expect(1, "reads final.w[3], which depends on a value that was never written").kinds == ["unset"]


def test_unset_values_can_be_allowed_or_left_untracked(run_body):
    body = "y[t] = s[t] == 12345;"
    run_body(body, top={"allow": ["unset"]}).expect(0)
    run_body(body, "--no-races").expect(0)


@pytest.mark.parametrize("element", ["half", "__nv_bfloat16", "float", "double"])
def test_shared_poison_has_nan_and_both_huge_signs_in_every_float_type(tool, element):
    body = f"""__shared__ {element} s[32]; double v; {element} own;
        memcpy(&own, (const void*)(s + t + y[1]), sizeof own); v = (double)own;
        atomicOr(y, v != v ? 1 : v > 5e4 ? 2 : v < -5e4 ? 4 : 8); if (y[1]) s[t] = own;"""
    prelude = "#include <cuda_fp16.h>\n#include <cuda_bf16.h>"
    spec = kernel("int* y", body, {"y": buffer("i32", 2, init=0, expect=[7, 0])}, prelude=prelude)
    tool.reported("run", spec, "--device", "cpu", "--no-races").expect(0)
