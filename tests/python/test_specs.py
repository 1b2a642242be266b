"""cubin_tool.run, the pytest plug-in, and what else of the package needs no driver."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy
import pytest
from conftest import ROOT
from specs import FATBIN, add_one, buffer, kernel

SWEEP = add_one(vars=None, sweep={"n": [1, 2, 3]}, y={"expect": "x[i] + 1 + (n == 2)"})


def test_a_path_and_its_variables(cubin_tool):
    report = cubin_tool.run(ROOT / "samples" / "specs" / "add_one.json", device="cpu", variables={"n": 77})
    assert [(case.name, case.status, case.device) for case in report.cases] == [("add_one[n=77]", "pass", "cpu")]


def test_a_dicts_paths_start_at_the_directory_and_nothing_is_left_there(cubin_tool, tool):
    tool.write("k.fatbin", FATBIN.read_bytes())
    spec = add_one(module=Path("k.fatbin"), vars=None, sweep={"n": numpy.array([4, 5])})
    report = cubin_tool.run(spec, device="cpu", directory=tool.directory)
    assert [case.name for case in report.cases] == ["spec[n=4]", "spec[n=5]"]
    assert os.listdir(tool.directory) == ["k.fatbin"]


def test_a_failure_raises_unless_it_is_asked_not_to(cubin_tool, tmp_path):
    with pytest.raises(cubin_tool.SpecError, match=r"1 of 3 cases did not pass\nspec\[n=2\]\n  mismatch: ") as caught:
        cubin_tool.run(SWEEP, device="cpu", directory=tmp_path)
    assert caught.value.report.exit_code == 1
    report = cubin_tool.run(SWEEP, device="cpu", directory=tmp_path, check=False)
    assert not report
    assert [(each.kind, each.buffer, each.count) for each in report.cases[1].problems] == [("mismatch", "y", 2)]


def test_wrong_input_raises(cubin_tool, tmp_path):
    with pytest.raises(cubin_tool.SpecError, match="bufers"):
        cubin_tool.run(add_one(bufers={}), device="cpu", directory=tmp_path)
    with pytest.raises(cubin_tool.SpecError, match=r"absent\.json"):
        cubin_tool.run("absent.json")
    with pytest.raises(cubin_tool.InvalidError, match="--wrong"):
        cubin_tool.run(add_one(), options=["--wrong"], directory=tmp_path)


def test_building_needs_no_gpu(cubin_tool, tool):
    tool.write("step.h", "constexpr int kStep = STEP;")
    path = tool.write("k.cu", '#include "step.h"\ntemplate <class T> __global__ void k(T* x) { *x = kStep; }')
    program = cubin_tool.build(path, architecture="sm_90", options=["-DSTEP=1234"], name_expressions=["k<int>"])
    assert (program.image[:4], program.symbols, "1234" in program.ptx) == (b"\x7fELF", {"k<int>": "_Z1kIiEvPT_"}, True)
    with pytest.raises(cubin_tool.InvalidError, match="STEP"):
        cubin_tool.build(path, architecture="sm_90")
    with pytest.raises(cubin_tool.InvalidError, match=r"pathlib\.Path"):
        cubin_tool.build("k.cu", architecture="sm_90")


def test_the_package_becomes_the_tool(cubin_tool, tool):
    command = [sys.executable, "-m", "cubin_tool"]
    assert tool.shell(*command, "--version").split()[1].decode() == cubin_tool.__version__
    assert tool.attempt(*command, "run", "absent.json").returncode == 2


def test_the_tool_is_not_left_to_ignore_a_closed_pipe(cubin_tool, tool, monkeypatch):
    script = tool.write("tool", "#!/bin/sh\nkill -PIPE $$")
    script.chmod(0o755)
    monkeypatch.setenv("CUBIN_TOOL", str(script))
    assert subprocess.run([sys.executable, "-m", "cubin_tool"], check=False).returncode == -signal.SIGPIPE


def test_the_tool_is_found_on_the_path(cubin_tool, tool, monkeypatch):
    real = tool.write("prefix/bin/renamed-tool", "#!/bin/sh\n")
    real.chmod(0o755)
    monkeypatch.setenv("CUBIN_TOOL", real.name)
    with pytest.raises(cubin_tool.UnsupportedError, match="CUBIN_TOOL"):
        cubin_tool.tool_path()
    monkeypatch.setenv("PATH", str(real.parent))
    assert cubin_tool.tool_path() == real
    config = tool.write("prefix/lib64/cmake/cubin/cubin-config.cmake", "")
    assert cubin_tool.cmake_dir() == config.parent


def test_the_extension_exports_one_symbol_and_brings_its_cpp_library(tool, build_dir):
    extension = build_dir / "lib" / "python" / "cubin_tool" / "_native.abi3.so"
    assert tool.shell("nm", "-D", "--defined-only", "--format=just-symbols", extension) == b"PyInit__native\n"
    assert b"libstdc++" not in tool.shell("readelf", "-d", extension)


@pytest.fixture
def run_pytest(tool, package_environment):
    """Returns the output, and the tool's command lines that ran cases."""
    wrapper = tool.write("tool", f'#!/bin/sh\necho "$*" >>calls\nexec "{tool.path}" "$@"')
    wrapper.chmod(0o755)
    tool.write("specs/sweep.json", SWEEP)
    environment = {**os.environ, **package_environment, "CUBIN_TOOL": str(wrapper), "CUBIN_TOOL_DEVICE": "cpu"}
    environment["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"

    def run(*options):
        calls = tool.write("calls", "")
        command = [sys.executable, "-m", "pytest", "-p", "cubin_tool.pytest_plugin", "-rsf", *options]
        done = tool.attempt(*command, env=environment, text=True)
        return done.stdout + done.stderr, [line for line in calls.read_text().splitlines() if "--list" not in line]

    return run


def test_the_plugin_is_off_until_it_is_asked_for(run_pytest):
    assert "collected 0 items" in run_pytest()[0]


def test_each_case_is_a_test_and_each_spec_one_process(tool, run_pytest):
    tool.write("specs/skipped.json", add_one(requires={"device": "cuda"}))
    tool.write("specs/unchecked.json", kernel("int* x", 'x[t] = 1; if (!t) printf("hi");', {"x": buffer("i32")}))
    tool.write("specs/other.json", {"options": {"module": "not a spec"}})
    text, runs = run_pytest("--cubin-specs", "--strict-markers", "-m", "cubin_spec")
    assert "1 failed, 3 passed, 1 skipped, 1 warning" in text
    for phrase in ("FAILED specs/sweep.json::sweep[n=2]", "\nmismatch: ", "sweep.json --filter 'sweep[n=2]'"):
        assert phrase in text
    assert "SKIPPED [1] specs/skipped.json" in text
    assert len(runs) == 3


def test_only_chosen_cases_run(run_pytest):
    text, [run] = run_pytest("--cubin-specs", "specs/sweep.json::sweep[n=1]", "specs/sweep.json::sweep[n=3]")
    assert "2 passed" in text
    assert run.count("--filter") == 2


def test_odd_names_and_shards_keep_their_results(tool, run_pytest):
    tool.write("specs/sweep.json", {**SWEEP, "name": "a\tb*"})
    assert "1 failed, 1 passed, 1 deselected" in run_pytest("--cubin-specs", "-k", "not 3")[0]
    tool.write("specs/sweep.json", SWEEP)
    assert "1 passed, 1 deselected" in run_pytest("--cubin-specs", "--cubin-options=--shard 1/2", "-k", "3")[0]


def test_xdists_workers_share_one_run(run_pytest):
    pytest.importorskip("xdist")
    text, runs = run_pytest("--cubin-specs", "-p", "xdist.plugin", "-n", "2")
    assert ("1 failed, 2 passed" in text, len(runs)) == (True, 1), text


@pytest.mark.parametrize("pattern", ["specs/**/*.json", "./specs/*.json", "specs", "specs/", "*/top.json"])
def test_patterns_match_as_people_write_them(tool, run_pytest, pattern):
    tool.write("specs/top.json", add_one())
    text, _ = run_pytest("--collect-only", "-o", f"cubin_specs={pattern}")
    assert "top.json" in text


def test_a_pattern_that_matches_nothing_is_an_error(run_pytest):
    text, runs = run_pytest("-o", "cubin_specs=specs spces/*.json")
    assert "matches spces/*.json" in text
    assert runs == []


def test_settings_choose_files_and_options(tool, run_pytest):
    tool.write("elsewhere.json", add_one())
    tool.write("specs/broken.json", '{"module": ')
    tool.write("pytest.ini", "[pytest]\ncubin_specs = specs/*.json\ncubin_options = --filter *n=1*")
    text, [run] = run_pytest("--continue-on-collection-errors", "--cubin-options=--repeat 2")
    assert "1 passed, 1 error" in text
    assert "broken.json:1:" in text
    assert "--repeat 2" in run
