"""Options, exit codes, reports, and what happens on a machine that lacks things."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from conftest import CASES, ROOT
from specs import FATBIN, add_one, buffer

INVALID = add_one(launch={"kernel": "absent"})
FAILING = add_one(**{"assert": "n < 0"})
UNSUPPORTED = add_one(launch={"shared": 10**6})


def test_help_and_version_have_their_usual_spellings(tool):
    assert tool("help", "run").expect(0, "--thorough").stdout == tool("run", "--help").stdout
    assert tool("help").expect(0, "Commands:").stdout == tool("--help").stdout
    assert tool("-V").expect(0, "cubin-tool 0.").stdout == tool("--version").stdout
    tool("help", "embd").expect(2, "did you mean `embed`")


def test_each_command_has_help_with_an_example(tool):
    overview = tool("--help").expect(0, "Example:\n  cubin-tool ").stdout
    commands = re.findall(r"^  (\w+)  ", overview, re.MULTILINE)
    assert {"run", "embed", "objcopy"} <= set(commands)
    for command in commands:
        assert f"Example:\n  cubin-tool {command}" in tool(command, "--help").expect(0).stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "no command"),
        (["rnu"], "no command `rnu`"),
        (["run"], "see `cubin-tool run --help`"),
        (["run", "spec.json", "--frobnicate"], "--frobnicate"),
        (["run", "spec.json", "--device", "tpu"], "`tpu` is not a device"),
        (["run", "absent.json"], "absent.json: cannot open"),
        (["check", "empty"], "no spec was found"),
        (["check", "spec.json", "--filter", "other"], "no case matches"),
        (["check", "spec.json", "--set", "m=1"], "no spec has a variable or swept name `m`"),
        (["check", "spec.json", "--arch", "hopper"], "not an architecture"),
        (["check", "spec.json", "--json", "absent/report.json"], "cannot create"),
        (["check", "spec.json", "--json", "spec.json"], "would overwrite"),
        (["check", "spec.json", "--json", "/dev/full"], "No space left"),
        (["embed", FATBIN, "-o", "out.bin"], "--format"),
    ],
)
def test_wrong_commands_exit_2(tool, arguments, message):
    tool.write("spec.json", add_one())
    (tool.directory / "empty").mkdir()
    assert message in tool(*arguments).expect(2).stderr


@pytest.mark.parametrize(
    ("specs", "code"),
    [([UNSUPPORTED, FAILING, INVALID, add_one()], 2), ([UNSUPPORTED, FAILING], 1), ([add_one(), UNSUPPORTED], 3)],
)
def test_all_specs_are_tried_and_the_gravest_outcome_is_returned(tool, specs, code):
    for number, spec in enumerate(specs):
        tool.write(f"suite/deep/{number}.json", spec)
    tool.write("suite/metadata.json", {"num_warps": 4})
    assert len(tool.check(tool.directory / "suite").expect(code).cases) == len(specs)


def test_broken_json_in_a_directory_is_not_passed_over(tool):
    tool.write("suite/good.json", add_one())
    tool.write("suite/broken.json", "{")
    tool("check", "suite").expect(2, "broken.json:1:2")


def test_overrides_and_filters(tool):
    tool.write("s.json", add_one(vars={"m": 1}, sweep={"n": [1, 12, 2], "k": [5, 6]}, **{"assert": "m == 1"}))

    def listed(*options):
        return tool("run", "--list", *options, "s.json").expect(0).stdout.split()

    assert listed("--filter", "s[k=5,n=?]") == ["s[k=5,n=1]", "s[k=5,n=2]"]
    assert listed("--set", "n=7") == ["s[k=5,n=7]", "s[k=6,n=7]"]
    tool("check", "s.json", "--set", "m=2").expect(1, "--set m=2 s.json --filter 's[k=5,n=1]'")
    tool("check", "s.json", "--module", CASES / "images" / "truncated.cubin").expect(2, "truncated.cubin")


def test_a_module_that_would_go_untested_is_refused(tool):
    tool.check(add_one(launch={"module": str(FATBIN)}), "--module", FATBIN).expect(2, "no launch uses")


@pytest.mark.parametrize("contents", [b'{"launches": [', FATBIN.read_bytes()], ids=["unfinished_spec", "module"])
def test_a_report_overwrites_no_input(tool, contents):
    precious = tool.write("precious", contents)
    tool("check", "--json", precious, tool.write("spec.json", add_one())).expect(2, "would overwrite")
    assert precious.read_bytes() == contents


def test_the_seed_and_the_name_decide_the_data(tool):
    def first_element(name, *options):
        """Told by the refusal to store it in an integer."""
        buffers = {name: buffer("f32", init={"uniform": [0, 1]}), "shown": buffer("i32", 1, init=f"{name}[0]")}
        return re.search(r"(0\.\d+) is not a whole", tool.check({"buffers": buffers}, *options).stderr)[1]

    assert first_element("x") == first_element("x", "--seed", "0")
    assert len({first_element("x"), first_element("y"), first_element("x", "--seed", "1")}) == 3


def test_a_report_on_standard_output_is_alone_there(tool):
    tool.write("a.json", add_one(name='"\x1b[2J'))
    tool.write("b.json", INVALID)
    outcome = tool("check", "a.json", "b.json", "--json", "-").expect(2)
    report = json.loads(outcome.stdout)
    assert report["version"] == 1
    assert [(case["name"], case["spec"], case["status"]) for case in report["cases"]] == [
        ('"\x1b[2J', "a.json", "pass"),
        ("b", "b.json", "invalid"),
    ]
    assert "\x1b" not in outcome.text


@pytest.mark.no_gpu
def test_without_a_driver_the_gpu_is_unsupported(tool):
    outcome = tool.reported("run", add_one(), "--device", "cuda").expect(3, "no NVIDIA driver", "libcuda.so.1")
    assert outcome.cases[0]["status"] == "unsupported"
    tool("run", "spec.json", env={"CUBIN_TOOL_DEVICE": "cuda"}).expect(3, "libcuda.so.1")


def test_a_driver_that_cannot_start_is_unsupported(tool):
    """The toolkit's stub library has every function, and fails in each."""
    nvcc = shutil.which("nvcc")
    stub = nvcc and next(Path(nvcc).resolve().parent.parent.glob("**/stubs/libcuda.so"), None)
    if not stub:
        pytest.skip("needs the toolkit's stub of libcuda")
    (tool.directory / "libcuda.so.1").symlink_to(stub)
    tool.write("spec.json", add_one())
    tool("run", "spec.json", env={"LD_LIBRARY_PATH": str(tool.directory)}).expect(
        3, "installed but cannot start", "(34)"
    )


def test_without_nvrtc_only_source_is_unsupported(tool):
    environment = {**os.environ, "CUBIN_NVRTC": "/absent/libnvrtc.so"}
    tool("check", CASES / "pass" / "fatbin.json", env=environment).expect(0)
    tool("check", CASES / "pass" / "source.json", env=environment).expect(3, "needs NVRTC", "/absent/libnvrtc.so")


def test_the_binary_needs_only_the_c_library(tool):
    dynamic = subprocess.run(["readelf", "-d", tool.path], capture_output=True, text=True, check=True).stdout
    assert set(re.findall(r"Shared library: \[(lib\w+)", dynamic)) <= {"libc", "libdl", "libm", "libpthread"}


def test_modules_use_only_those_above_them():
    order = re.findall(r"add_subdirectory\((\w+)", (ROOT / "lib" / "CMakeLists.txt").read_text())
    assert set(order) == {path.parent.name for path in (ROOT / "lib").glob("*/CMakeLists.txt")}
    for position, module in enumerate(order):
        sources = "".join(path.read_text() for path in (ROOT / "lib" / module).rglob("*.?pp"))
        assert set(re.findall(r'#include "(\w+)/', sources)) <= {"cubin", *order[: position + 1]}, module
