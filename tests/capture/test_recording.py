"""Captures real programs on a GPU."""

import collections
import importlib.util
import json
import re
import shutil
import struct
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent
SECRET = struct.pack("f", 1234.5678)

pytestmark = pytest.mark.gpu


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    if not shutil.which("nvcc"):
        pytest.skip("needs nvcc")
    path = tmp_path_factory.mktemp("program") / "launches"
    subprocess.run(["nvcc", "-std=c++20", "-lineinfo", "-arch=native", HERE / "launches.cu", "-o", path], check=True)
    return path


def framework(*modules):
    for module in modules:
        if not importlib.util.find_spec(module):
            pytest.skip(f"needs {module}")
    return sys.executable, HERE / "frameworks.py"


def capture(tool, *arguments, code=0):
    """Gives the outcome, and the verdict of each spec by its name."""
    outcome = tool("capture", "-o", "out", *arguments, timeout=400).expect(code)
    return outcome, {name: verdict for verdict, name in re.findall(r"^  (\S.*?)  out/([\w-]+)\.", outcome.stderr, re.M)}


def data_of(tool):
    return b"".join(path.read_bytes() for path in (tool.directory / "out" / "data").iterdir())


def check_specs(tool):
    """They pass when moved, and none does without its launches."""
    moved = (tool.directory / "out").rename(tool.directory / "moved")
    tool("run", "--device", "cuda", moved).expect(0)
    for path in moved.glob("*.json"):
        path.write_text(json.dumps({**json.loads(path.read_text()), "launches": [], "vars": {"tolerance": 0}}))
        if '"symbol"' in path.read_text():
            path.unlink()  # Only a launched module has variables.
    assert {case["status"] for case in tool.reported("run", moved, "--device", "cuda").cases} == {"fail"}


@pytest.mark.parametrize(
    ("scenario", "count"),
    [("plain", 3), ("arena", 1), ("integers", 2), ("pointers", 8), ("textures", 2), ("attributes", 4), ("threads", 1)],
)
def test_launches_replay_exactly_and_the_program_is_unchanged(tool, program, scenario, count):
    outcome, verdicts = capture(tool, "--", program, scenario)
    assert list(verdicts.values()) == ["exact"] * count
    assert outcome.stdout == tool.shell(program, scenario).decode()
    assert re.findall(r"(\w+).json: at fixed", outcome.stderr) == ["disguised"] * (scenario == "pointers")
    assert SECRET not in data_of(tool)
    tool("run", "--device", "cpu", "out").expect(0)
    check_specs(tool)


def test_launches_that_change_no_byte(tool, program):
    _, verdicts = capture(tool, "--", program, "unchanged")
    assert verdicts == {"scale": "exact", "add": "exact", "clear": "exact", "nothing": "not replayable"}
    check_specs(tool)


def test_an_integer_that_equals_a_textures_handle(tool):
    tool.shell("nvcc", "-std=c++20", "-arch=native", HERE / "launches.cu", "-o", "without_ptx")
    _, verdicts = capture(tool, "--count", 2, "--", "./without_ptx", "stale_texture")
    assert set(verdicts.values()) == {"exact"}
    assert SECRET not in data_of(tool)


def test_a_reset_of_the_device_ends_its_handles(tool, program):
    _, verdicts = capture(tool, "--count", 2, "--", program, "reset")
    assert verdicts == {"count_up": "exact", "count_up-2": "exact"}


def test_a_launch_that_cannot_be_seen_is_warned_of(tool, program):
    outcome, verdicts = capture(tool, "--", program, "deprecated", "arena")
    outcome.expect(0, "launches may be missing: cuLaunchGrid: ")
    assert verdicts == {"add": "exact"}


def test_graphs(tool, program):
    outcome, verdicts = capture(tool, "--count", 2, "--", program, "graph")
    assert verdicts == {"graph": "exact", "graph-2": "exact"}
    outcome.expect(0, "left out  launch 1 of nothing: the program was capturing a graph")
    assert '{"f32": 5.0}' in (tool.directory / "out" / "graph-2.json").read_text()
    check_specs(tool)


def test_nondeterministic_launches(tool, program):
    outcome, verdicts = capture(tool, "--", program, "nondeterministic")
    assert list(verdicts.values()) == ["nondeterministic"] * 4
    outcome.expect(
        0,
        "out1 has a tolerance of",
        "out2 may be in any order",
        "out1 has no expectation",
        "timed_range.json: out3 has no expectation\n",
    )
    check_specs(tool)


def test_the_nth_launch_faults(tool, program):
    listing = tool("capture", "--list", "--", program, "fault").expect(7).stdout
    assert listing.splitlines()[-1] == "2\tgrid 1,1,1\tblock 256,1,1\tgather"
    outcome, verdicts = capture(tool, "--kernel", "gather", "--skip", 2, "--", program, "fault", code=7)
    assert verdicts == {"gather": "faulted"}
    outcome.expect(7, "the replay fails too")
    tool("run", "--device", "cpu", "out").expect(1, "launches.cu:")


def test_a_launch_that_outlasts_the_timeout(tool, program):
    outcome, verdicts = capture(tool, "--timeout", 1, "--", program, "slow")
    assert verdicts == {"stall": "unfinished"}
    outcome.expect(0, "stall was still running after 1 s")


def test_child_processes_and_counts(tool, program):
    script = f"{program} plain & {program} arena; wait; exit 5"
    _, verdicts = capture(tool, "--kernel", "a*", "--skip", 0, "--count", 2, "--", "sh", "-c", script, code=5)
    assert set(verdicts) == {"axpy", "axpy-2", "add"}


def test_a_launch_beyond_the_size_is_left_out(tool, program):
    outcome, verdicts = capture(tool, "--max-size", 3000, "--", program, "plain")
    assert set(verdicts) == {"axpy", "scale"}
    outcome.expect(0, "left out  launch 1 of scale<double>", "--max-size is 3000")


def test_files_that_cannot_be_written_leave_whole_captures(tool, program):
    limited = ["sh", "-c", f"trap '' XFSZ; ulimit -f 40; exec {program} arena"]
    outcome, verdicts = capture(tool, "--", *limited, code=2)
    outcome.expect(2, "lost  launch 1 of add", "File too large")
    assert (verdicts, list((tool.directory / "out").iterdir())) == ({}, [])


@pytest.mark.parametrize(
    ("arguments", "phrase"),
    [([], "started CUDA, but launched no kernel"), (["plain"], "no launch that --kernel and --skip select")],
)
def test_nothing_to_capture(tool, program, arguments, phrase):
    tool("capture", "-o", "out", "--kernel", "other", "--", program, *arguments).expect(2, phrase)


@pytest.mark.parametrize("options", [[], ["--keep-allocator"]])
def test_an_add_under_pytorch_is_small_and_private(tool, options):
    outcome, verdicts = capture(tool, "--count", 2, *options, "--", *framework("torch"), "add")
    assert ("PYTORCH_CUDA_ALLOC_CONF" in outcome.stderr) == (not options)
    assert list(verdicts.values()) == ["exact"] * 2
    assert len(data_of(tool)) < 2**16
    assert SECRET not in data_of(tool)
    check_specs(tool)


@pytest.mark.parametrize(
    ("function", "modules", "least"),
    [
        ("pytorch", ["torch"], 50),
        ("triton_kernels", ["torch", "triton"], 4),
        ("compiled", ["torch", "triton"], 1),
        ("cupy_kernels", ["cupy"], 8),
        ("graph", ["torch"], 2),
    ],
)
def test_libraries(tool, function, modules, least):
    outcome, verdicts = capture(tool, "--", *framework(*modules), function)
    counts = collections.Counter(verdicts.values())
    print(outcome.stderr)
    assert counts["exact"] >= max(least, 0.95 * (len(verdicts) - counts["nondeterministic"]))
    check_specs(tool)
