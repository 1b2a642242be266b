"""Races on the CPU device. A kernel with BUG in it is wrong if that is 1, and its twin must pass in every order."""

import os

import pytest
from specs import buffer, kernel

PRELUDE = r"""
#define SHARED(p) (unsigned)__cvta_generic_to_shared(p)
#define COPY(to, from) asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" :: "r"(SHARED(to)), "l"(from) : "memory")
#define PTX(text) asm volatile(text ::: "memory")
#define STORE(how, p, v) asm volatile("st." how ".b32 [%0], %1;" :: "l"(p), "r"(v) : "memory")
#define LOAD(how, p) [&] { int v; asm volatile("ld." how ".b32 %0, [%1];" : "=r"(v) : "l"(p) : "memory"); return v; }()
"""


@pytest.fixture
def run_body(tool):
    """x, y and flags are zeros in global memory, s is 64 words of shared memory, and b is the block's index."""

    def run(body, *options, bug=1, allow=(), compiling=(), **launch):
        buffers = {name: buffer("i32", 512, init=0, mutable=True) for name in ("x", "y", "flags")}
        body = f"__shared__ __align__(16) int s[64]; const int b = blockIdx.x; {body}"
        prelude = f"#define BUG {bug}\n{PRELUDE}"
        top = {"allow": ["vacuous", *allow]}
        spec = kernel("int* x, int* y, int* flags", body, buffers, prelude=prelude, top=top, **{"block": 64, **launch})
        spec["module"]["options"] = list(compiling)
        return tool.reported("run", spec, "--device", "cpu", *options)

    return run


def warnings_of(outcome):
    return [warning["kind"] for case in outcome.cases for warning in case["warnings"]]


def hand_over(signal, wait):
    """Thread 0 of each block passes y[b] to the next block."""
    return f"if (t) return; if (b) {{ {wait} x[b] = y[b - 1]; }} y[b] = b + 1; {signal}"


VOLATILE_WAIT = "while (!((volatile int*)flags)[b - 1]) {}"
VOLATILE_SIGNAL = "((volatile int*)flags)[b] = 1;"

IN_A_BLOCK = {
    "another warp": ("s[t] = t; if (!BUG) __syncthreads(); y[t] = s[t ^ 32];", "of the shared variable s"),
    "another lane": ("s[t] = t; if (!BUG) __syncwarp(); y[t] = s[t ^ 1];", "at least __syncwarp()"),
    "syncwarp between warps": ("s[t] = t; BUG ? __syncwarp() : __syncthreads(); y[t] = s[t ^ 32];", "no barrier"),
    "half a warp": ("s[t] = t; __syncwarp(BUG ? 0xffff << (t & 16) : ~0u); y[t] = s[t ^ 16];", "no barrier"),
    "shuffle": ("s[t] = t; int v = __shfl_xor_sync(~0u, t, 1); if (!BUG) __syncwarp(); y[t] = s[v];", "a shuffle"),
    "write after read": (
        "s[t] = t; __syncthreads(); y[t] = s[63 - t]; if (!BUG) __syncthreads(); s[t] = 0; __syncthreads();"
        "x[t] = s[0];",
        "no barrier",
    ),
    "one reader of many": (
        "if (t >= 32) return; y[t] = x[0]; if (BUG && t == 17) return; __syncwarp(BUG ? ~(1u << 17) : ~0u);"
        "if (!t) x[0] = 2;",
        "thread [17, 0, 0] read them",
    ),
    "different values": ("s[0] = BUG ? t : 7; __syncthreads(); y[t] = s[0];", "wrote them"),
    "atomic before its zero": (
        "if (t == 63) s[0] = 0; if (!BUG) __syncthreads(); atomicAdd(s, 1); __syncthreads(); y[t] = s[0];",
        "atomically changed",
    ),
    "read by the last to add": (
        "if (!t) s[0] = 0; __syncthreads(); atomicAdd(s, 1); if (!BUG) __syncthreads(); if (t == 31) y[0] = s[0];",
        "atomically changed",
    ),
    "bytes of a word": ("((char*)s)[t] = t; if (!BUG) __syncwarp(); y[t] = s[t / 4];", "wrote them"),
    "a vector's last word": (
        "s[t] = t; if (!BUG) __syncthreads(); if (t == 4) ((int4*)y)[0] = ((int4*)s)[1];",
        "read 16 bytes",
    ),
    "a read between two maximums": (
        "atomicMax(x, t); if (!BUG) __syncthreads(); y[t] = x[0]; __syncthreads(); atomicMax(x, 2 * t);",
        "atomically changed",
    ),
    "freed while in use": (
        "__shared__ int* p; if (!t) *(p = (int*)malloc(4)) = 1; __syncthreads(); if (t == 63) y[0] = *p;"
        "if (!BUG) __syncthreads(); if (!t) free(p);",
        "of the heap",
    ),
    "global scratch": ("x[t] = t; if (!BUG) __syncthreads(); y[t] = x[t ^ 32];", "of x (x["),
    "arrive before the write": (
        'if (t < 32) { if (BUG) PTX("bar.arrive 1, 64;"); s[t] = t; if (!BUG) PTX("bar.arrive 1, 64;"); }'
        'else { PTX("bar.sync 1, 64;"); y[t] = s[t - 32]; }',
        "no barrier",
    ),
    "a named barrier without the writer": (
        'if (t < 32) s[t] = t; if (BUG && t < 32) return; if (BUG) PTX("bar.sync 1, 32;");'
        "else __syncthreads(); y[t] = s[t % 32];",
        "no barrier",
    ),
    "copy without its wait": (
        'COPY(s + t, x + t); PTX("cp.async.commit_group;"); if (!BUG) PTX("cp.async.wait_group 0;");'
        "__syncthreads(); y[t] = s[t];",
        "with no wait for the copy",
    ),
    "copy in no group": (
        'COPY(s + t, x + t); if (!BUG) PTX("cp.async.commit_group;"); PTX("cp.async.wait_group 0;"); y[t] = s[t];',
        "with no wait for the copy",
    ),
    "another lane's copy": (
        'COPY(s + t, x + t); PTX("cp.async.wait_all;"); if (!BUG) __syncwarp(); y[t] = s[t ^ 1];',
        "other threads need a barrier",
    ),
    "source of a copy": (
        'COPY(s + t, x + t); if (!BUG) PTX("cp.async.wait_all;"); x[t] = 1; PTX("cp.async.wait_all;"); y[t] = s[t];',
        "began an asynchronous copy from them",
    ),
}

BETWEEN_BLOCKS = {
    "sum without an atomic": ("if (!t) { if (BUG) y[0] += b + 1; else atomicAdd(y, b + 1); }", "blocks run in any"),
    "a block's atomic": ("if (!t) BUG ? atomicAdd_block(y, 1) : atomicAdd(y, 1);", "only within its own block"),
    "a block's compare-and-swap": (
        'if (t) return; int old = LOAD("relaxed.gpu", y);'
        "x[b] = BUG ? atomicCAS_block(y, old, b + 1) : atomicCAS(y, old, b + 1);",
        "only within its own block",
    ),
    "a later block overwrites": ("if (b == 0) y[t] = x[0]; if (b == 3 && !t) x[BUG ? 0 : 1] = 1;", "read them"),
    "no fence before the flag": (
        hand_over(f"if (!BUG) __threadfence(); {VOLATILE_SIGNAL}", f"{VOLATILE_WAIT} __threadfence();"),
        "nothing to order it",
    ),
    "no fence after the flag": (
        hand_over(f"__threadfence(); {VOLATILE_SIGNAL}", f"{VOLATILE_WAIT} if (!BUG) __threadfence();"),
        "no fence after the flag",
    ),
    "a block's fence": (
        hand_over(
            f"BUG ? __threadfence_block() : __threadfence(); {VOLATILE_SIGNAL}", f"{VOLATILE_WAIT} __threadfence();"
        ),
        "device-wide fence",
    ),
    "relaxed for release": (
        hand_over(
            'if (BUG) STORE("relaxed.gpu", flags + b, 1); else STORE("release.gpu", flags + b, 1);',
            'while (!LOAD("acquire.gpu", flags + b - 1)) {}',
        ),
        "nothing to order it",
    ),
    "the wrong flag": (
        hand_over('STORE("release.gpu", flags + b, 1);', 'while (!LOAD("acquire.gpu", flags + (BUG ? 0 : b - 1))) {}'),
        "nothing to order it",
    ),
    "flag before the block's barrier": (
        "y[b * 64 + t] = 1; __threadfence(); if (!BUG) __syncthreads();"
        "if (!t && atomicAdd(flags, 1) == gridDim.x - 1) { __threadfence(); for (int k = 0; k < 256;"
        "++k) x[0] += y[k]; }",
        "of y (y[",
    ),
    "lock without fences": (
        "if (t) return; while (atomicCAS(flags, 0, 1)) {} if (!BUG) __threadfence(); y[0] += 1;"
        "if (!BUG) __threadfence(); atomicExch(flags, 0);",
        "nothing to order it",
    ),
    "pointer from a table": (
        "__shared__ int* volatile table[1]; table[0] = x; __syncthreads();"
        "if (b == 0) y[t] = x[0]; if (b == 3 && !t) table[0][BUG ? 0 : 1] = 1;",
        "read them",
    ),
}


@pytest.mark.parametrize("name", [*IN_A_BLOCK, *BETWEEN_BLOCKS])
def test_a_race_is_found_and_its_twin_passes(run_body, name):
    body, message = (IN_A_BLOCK | BETWEEN_BLOCKS)[name]
    grid = 4 if name in BETWEEN_BLOCKS else 1
    assert run_body(body, grid=grid).expect(1, message).kinds == ["race"]
    run_body(body, "--thorough", "--strict", bug=0, grid=grid).expect(0)


def test_a_finding_names_both_threads_and_both_lines(run_body):
    outcome = run_body("\nif (t == 1 && b == 0) y[2] = 5;\nif (t == 40 && b == 1) x[0] = y[2];", grid=2).expect(1)
    first_line = PRELUDE.count("\n") + 4
    lines = outcome.problems[0]["message"].splitlines()
    assert lines[0] == "k: block [1, 0, 0], thread [40, 0, 0] read 4 bytes at offset 8 of y (y[2])"
    assert f"<code>:{first_line + 1} (ld.global" in lines[1]
    assert lines[2] == "with nothing to order it after block [0, 0, 0], thread [1, 0, 0] wrote them"
    assert f"<code>:{first_line} (st.global" in lines[3]


HARMLESS = {
    "one value": "y[0] = 7; x[b * 64 + t] = *(volatile int*)y; y[0] = 7;",
    "first guess": "int seen = *y, guess; do { guess = seen; seen = atomicCAS(y, guess, guess + 1); }"
    "while (seen != guess);",
    "look before a maximum": "if (t + b > *y) atomicMax(y, t + b);",
    "a hash table": "for (int h = t % 7, key = 1 + t % 5; x[h] != key;)"
    "{ const int old = atomicCAS(x + h, 0, key); if (old && old != key) ++h; }",
    "a lock that a volatile store frees": "if (t % 32) return; while (atomicCAS(flags, 0, 1)) {} __threadfence();"
    "y[0] += 1; __threadfence(); *(volatile int*)flags = 0;",
    "a poll that is broadcast": "if (!b) { if (!t) *(volatile int*)flags = 1; return; }"
    "do { __syncthreads(); if (!t) s[0] = *(volatile int*)flags; __syncthreads(); } while (!s[0]);",
    "volatile poll": hand_over(f"__threadfence(); {VOLATILE_SIGNAL}", f"{VOLATILE_WAIT} __threadfence();"),
    "volatile stop flag": "volatile int* stop = flags; if (*stop) return; if (t == 9) *stop = 1; y[b * 64 + t] = 1;",
    "the last resets the count": "if (!t && atomicAdd(flags, 1) == gridDim.x - 1) *flags = 0;",
    "all fence and one signals": "y[b * 64 + t] = 1; __threadfence(); __syncthreads();"
    "if (!t) s[0] = atomicAdd(flags, 1) == gridDim.x - 1; __syncthreads(); if (s[0]) { __threadfence();"
    "x[t] = y[t + 64]; }",
    "a shuffle passes on what was acquired": "if (b == 0) { y[t] = t; __syncthreads();"
    'if (!t) STORE("release.gpu", flags, 1); }'
    'if (b != 1 || t >= 32) return; if (!t) while (!LOAD("acquire.gpu", flags)) {}'
    "x[t] = y[t + __shfl_sync(~0u, 1, 0)];",
    "memory that another thread has freed": "int* p = (int*)malloc(4); *(volatile int*)p = t + b;"
    "y[b * 64 + t] = *p; free(p);",
    "a writer that has exited": "if (t >= 32) { s[t - 32] = t; return; } __syncthreads(); y[b * 64 + t] = s[t];",
}


@pytest.mark.parametrize("compiling", [[], ["-G"]], ids=["optimised", "debug"])
@pytest.mark.parametrize("name", HARMLESS)
def test_harmless_habits_pass_without_a_warning(run_body, name, compiling):
    run_body(HARMLESS[name], "--thorough", "--strict", compiling=compiling, grid=4).expect(0)


@pytest.mark.parametrize(
    ("body", "kind", "message"),
    [
        ("volatile int* v = s; v[t] = t; y[b * 64 + t] = v[t % 32];", "volatile", "volatile does not make"),
        (
            "if (t) return; y[b] = 1; __threadfence(); if (atomicAdd(flags, 1) == gridDim.x - 1) x[0] = y[0] + y[1];",
            "race",
            "put __threadfence() after the atomic too",
        ),
        ("if (t == 0) atomicAdd(y + b, 1); if (t == 40) ((char*)(y + b))[3] = 1;", "race", "leaves those bytes"),
        ("volatile int* n = s; if (!t) *n = 9 + b; if (t < *n) y[b * 64 + t] = 1;", "volatile", "volatile does not"),
        ("x[b * 64 + t] = t; __syncthreads(); y[b * 64 + t] = __ldg(x + b * 64 + (t ^ 1));", "race", "read-only cache"),
    ],
    ids=["volatile", "last_block", "byte_in_word", "volatile_bound", "ldg"],
)
def test_habits_outside_the_rules_are_warnings(run_body, body, kind, message):
    assert warnings_of(run_body(body, grid=4).expect(0, message)) == [kind]
    assert warnings_of(run_body(body, grid=4, allow=[kind]).expect(0)) == []


def test_races_can_be_allowed_or_left_unchecked(run_body):
    run_body("y[0] += t;", allow=["race"]).expect(0)
    run_body("y[0] += t;", "--no-races").expect(0)
    run_body("y[0] += t;", "--races").expect(1, "race")


def test_a_reader_is_remembered_after_lists_are_pruned(run_body):
    reads = "int sum = 0; for (int k = 0; k < 100000; ++k) sum += x[1 + (k * 7 + t * t) % 500]; y[b * 64 + t] = sum;"
    body = f"if (b == 0 && t == 37) flags[0] = x[0]; {reads} if (b == 1 && !t) x[BUG ? 0 : 511] = 1;"
    run_body(body, grid=2).expect(1, "block [0, 0, 0], thread [37, 0, 0] read them")
    run_body(body, grid=2, bug=0).expect(0)


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two cores")
def test_the_finding_does_not_depend_on_which_core_is_faster(run_body):
    uneven_work = "for (volatile int k = 0; k < (b * 7 % 5) * 1500; k = k + 1) {}"
    for _ in range(3):
        outcome = run_body(f"{uneven_work} if (!t) y[b < 40 ? b : b - 30] = b;", grid=64, block=32)
        outcome.expect(1, "block [40, 0, 0], thread [0, 0, 0] wrote", "after block [10, 0, 0]")


def test_a_random_order_shows_a_state_that_lasts_a_moment(run_body):
    body = "if (t) return; const int turn = atomicAdd(x, 1);"
    body += "if (turn && !atomicAdd(flags + turn - 1, 0)) __trap(); atomicExch(flags + turn, 1);"
    run_body(body, grid=64).expect(0)
    run_body(body, "--thorough", grid=64).expect(1, "trapped", "random order")
