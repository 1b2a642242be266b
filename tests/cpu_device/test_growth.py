"""A long loop that never waits takes little memory, and PTX that nests too deeply is refused."""

import resource

import pytest
from specs import buffer

BULK_COPY = "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [s], [y], 4096, [bar];"
# An iteration, how many of them would fill the memory if each left something behind, and the options.
LOOPS = {
    "groups": ("cp.async.commit_group;" * 100, 200_000, []),
    "copies": ("cp.async.ca.shared.global [s], [y], 4;", 150_000, ["--no-races"]),
    "bulk_copies": (f"mbarrier.arrive.expect_tx.shared.b64 _, [bar], 4096; {BULK_COPY}", 75_000, ["--no-races"]),
    "acquired_maps": ("fence.proxy.tensormap::generic.acquire.gpu [y], 128;", 1_500_000, []),
}


def within_256_mib():
    resource.setrlimit(resource.RLIMIT_DATA, (2**28, 2**28))


def run_ptx(tool, body, *options):
    tool.write(
        "k.ptx",
        f""".version 8.3\n.target sm_90\n.address_size 64\n.entry k(.param .u64 out) {{
        .reg .b32 r; .reg .b64 y; .reg .pred p; .shared .align 16 .b8 s[4096]; .shared .b64 bar;
        ld.param.u64 y, [out]; mov.u32 r, 0; mbarrier.init.shared.b64 [bar], 1; {body} }}""",
    )
    buffers = {"y": buffer("u32", 1024, init=0)}
    launch = {"kernel": "k", "grid": 1, "block": 1, "args": ["y"]}
    tool.write("spec.json", {"module": "k.ptx", "allow": ["vacuous"], "buffers": buffers, "launches": [launch]})
    return tool("run", "spec.json", "--device", "cpu", *options, preexec_fn=within_256_mib)


@pytest.mark.parametrize("name", LOOPS)
def test_work_that_is_never_waited_for_does_not_pile_up(tool, name):
    iteration, count, options = LOOPS[name]
    run_ptx(tool, f"L: {iteration} add.u32 r, r, 1; setp.lt.u32 p, r, {count}; @p bra L;", *options).expect(0)


@pytest.mark.parametrize(("depth", "code"), [(200, 0), (201, 3)])
def test_braces_have_a_limit(tool, depth, code):
    run_ptx(tool, "{" * depth + "}" * depth).expect(code, *["braces nest over 200 deep"] * code)
