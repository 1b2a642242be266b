"""`check` refuses what no driver would load, and embed's requirements warn of it."""

import shutil

import pytest
from conftest import IMAGES
from specs import add_one, buffer

STORE = "st.u32 [%a], 7;"
SOURCE = 'extern "C" __global__ void k(int* y) { *y = 7; }'


def ptx(body=STORE, version="8.0", target="sm_75", before=""):
    return f""".version {version}
        .target {target}
        .address_size 64
        {before}
        .visible .entry k(.param .u64 y) {{ .reg .b64 %a; ld.param.u64 %a, [y];
        {body}
        ret; }}"""


def spec(module, **launch):
    launch = {"kernel": "k", "grid": 1, "block": 1, "args": ["y"], **launch}
    return {"module": module, "buffers": {"y": buffer("i32", 1, expect=7)}, "launches": [launch]}


def embed(tool, path, *options):
    return tool("embed", path, "-o", "k.o", *(options or ["--require-kernel", "k"]))


@pytest.fixture
def ptxas():
    if not shutil.which("ptxas"):
        pytest.skip("needs ptxas")


WRONG_PTX = {
    "not ASCII": ("// \u2014\n" + ptx(), "non-ASCII"),
    "version before its target": (ptx(version="7.0", target="sm_90"), "does not support .target"),
    "instruction after its target": (ptx(".reg .b32 %r; redux.sync.add.s32 %r, 1, 1;"), "requires .target sm_80"),
    "undeclared register": (ptx("st.u32 [%b], 7;"), "line 6; error"),
    "no such version": (ptx(version="7.9"), "Unsupported .version"),
    "no such target": (ptx(target="sm_85"), "sm_85"),
    "no such later target": (ptx(target="sm_900"), "sm_900"),
    "undefined function": (ptx("call twice;", before=".extern .func twice();"), "twice"),
    "another kernel's mistake": (ptx(before=".visible .entry other() { st.u32 [%b], 7; }"), "line 4; error"),
}


@pytest.mark.parametrize("name", WRONG_PTX)
def test_ptx_that_ptxas_refuses(tool, ptxas, name):
    text, phrase = WRONG_PTX[name]
    tool.write("k.ptx", text)
    if "sm_900" not in text:
        tool.check(spec("k.ptx"), "--arch", "sm_90").expect(2, "k.ptx: ", "ptxas refuses", phrase)
    tool.check(spec("k.ptx")).expect(2, phrase)
    embed(tool, "k.ptx").expect(0, "warning: k.ptx: ", phrase)
    assert tool("embed", "k.ptx", "-o", "k.o").expect(0).stderr == ""


@pytest.mark.gpu
@pytest.mark.parametrize("name", WRONG_PTX)
def test_the_driver_refuses_that_ptx_too(tool, run_on_gpu, name):
    tool.write("k.ptx", WRONG_PTX[name][0])
    assert run_on_gpu(spec("k.ptx")).code in (2, 3)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (ptx().replace("\n", "\r\n") + "\0\0", ["--arch", "sm_90"]),
        (ptx(version="6.0", target="sm_52"), ["--arch", "sm_80", "--arch", "sm_90"]),
        (ptx(target="sm_90a"), ["--arch", "sm_90"]),
        (ptx(before=".extern .func never_called();"), []),
    ],
)
def test_sound_ptx_passes_in_silence(tool, ptxas, text, options):
    tool.write("k.ptx", text)
    assert "notes" not in tool.check(spec("k.ptx"), *options).expect(0).cases[0]
    assert embed(tool, "k.ptx").expect(0).stderr == ""


def test_ptx_for_optix_is_not_ptxas_to_judge(tool):
    tool.write("k.ptx", ptx(".reg .b32 %r; call (%r), _optix_get_launch_index_x, ();"))
    assert embed(tool, "k.ptx").expect(0).stderr == ""


@pytest.mark.parametrize(
    ("program", "text", "options", "phrase"),
    [
        ("/absent", ptx(), [], "no ptxas was found"),
        ("false", ptx(), [], "false failed"),
        ("true", ptx(), [], "out.cubin"),
        ("", ptx(version="99.0"), [], "is older than its .version"),
        ("", ptx(version="3.0", target="sm_30"), ["--arch", "sm_30"], "does not know sm_30"),
    ],
)
def test_a_note_tells_of_ptx_that_went_unassembled(tool, ptxas, monkeypatch, program, text, options, phrase):
    monkeypatch.setenv("CUBIN_PTXAS", program)
    tool.write("k.ptx", text)
    [note] = tool.check(spec("k.ptx"), "--strict", *options).expect(0, phrase).cases[0]["notes"]
    assert "PTX was not assembled" in str(note)
    if not options:
        embed(tool, "k.ptx").expect(0, "note: PTX was not assembled", phrase)


def test_ptx_is_assembled_for_its_own_target_if_ptxas_lacks_the_gpu(tool, ptxas, monkeypatch):
    stand_in = tool.write("old", '#!/bin/sh\n[ "$1" = -arch=sm_90 ] && exec ptxas -arch=sm_0\nexec ptxas "$@"\n')
    stand_in.chmod(0o755)
    monkeypatch.setenv("CUBIN_PTXAS", str(stand_in))
    tool.write("k.ptx", ptx())
    tool.check(spec("k.ptx"), "--arch", "sm_90").expect(0, "PTX was assembled only for sm_75")
    tool.write("k.ptx", ptx("st.u32 [%b], 7;"))
    tool.check(spec("k.ptx"), "--arch", "sm_90").expect(2, "ptxas refuses")


@pytest.fixture
def ptxas_calls(tool, ptxas, monkeypatch):
    calls = tool.write("calls", "")
    recorder = tool.write("recorder", f'#!/bin/sh\necho "$@" >>{calls}\nexec ptxas "$@"\n')
    recorder.chmod(0o755)
    monkeypatch.setenv("CUBIN_PTXAS", str(recorder))
    return lambda: calls.read_text().splitlines()


def test_ptxas_runs_once_for_the_same_ptx(tool, ptxas_calls):
    for _ in range(2):
        tool.check(add_one(module=str(IMAGES / "basic.ptx"), vars=None, sweep={"n": [1, 2, 3]}), "-j1").expect(0)
    assert len(ptxas_calls()) == 1


def test_of_large_ptx_only_the_kernel_in_use_gets_code(tool, ptxas_calls):
    padding = "\n// padding" * 120_000
    tool.write("k.ptx", ptx(before=".visible .entry a() { ret; }") + padding)
    tool.check(spec("k.ptx")).expect(0)
    assert [call.split()[-1] for call in ptxas_calls()] == ["--entry=k"]
    tool.write("k.ptx", ptx(before=".visible .entry a() { st.u32 [%b], 7; }") + padding)
    tool.check(spec("k.ptx")).expect(2, "line 4; error")
    embed(tool, "k.ptx", "--require-arch", "sm_75").expect(0, "line 4; error")


UNLINKED = {
    "function": ("__device__ int twice(int);", "*y = twice(3) + 1;", "`twice(int)`"),
    "variable": ("extern __device__ int seven;", "*y = seven;", "`seven`"),
    "through a function": ("__device__ int f(); __noinline__ __device__ int g() { return f(); }", "*y = g();", "`f()`"),
}
COMPLETE = """
    #include <cassert>
    #include <cstdio>
    extern __shared__ long dynamic[];
    extern "C" __global__ void k(int* y) {
      int* seven = new int(7); assert(seven); *y = *seven; delete seven;
      if (threadIdx.x) printf("%ld", dynamic[0] / dynamic[1]);
    }"""


def compile_unlinked(tool, name, architecture):
    prelude, body, _ = UNLINKED[name]
    tool.write("k.cu", f'{prelude} extern "C" __global__ void k(int* y) {{ {body} }}')
    tool.shell("nvcc", "-cubin", "-rdc=true", f"-arch={architecture}", "k.cu")


@pytest.mark.parametrize("name", UNLINKED)
def test_relocatable_code_with_undefined_symbols(tool, name):
    phrase = UNLINKED[name][2]
    compile_unlinked(tool, name, "sm_90")
    tool.check(spec("k.cubin"), "--arch", "sm_90").expect(2, "k.cubin: ", phrase, "link it first")
    tool.check(spec({"path": "k.cu", "options": ["-rdc=true"]})).expect(2, phrase)
    embed(tool, "k.cubin").expect(0, "warning: k.cubin: ", phrase)
    embed(tool, "k.cubin", "--require-arch", "sm_90").expect(0, phrase)


@pytest.mark.gpu
@pytest.mark.parametrize("name", UNLINKED)
def test_the_driver_refuses_that_code_too(tool, run_on_gpu, name):
    compile_unlinked(tool, name, "native")
    assert run_on_gpu(spec("k.cubin")).code in (2, 3)


@pytest.mark.parametrize("command", ["check", pytest.param("run", marks=pytest.mark.gpu)])
@pytest.mark.parametrize("use", ["f()", "v"])
def test_what_only_another_kernel_lacks_does_not_matter(tool, command, use):
    other = f"__device__ int f(); extern __device__ int v; __global__ void other(int* y) {{ *y = {use}; }}"
    tool.write("k.cu", other + 'extern "C" __global__ void k(int* y) { *y = 7; }')
    tool.shell("nvcc", "-cubin", "-rdc=true", "-arch=native" if command == "run" else "-arch=sm_90", "k.cu")
    tool.reported(command, spec("k.cubin")).expect(0)
    embed(tool, "k.cubin").expect(0, "warning: k.cubin: ")


def test_relocatable_code_that_needs_only_the_driver_passes(tool):
    tool.shell("nvcc", "-cubin", "-rdc=true", "-arch=sm_90", tool.write("k.cu", COMPLETE))
    tool.check(spec("k.cubin"), "--arch", "sm_90").expect(0)
    assert embed(tool, "k.cubin").expect(0).stderr == ""


@pytest.mark.parametrize("name", ["sm_85", "sm_900", "sm_80a", "sm_90f", "compute_91"])
def test_an_architecture_that_does_not_exist(tool, name):
    phrase = f"there is no {name.replace('compute', 'sm')};"
    tool.check(spec({"code": SOURCE}), "--arch", name).expect(2, phrase)
    embed(tool, IMAGES / "basic.fatbin", "--require-arch", name).expect(1, phrase)


def test_every_architecture_of_the_toolkit_exists(tool):
    for name in tool.shell("nvcc", "--list-gpu-code").decode().split():
        tool.check(add_one(), "--arch", name).expect(0 if int(name[3:]) >= 75 else 3)


def test_source_must_compile_for_the_architecture_itself(tool):
    known = tool.shell("nvcc", "--list-gpu-code").decode().split()
    unknown = next(name for name in ("sm_107", "sm_101") if name not in known)
    tool.check(spec({"code": SOURCE}), "--arch", unknown).expect(3, f"cannot compile for {unknown}")
    tool.check(spec({"code": SOURCE, "options": ["-arch=compute_75"]}), "--arch", unknown).expect(0)


def test_source_for_a_family_cannot_use_what_one_member_has(tool):
    if b"sm_103" not in tool.shell("nvcc", "--list-gpu-code"):
        pytest.skip("needs CUDA 12.9")
    specific = spec({"code": f"#ifndef __CUDA_ARCH_SPECIFIC__\n#error not specific\n#endif\n{SOURCE}"})
    tool.check(specific, "--arch", "sm_100", "--arch", "sm_100a").expect(0)
    tool.check(specific, "--arch", "sm_100", "--arch", "sm_100f").expect(2, "not specific")


@pytest.mark.parametrize(
    ("target", "gpu", "code"),
    [("sm_100f", "sm_101", 3), ("sm_101f", "sm_103", 3), ("sm_101f", "sm_110", 0), ("sm_100f", "sm_107", 0)],
)
def test_families(tool, target, gpu, code):
    tool.write("k.ptx", ptx(version="8.8", target=target))
    tool.check(spec("k.ptx"), "--arch", gpu).expect(code)


def test_shared_memory_of_sm_107(tool):
    for kibibytes, gpu, code in ((327, "sm_107", 0), (328, "sm_107", 3), (228, "sm_103", 3)):
        tool.check(add_one(launch={"shared": kibibytes * 1024}), "--arch", gpu).expect(code)


HUNGRY = """extern "C" __global__ void k(volatile float* y) { float r[185];
    #pragma unroll
    for (int j = 0; j < 185; ++j) r[j] = y[j * 320 + threadIdx.x];
    #pragma unroll
    for (int j = 0; j < 185; ++j) y[j * 320 + threadIdx.x] = r[184 - j]; }"""


def hungry(module, threads):
    return {**spec(module, block=threads), "buffers": {"y": buffer("f32", [185, 320], init="i0", mutable=True)}}


def test_registers_are_counted_for_four_warps_at_a_time(tool, ptxas):
    tool.shell("nvcc", "-ptx", "-arch=sm_90", tool.write("k.cu", HUNGRY))
    for module in ({"path": "k.cu", "options": ["--maxrregcount=200"]}, "k.ptx"):
        tool.check(hungry(module, 256), "--arch", "sm_90").expect(0)
        tool.check(hungry(module, 320), "--arch", "sm_90").expect(3, "registers a thread, so 320 threads")
    tool.shell(
        "nvcc", "-w", "-fatbin", "-arch=compute_90", "-maxrregcount=64", "k.cu"
    )  # The driver is told of that limit.
    tool.check(hungry("k.fatbin", 320), "--arch", "sm_90").expect(0)


@pytest.mark.gpu
def test_the_hardware_takes_the_largest_block_that_check_does(run_on_gpu):
    module = {"code": HUNGRY, "options": ["--maxrregcount=200"]}
    run_on_gpu(hungry(module, 256)).expect(0)
    run_on_gpu(hungry(module, 257)).expect(3, "registers a thread")
