"""What a kernel's code says about how it may be launched, and whether a GPU would load it."""

import pytest
from specs import buffer, kernel

WAIT = 'asm volatile("griddepcontrol.wait;" ::: "memory");'
WAITS = f"__device__ __noinline__ void wait() {{ {WAIT} }} __global__ void other() {{ wait(); }}"


def dependent(body, prelude=WAITS):
    buffers = {"y": buffer("i32", expect=1)}
    return kernel("int* y", f"{body} y[t] = 1;", buffers, prelude=prelude, top={"requires": {"sm": 90}}, dependent=True)


def warnings_of(outcome):
    if outcome.code == 77:
        pytest.skip("needs sm_90")
    return [warning["kind"] for warning in outcome.expect(0).cases[0]["warnings"]]


BODIES = [("", ["dependent"]), ('asm volatile("// griddepcontrol.wait;");', ["dependent"]), (WAIT, []), ("wait();", [])]


@pytest.mark.parametrize(("body", "warnings"), BODIES)
def test_a_dependent_launch_must_wait(tool, run, body, warnings):
    assert warnings_of(tool.check(dependent(body))) == warnings
    assert warnings_of(run(dependent(body))) == warnings


def test_a_call_through_a_pointer_may_wait(tool):
    assert warnings_of(tool.check(dependent("pointer();", f"{WAITS} __device__ void (*pointer)() = wait;"))) == []


def test_not_waiting_can_be_allowed(tool):
    assert warnings_of(tool.check({**dependent(""), "allow": ["dependent"]})) == []


@pytest.mark.parametrize("architecture", ["sm_90", "sm_100"])
@pytest.mark.parametrize(("body", "warnings"), BODIES)
def test_machine_code_tells_whether_it_waits(tool, architecture, body, warnings):
    spec = dependent(body)
    tool("compile", tool.write("k.cu", spec["module"]["code"]), "-o", "k.cubin", "--arch", architecture).expect(0)
    assert warnings_of(tool.check({**spec, "module": "k.cubin"}, "--arch", architecture)) == warnings


def test_ptx_for_an_older_gpu_does_not_speak_for_the_cubin(tool):
    spec = dependent(f"\n#if __CUDA_ARCH__ >= 900\n{WAIT}\n#endif\n", "")
    tool.write("k.cu", spec["module"]["code"])
    targets = ["-gencode=arch=compute_80,code=compute_80", "-gencode=arch=compute_90,code=sm_90"]
    tool.shell("nvcc", "-fatbin", "k.cu", "-o", "k.fatbin", *targets)
    assert warnings_of(tool.check({**spec, "module": "k.fatbin"}, "--arch", "sm_90")) == []


@pytest.mark.parametrize(
    ("target", "constant", "shared", "refusal"),
    [
        ("sm_75", 65532, 49152, ""),
        ("sm_75", 65533, 4, "65537 bytes of constant memory"),
        ("sm_75", 4, 49153, "49153 bytes of static shared memory"),
        ("sm_90", 4, 49153, "code for sm_90 may have 49152"),
        ("sm_90a", 4, 232448, ""),
        ("sm_90a", 4, 232449, "code for sm_90a may have 232448"),
    ],
)
def test_ptx_with_too_much_memory_is_refused_as_ptxas_does(tool, target, constant, shared, refusal):
    ptx = f""".version 8.0
        .target {target}
        .address_size 64
        .const .align 1 .b8 flag[1];
        .const .align 4 .b8 table[{constant}];
        .visible .entry k() {{ .shared .align 4 .b8 tile[{shared}]; st.shared.u8 [tile], 1; ret; }}"""
    spec = {"module": tool.write("k.ptx", ptx).name, "launches": [{"kernel": "k", "grid": 1, "block": 1}]}
    tool.check(spec).expect(2 if refusal else 0, refusal)
    tool.reported("run", spec, "--device", "cpu").expect(2 if refusal else 0, refusal)
    assert (tool.attempt("ptxas", f"-arch={target}", "k.ptx").returncode != 0) == bool(refusal)
