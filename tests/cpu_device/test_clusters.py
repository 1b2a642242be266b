"""Clusters: their launch, their barrier, distributed shared memory, and the bugs that are found in using them."""

import pytest
from specs import buffer, kernel

PRELUDE = r"""
#define ASM(...) asm volatile(__VA_ARGS__ : "memory")
unsigned at(const void* p) { return __cvta_generic_to_shared(p); }
unsigned at(const void* p, unsigned rank) { return at(p) & 0xffffff | rank << 24; }
template <typename T> T* in(T* p, unsigned rank) { return (T*)__cluster_map_shared_rank((void*)p, rank); }
void arrive() { ASM("barrier.cluster.arrive;" ::); }
void arrive_relaxed() { ASM("barrier.cluster.arrive.relaxed;" ::); }
void wait() { ASM("barrier.cluster.wait;" ::); }
void sync() { arrive(); wait(); }
void fence() { ASM("fence.acq_rel.cluster;" ::); }
void init(long* bar, int count) { ASM("mbarrier.init.shared.b64 [%0], %1;" :: "r"(at(bar)), "r"(count)); }
void fence_init() { ASM("fence.mbarrier_init.release.cluster;" ::); }
void arrive(long* bar, int rank) { ASM("mbarrier.arrive.shared::cluster.b64 _, [%0];" :: "r"(at(bar, rank))); }
void expect(long* bar, int n) { ASM("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" :: "r"(at(bar)), "r"(n)); }
void wait(long* bar, int parity = 0) {
  ASM("{ .reg .pred p; L: mbarrier.try_wait.parity.b64 p, [%0], %1; @!p bra L; }" :: "l"(bar), "r"(parity));
}
void send(int* to, int value, long* bar, int rank) {
  ASM("st.async.shared::cluster.mbarrier::complete_tx::bytes.b32 [%0], %1, [%2];"
      :: "r"(at(to, rank)), "r"(value), "r"(at(bar, rank)));
}
void send_add(int* to, int value, long* bar, int rank) {
  ASM("red.async.relaxed.cluster.shared::cluster.mbarrier::complete_tx::bytes.add.u32 [%0], %1, [%2];"
      :: "r"(at(to, rank)), "r"(value), "r"(at(bar, rank)));
}
"""
LOCALS = "__shared__ int s[64]; __shared__ long bar; const int i = 64 * blockIdx.x + t, other = ~blockIdx.x & 1;"
START = "if (t == 0) init(&bar, {}); sync();"


def swap(body, bug=0):
    """Two clusters of two blocks, in which each thread must get the index of its like in the other block."""
    buffers = {
        "y": buffer("i32", 256, expect="i ^ 64"),
        "g": buffer("i32", 260, init=0, mutable=True),
    }
    body = f"constexpr bool bug = {bug}; {LOCALS} {body}"
    return kernel(
        "int* y, int* g", body, buffers, prelude=PRELUDE, grid=4, block=64, cluster=2, top={"requires": {"sm": 90}}
    )


def flag(scope, partner):
    """Passes data through global memory, behind a flag of that scope."""
    return f"""g[i] = i; __syncthreads(); int set = 0;
        if (t == 0) ASM("st.release.{scope}.b32 [%0], 1;" :: "l"(g + 256 + blockIdx.x));
        while (!set) ASM("ld.acquire.{scope}.b32 %0, [%1];" : "=r"(set) : "l"(g + 256 + (blockIdx.x ^ {partner})));
        y[i] = g[i ^ 64 * {partner}] ^ 64 * {partner} ^ 64;"""


# A kernel that is right unless `bug` is set, the kind of finding that it then has, and words of its message.
TWINS = {
    "read_before_barrier": (
        "sync(); s[t] = i; if (bug) __syncthreads(); else sync(); y[i] = in(s, other)[t]; sync();",
        "race",
        "of the shared variable s of block [",
    ),
    "overwritten_after_block_barrier": (
        "s[t] = i; sync(); y[i] = in(s, other)[t]; if (bug) __syncthreads(); else sync();"
        "((volatile int*)s)[t] = 0; sync();",
        "race",
        "blocks of a cluster need",
    ),
    "written_between_arrive_and_wait": (
        "sync(); if (bug) arrive(); s[t] = i; if (!bug) arrive(); wait(); y[i] = in(s, other)[t]; sync();",
        "race",
        "wrote",
    ),
    "relaxed_arrival": (
        "s[t] = i; if (!bug) fence(); arrive_relaxed(); wait(); y[i] = in(s, other)[t]; arrive_relaxed(); wait();",
        "race",
        ".relaxed arrival orders no memory",
    ),
    "data_behind_init_fence": (
        "s[t] = i; if (bug) fence_init(); else fence(); arrive_relaxed(); wait(); y[i] = in(s, other)[t]; sync();",
        "race",
        ".relaxed arrival orders no memory",
    ),
    "exit": ("s[t] = i; sync(); y[i] = in(s, other)[t]; if (!bug) sync();", "fault", "exited"),
    "exit_without_wait": ("s[t] = i; sync(); y[i] = in(s, other)[t]; arrive(); if (!bug) wait();", "fault", "exited"),
    "exit_that_ran_last": (
        "s[t] = i; sync(); if (other == 0) y[i] = in(s, 0)[t]; else y[i] = i ^ 64;"
        "if (!bug) sync(); if (other == 1) for (int k = 0; k < 5000; ++k) ((volatile int*)g)[i] = k;",
        "fault",
        "may have exited by then",
    ),
    "start": (
        "if (!bug) { arrive_relaxed(); wait(); } in(s, other)[t] = i; sync(); y[i] = s[t];",
        "fault",
        "may not have started",
    ),
    "init_without_fence": (
        "if (t == 0) init(&bar, 64); if (!bug) fence_init(); arrive_relaxed(); wait();"
        "in(s, other)[t] = i; arrive(&bar, other); wait(&bar); y[i] = s[t];",
        "race",
        "fence.mbarrier_init",
    ),
    "arrival_before_store": (
        START.format(64) + "if (bug) arrive(&bar, other); in(s, other)[t] = i; if (!bug) arrive(&bar, other);"
        "wait(&bar); y[i] = s[t]; sync();",
        "race",
        "the shared variable s",
    ),
    "arrival_that_nobody_awaits": (
        START.format(64) + "y[i] = i ^ 64;"
        'ASM("mbarrier.arrive.relaxed.cluster.shared::cluster.b64 _, [%0];" :: "r"(at(&bar, other)));'
        "if (!bug) wait(&bar);",
        "fault",
        "the shared variable bar",
    ),
    "wait_at_remote_mbarrier": (
        START.format(64) + "arrive(&bar, other); wait(bug ? in(&bar, other) : &bar); y[i] = i ^ 64;",
        "fault",
        "reaches only its own block",
    ),
    "store_async": (
        START.format(1) + "if (t == 0) expect(&bar, 256); send(s + t, i, &bar, other);"
        "if (bug) sync(); else wait(&bar); y[i] = s[t]; wait(&bar);",
        "race",
        "the mbarrier",
    ),
    "reduce_async": (
        "s[t] = 5;" + START.format(1) + "if (t == 0) expect(&bar, 512);"
        "send_add(s + t, i, &bar, other); send_add(s + (t ^ 33), -5, &bar, other);"
        "if (bug) sync(); else wait(&bar); y[i] = s[t]; wait(&bar);",
        "race",
        "the mbarrier",
    ),
    "store_async_to_other_mbarrier": (
        START.format(1) + "if (t == 0) expect(&bar, 256);"
        'ASM("st.async.mbarrier::complete_tx::bytes.b32 [%0], %1, [%2];"'
        ':: "l"(in(s + t, other)), "r"(i), "l"(in(&bar, other ^ bug))); wait(&bar); y[i] = s[t];',
        "fault",
        "must be in the same block",
    ),
    "atomic_for_one_block": (
        "s[t] = 0; sync(); atomicAdd(in(s, other) + t, i + 1);"
        "if (bug) atomicAdd_block(s + t, -1); else atomicAdd(s + t, -1); sync(); y[i] = s[t];",
        "race",
        "atomic only within its own block",
    ),
    "flag_for_one_block": (
        f"if (bug) {{ {flag('cta', 1)} }} else {{ {flag('cluster', 1)} }}",
        "race",
        "only within its own block",
    ),
    "flag_for_one_cluster": (f"if (bug) {{ {flag('cluster', 2)} }} else {{ {flag('gpu', 1)} }}", "race", "or cluster"),
    "flag_in_shared_memory": (
        "__shared__ int f; if (t == 0) f = 0; sync(); in(s, other)[t] = i; if (!bug) fence(); __syncthreads();"
        "if (t == 0) atomicExch(in(&f, other), 1); while (!atomicAdd(&f, 0)); fence(); y[i] = s[t];",
        "race",
        "the shared variable s",
    ),
    "rank_outside": (
        "s[t] = i; sync(); y[i] = in(s, other + 2 * bug)[t]; sync();",
        "fault",
        "the cluster has 2 blocks",
    ),
    "overrun": (
        "s[t] = i; sync(); y[i] = in(s, other)[t + bug]; sync();",
        "overrun",
        "offset 256 of the shared variable s",
    ),
    "unset": (
        "if (!bug || t) s[t] = i; sync(); y[i] = in(s, other)[t]; g[in(s, other)[t] & 64 ^ 64 | i & ~64] = 1; sync();",
        "unset",
        "the shared variable s",
    ),
    "instruction_for_own_block": (
        's[t] = i; sync(); if (bug) ASM("ld.shared.b32 %0, [%1];" : "=r"(y[i]) : "r"(at(s + t, other)));'
        'else ASM("ld.shared::cluster.b32 %0, [%1];" : "=r"(y[i]) : "r"(at(s + t) ^ 1 << 24)); sync();',
        "fault",
        "use .shared::cluster",
    ),
    "producer_laps_consumer": (
        "__shared__ long empty; if (t == 0) init(&empty, 32);" + START.format(1) + "y[i] = i ^ 64;"
        "for (int k = 0; k < 2; ++k) { if (t == 0) { arrive(&bar, !other); if (!bug) wait(&empty, k); }"
        "if (t >= 32) { wait(&bar, k); arrive(&empty, !other); } }",
        "deadlock",
        "has missed 2 phases of the mbarrier at offset 0 of the shared variable bar",
    ),
    "mbarrier_expects_too_many": (
        START.format("64 + (bug << 21)") + "arrive(&bar, other); wait(&bar); y[i] = i ^ 64;",
        "fault",
        "2097216 arrivals, but it can count only 1048575",
    ),
    "mbarrier_expects_too_many_bytes": (
        START.format(1) + "if (t == 0) expect(&bar, 256 + (bug << 21)); send(s + t, i, &bar, other);"
        "wait(&bar); y[i] = s[t];",
        "fault",
        "bytes, but it can count only 1048575",
    ),
    "arrival_that_must_not_complete": (
        START.format("65 - bug") + "y[i] = i ^ 64;"
        'ASM("mbarrier.arrive.noComplete.shared.b64 _, [%0], 1;" :: "r"(at(&bar)));',
        "fault",
        "with an arrival that is .noComplete",
    ),
    "copies_arrive_at_remote_mbarrier": (
        START.format(64) + "y[i] = i ^ 64;"
        'ASM("cp.async.mbarrier.arrive.noinc.shared.b64 [%0];" :: "r"(at(&bar, bug))); wait(&bar); sync();',
        "fault",
        "reaches only its own block",
    ),
    "arrives_twice": ("arrive(); if (bug) arrive(); wait(); y[i] = i ^ 64;", "fault", "twice in one phase"),
    "waits_without_arriving": (
        "if (!bug || other) arrive(); wait(); y[i] = i ^ 64;",
        "deadlock",
        "at the cluster's barrier",
    ),
}

RIGHT = {
    "warps_exit_in_place_of_arriving": (
        "s[t] = i; if (t >= 32) return; sync(); y[i] = in(s, other)[t]; y[i + 32] = in(s, other)[t + 32]; sync();"
    ),
    "lanes_arrive_apart": "s[t] = i; if (t % 3) sync(); else { g[i] = 1; sync(); } y[i] = in(s, other)[t]; sync();",
    "lanes_reach_both_blocks": "s[t] = i; sync(); y[i] = in(s, t & 1)[t] & ~64 | ~i & 64; sync();",
    "buffers_go_back_and_forth": (
        "__shared__ int u[64]; __shared__ long next; if (t == 0) init(&next, 1);" + START.format(1) + "int v = i;"
        "for (int k = 0; k < 5; ++k) { long* b = k & 1 ? &next : &bar; int* to = k & 1 ? u : s;"
        "if (t == 0) expect(b, 256); send(to + t, v, b, other); wait(b, k / 2 & 1); v = to[t]; } y[i] = v;"
    ),
    "cluster_publishes_through_one_thread": (
        "g[i] = i; sync(); if (t == 0 && other) { __threadfence(); atomicAdd(g + 256, 1); }"
        "while (atomicAdd(g + 256, 0) < 2); __threadfence(); y[i] = g[i ^ 192] ^ 128;"
    ),
}


@pytest.mark.parametrize("name", TWINS)
def test_bugs_are_named(tool, name):
    body, kind, message = TWINS[name]
    outcome = tool.reported("run", swap(body, bug=1), "--device", "cpu").expect(1, message)
    assert outcome.kinds == [kind]


@pytest.mark.parametrize("name", [*TWINS, *RIGHT])
def test_right_kernels_pass(tool, name):
    body = RIGHT.get(name) or TWINS[name][0]
    tool.reported("run", swap(body), "--device", "cpu", "--thorough", "--strict").expect(0)


def test_an_exited_block_is_a_fault_without_the_race_detector(tool):
    spec = swap(TWINS["exit"][0], bug=1)
    tool.reported("run", spec, "--device", "cpu", "--no-races").expect(1, "of block [0, 0, 0], which has exited")


def test_an_asynchronous_store_needs_a_cluster_if_only_of_one_block(run):
    spec = swap(START.format(1) + "if (t == 0) expect(&bar, 256); send(s + t, i, &bar, 0); wait(&bar); y[i] = s[t];")
    spec["buffers"]["y"]["expect"] = "i"
    spec["launches"][0]["cluster"] = 1
    run(spec).expect(0)
    del spec["launches"][0]["cluster"]
    assert run(spec).expect(1).kinds == ["fault"]


def test_an_assertion_names_its_block_in_the_grid(tool):
    body = "assert(blockIdx.x != 0 || blockIdx.y != 1);"
    spec = kernel("", body, {}, prelude="#include <cassert>", grid=[2, 2], block=1, cluster=[1, 2])
    tool.reported("run", spec, "--device", "cpu").expect(1, "block: [0,1,0], thread: [0,0,0]")


@pytest.mark.parametrize(
    ("attributes", "launch"),
    [("", {"cluster": [2, 3, 2]}), ("__cluster_dims__(2, 3, 2)", {}), ("__block_size__((32, 1, 1), (2, 3, 2))", {})],
    ids=["spec", "cluster_dims", "block_size"],
)
def test_clusters_have_three_axes(tool, attributes, launch):
    body = """__shared__ int s; s = blockIdx.x + 10 * blockIdx.y + 100 * blockIdx.z; sync();
        auto digits = [](dim3 v) { return v.x + 10 * v.y + 100 * v.z; };
        const unsigned all[] = {(unsigned)*in(&s, 11), __clusterRelativeBlockRank(), digits(__clusterIdx()),
                                digits(__clusterRelativeBlockIdx()), digits(__clusterGridDimInClusters()),
                                digits(__clusterDim()), __clusterSizeInBlocks(), __clusterDimIsSpecified()};
        if (t < 8) y[((blockIdx.z * 6 + blockIdx.y) * 4 + blockIdx.x) * 8 + t] = all[t];
        sync();"""
    values = [
        "i2 // 2 * 2 + i1 // 3 * 30 + i0 // 2 * 200 + 121",
        "i2 % 2 + i1 % 3 * 2 + i0 % 2 * 6",
        "i2 // 2 + i1 // 3 * 10 + i0 // 2 * 100",
        "i2 % 2 + i1 % 3 * 10 + i0 % 2 * 100",
        "222",
        "232",
        "12",
    ]
    expect = "".join(f"{value} if i3 == {index} else " for index, value in enumerate(values)) + "1"
    buffers = {"y": buffer("i32", [4, 6, 4, 8], expect=expect)}
    spec = kernel("int* y", body, buffers, prelude=PRELUDE, attributes=attributes, grid=[4, 6, 4], **launch)
    tool.reported("run", spec, "--device", "cpu", "--strict").expect(0)


@pytest.mark.parametrize(("grid", "code"), [(8, 0), (16, 3)])
def test_a_cooperative_launch_needs_its_clusters_resident(tool, grid, code):
    body = """__shared__ int s; if (t == 0) s = blockIdx.x; cooperative_groups::this_grid().sync();
        if (t == 0) y[blockIdx.x] = *in(&s, ~blockIdx.x & 3); cooperative_groups::this_cluster().sync();"""
    prelude = "#include <cooperative_groups.h>\n" + PRELUDE
    buffers = {"y": buffer("i32", grid, expect="i ^ 3")}
    spec = kernel("int* y", body, buffers, prelude=prelude, grid=grid, block=1024, cluster=4, cooperative=True)
    tool.reported("run", spec, "--device", "cpu", "--strict").expect(code, *["holds at most 8"] * (code != 0))


@pytest.mark.parametrize(("dynamic", "total"), [(0, 0), (1, 128), (128, 128), (1000, 1024)])
def test_total_shared_memory_is_rounded(run, dynamic, total):
    body = 'asm("mov.u32 %0, %%total_smem_size;" : "=r"(y[t]));'
    run(kernel("int* y", body, {"y": buffer("i32", expect=total)}, shared=dynamic)).expect(0)
