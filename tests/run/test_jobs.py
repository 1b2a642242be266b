"""--jobs changes how long a run takes, and nothing else."""

import os
import re
import resource
import signal
import subprocess
import time

import pytest
from conftest import CASES, IMAGES
from specs import add_one, buffer, kernel

SIZES = {"vars": None, "sweep": {"n": list(range(1, 9))}}
ON_CPU = ["run", "--device", "cpu"]


@pytest.fixture
def nvcc(tool, monkeypatch):
    """Stands in for nvcc, and gives add_one for any source. `before` is shell code to run first, in `tool.directory`.
    Returns the file that has a line for each compilation, with its process's number."""

    def install(before=""):
        script = f"""#!/bin/sh
            case "$*" in *-cubin*) exec cp "{IMAGES}/basic.sm_90.cubin" kernels.cubin;; esac
            cp "{IMAGES}/basic.ptx" first.ptx; echo target: > headers.d
            cd "{tool.directory}"; echo $$ >> compilations
            {before}"""
        tool.write("nvcc", script).chmod(0o755)
        monkeypatch.setenv("CUBIN_NVCC", str(tool.directory / "nvcc"))
        return tool.write("compilations", "")

    return install


def for_nvcc(name, **top):
    return add_one(module={"code": f"// {name}", "compiler": "nvcc"}, **top)


def until_started(count):
    """Shell code that fails unless so many compilations are under way at once."""
    return f"timeout 20 sh -c 'until [ $(wc -l < compilations) -ge {count} ]; do sleep 0.01; done'"


@pytest.mark.parametrize("command", [[*ON_CPU, "--dump", "dump"], ["check"]], ids=lambda command: command[0])
def test_all_output_is_the_same_for_any_number(tool, command):
    prints = 'if (t == 0) printf("%d at %p, %p, %lld\\n", n, out, malloc(8), clock64()); out[t + n / 4] = n;'
    sweep = {"sweep": {"n": [1, 2, 3, 4, 5]}}
    out = {"out": buffer("i32", expect="min(n, 2)")}
    tool.write("specs/a.json", kernel("int* out, int n", prints, out, ["out", {"i32": "n"}], top=sweep))
    tool.write("specs/b.json", "{")
    tool.write("specs/c.json", add_one(launch={"block": "512 * n"}, **SIZES))
    tool.write("specs/d.json", add_one(requires={"sm": 100}))
    tool.write("broken.cu", "this is not C++")
    for name in "ef":  # Each spells the same file in its own way.
        tool.write(f"specs/{name}/spec.json", add_one(module={"path": "../../broken.cu", "compiler": "nvrtc"}, **SIZES))

    def outputs(jobs):
        outcome = tool(*command, "specs", "-j", jobs, "--json", "out.json", "--junit", "out.xml")
        reports = [(tool.directory / name).read_text() for name in ("out.json", "out.xml")]
        dumps = {path: path.read_bytes() for path in tool.directory.glob("dump/*/*")}
        for path in dumps:
            path.unlink()
        return outcome, [re.sub(r'("seconds":|time=")[-+.e\d]+', "", report) for report in reports], dumps

    expected = outputs(1)
    expected[0].expect(2, "specs/e/../../broken.cu", "specs/f/../../broken.cu", "UNSUPPORTED")
    for jobs in (2, 5):
        assert outputs(jobs) == expected


@pytest.mark.parametrize("count", ["0", "-1", "many"])
def test_the_number_is_checked(tool, count):
    tool.check(add_one(), f"--jobs={count}").expect(2, "--jobs takes", count)
    tool("check", tool.write("spec.json", add_one()), f"--jobs={count}", "--list").expect(2, "--jobs takes")


@pytest.mark.parametrize("command", [ON_CPU, ["check"]], ids=lambda command: command[0])
@pytest.mark.parametrize("cache", ["cache", "", "/dev/null/cache"], ids=["cache", "no cache", "unwritable cache"])
def test_sweeps_compile_side_by_side_and_once_each(tool, nvcc, monkeypatch, command, cache):
    monkeypatch.setenv("CUBIN_CACHE_DIR", cache)
    compilations = nvcc(until_started(3))
    for name in "abc":
        tool.write(f"specs/{name}.json", for_nvcc(name, **SIZES))
    tool(*command, "specs", "-j3").expect(0, "24 ")
    assert len(compilations.read_text().split()) == 3


def test_a_sweep_over_a_broken_source_compiles_once(tool, nvcc):
    compilations = nvcc("echo 'error: no good'; exit 1")
    tool.check(for_nvcc("broken", **SIZES), "-j4").expect(2, "no good", "8 invalid")
    assert len(compilations.read_text().split()) == 1


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two cores")
def test_helpers_compile_for_a_gpu_without_starting_its_driver(tool, nvcc, build_dir, monkeypatch):
    """The stand-in driver has no add_one, so each case gets only that far."""
    compilations = nvcc(until_started(2))
    starts = tool.write("starts", "")
    monkeypatch.setenv("LD_LIBRARY_PATH", str(build_dir / "tests" / "bin" / "new_driver"))
    monkeypatch.setenv("FAKE_DRIVER_STARTS", str(starts))
    for name in "ab":
        tool.write(f"specs/{name}.json", for_nvcc(f"{name} for a GPU", **SIZES))
    outcome = tool("run", "specs", "-j2").expect(2, "Running on cuda:0", "16 invalid", "cannot find kernel")
    assert len(compilations.read_text().split()) == 2
    assert len(set(starts.read_text().split())) == 1
    assert tool("run", "specs", "-j1") == outcome


@pytest.mark.parametrize("end", ["kill -KILL $$", "exit 137", "echo 'sh: Cannot fork'; exit 2"])
def test_a_compiler_that_is_starved_by_others_runs_again(tool, nvcc, end):
    compilations = nvcc(f"{until_started(2)}; if mkdir once; then {end}; fi")
    for name in "ab":
        tool.write(f"specs/{name}.json", for_nvcc(name + end))
    tool(*ON_CPU, "specs", "-j2").expect(0, "2 passed")
    assert len(compilations.read_text().split()) == 3


@pytest.mark.parametrize("which", [signal.SIGTERM, signal.SIGKILL], ids=lambda which: which.name)
def test_no_compiler_or_worker_outlives_a_kill(tool, nvcc, which):
    compilations = nvcc("exec sleep 600")
    for name in "abc":
        tool.write(f"specs/{name}.json", for_nvcc(f"{name} never compiles"))
    with subprocess.Popen([tool.path, "check", "specs", "-j3"], cwd=tool.directory, stdout=subprocess.PIPE) as process:
        assert any(len(compilations.read_text().split()) == 3 or time.sleep(0.01) for _ in range(6000))
        started = compilations.read_text().split() + tool.shell("pgrep", "-P", process.pid).decode().split()
        process.send_signal(which)
    assert (process.returncode, len(started)) == (-which, 6)

    def have_ended():
        return set(tool.attempt("ps", "-o", "state=", "-p", ",".join(started)).stdout.split()) <= {b"Z"}

    assert any(have_ended() or time.sleep(0.01) for _ in range(3000))


def test_python_references_are_called_once_each_and_in_order(tool, own_python):
    reference = """import numpy
calls = []
def next_of(x, n):
    calls.append(n)
    numpy.save("calls.npy", numpy.array(calls, "float32"))
    return x + 1"""
    tool.write("reference.py", reference)
    tool.write("a.json", add_one(y={"expect": {"python": "reference.py:next_of"}}, **SIZES))
    tool.write("b.json", add_one(x={"init": {"file": "calls.npy"}}, y={"expect": "i + 2"}, vars={"n": 8}))
    tool(*ON_CPU, "a.json", "b.json", "-j4").expect(0, "9 passed")


def test_a_case_reads_what_an_earlier_one_dumped(tool):
    for step in range(4):
        x = {"init": {"file": f"dump/{step - 1}/y.npy"} if step else 0}
        tool.write(f"{step}.json", add_one(x=x, y={"expect": step + 1}, name=str(step)))
    tool(*ON_CPU, *(f"{step}.json" for step in range(4)), "--dump", "dump", "-j4").expect(0, "4 passed")


def test_a_case_reads_a_dump_before_a_later_one_replaces_it(tool):
    tool.write("a.json", add_one(vars={"n": 2**19}))
    tool.write("b.json", add_one(x={"init": {"file": "dump/c/y.npy"}}, y={"expect": 2}))
    for start, specs in ((0, ["c.json"]), (5, ["a.json", "b.json", "c.json"])):
        tool.write("c.json", add_one(x={"init": start}))
        tool(*ON_CPU, *specs, "--dump", "dump", "-j4").expect(0)


def test_each_link_to_a_source_has_the_headers_of_its_own_folder(tool):
    source = tool.write("k.cu", '#include "value.h"\n__global__ void k(int* y) { y[threadIdx.x] = VALUE; }')
    for value in (1, 2):
        tool.write(f"{value}/value.h", f"#define VALUE {value}").with_name("k.cu").symlink_to(source)
    spec = kernel("", "", {"y": buffer("i32", expect="v")}, top={"module": "${v}/k.cu", "sweep": {"v": [1, 2]}})
    tool(*ON_CPU, tool.write("spec.json", spec), "-j1").expect(0, "2 passed")


def test_a_batch_that_fails_does_not_fail_a_case_with_the_same_kernels(tool):
    code = "template <class T> __global__ void k(T*) {}\ntemplate __global__ void k(unsigned short*);"
    names = ["k<int>", "k<unsigned sh*>"]
    launches = [{"kernel": name, "grid": 1, "block": 1, "args": [None]} for name in [*names, "${K}"]]
    tool.write("k.cu", code)
    tool.write("a.json", {"module": "k.cu", "sweep": {"K": names}, "launches": launches[2:]})
    tool.write("b.json", {"module": "k.cu", "launches": launches[:2]})
    tool(*ON_CPU, "a.json", "b.json", "-j1").expect(0, "3 passed")


def test_a_closed_standard_error_changes_nothing(tool):
    tool.write("spec.json", add_one(module={"code": (CASES / "kernels" / "basic.cu").read_text()}, **SIZES))
    tool(*ON_CPU, "spec.json", "-j4", preexec_fn=lambda: os.close(2)).expect(0, "8 passed")


def test_a_quoted_line_of_source_is_no_shortage(tool, nvcc):
    nvcc("""echo 'k.cu(1): error: bad'; echo '  puts("Cannot allocate memory", x);'; exit 1""")
    tool.check(for_nvcc("quoted")).expect(2, "error: bad")


def limited(**limits):
    def apply():
        for name, value in limits.items():
            resource.setrlimit(getattr(resource, f"RLIMIT_{name}"), (value, value))

    return {"preexec_fn": apply}


def test_fewer_workers_are_used_if_no_more_can_start(tool):
    tool.write("spec.json", add_one(**SIZES))
    tool(*ON_CPU, "spec.json", "-j8", **limited(NOFILE=12)).expect(0, "8 passed")


@pytest.mark.skipif(
    resource.getrlimit(resource.RLIMIT_STACK)[1] != resource.RLIM_INFINITY, reason="needs a large stack"
)
def test_one_thread_is_enough(tool):
    """Each thread would get a stack that is larger than the address space."""
    tool.write("spec.json", add_one(vars={"n": 2**20}))
    tool(*ON_CPU, "spec.json", **limited(STACK=2**35, AS=2**34)).expect(0)
