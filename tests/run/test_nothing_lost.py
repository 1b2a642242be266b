"""No spec is passed over, no input is replaced, and no report or line of the console is forged."""

import json
import re
import struct

import pytest
from conftest import ROOT
from specs import FATBIN, add_one, buffer

FAILING = add_one(**{"assert": ["False"]})


def in_shell(tool, arguments):
    return tool.attempt("sh", "-c", f"{tool.path} run --device cpu {arguments}", text=True)


def test_linked_folders_are_searched_once(tool):
    tool.write("suite/z/good.json", add_one())
    tool.write("elsewhere/bad.json", FAILING)
    for name, target in {"linked": "../elsewhere", "again": "../elsewhere", "a": "z", "z/loop": ".."}.items():
        (tool.directory / "suite" / name).symlink_to(target)
    outcome = tool.reported("run", tool.directory / "suite", "--device", "cpu").expect(1)
    assert [case["spec"].split("/suite/")[1] for case in outcome.cases] == ["again/bad.json", "z/good.json"]


def test_a_spec_that_the_other_module_does_not_reach_is_named(tool):
    tool.write("default.json", add_one())
    tool.write("own.json", add_one(launch={"module": str(FATBIN)}))
    tool("check", ".", "--module", FATBIN).expect(0, "is not tested by ./own.json: --module")


@pytest.mark.parametrize("option", ["--json", "--junit"])
@pytest.mark.parametrize("name", ["y.bin", "x2.raw", "reference"])
def test_a_report_replaces_no_input(tool, option, name):
    buffers = {
        "x": buffer("u8", shape=4, init={"file": "x${k}.raw"}),
        "y": buffer("u8", shape=4, init=0, expect={"file": "y.bin"}),
        "z": buffer("u8", shape=4, init={"python": "reference:make"}),
    }
    tool.write("spec.json", {"sweep": {"k": [1, 2]}, "buffers": buffers, "launches": []})
    tool.write(name, "data")
    tool("check", "spec.json", "--filter", "*1*", option, name).expect(2, "the report would overwrite it")
    assert (tool.directory / name).read_text() == "data"


@pytest.mark.parametrize("report", ["/dev/fd/1", "/proc/self/fd/1", "/dev/fd/3 3>&1"])
def test_a_report_on_standard_output_by_any_name(tool, report):
    tool.write("spec.json", add_one())
    assert json.loads(in_shell(tool, f"spec.json --json {report}").stdout)["cases"][0]["status"] == "pass"


@pytest.mark.parametrize("closing", [">&-", "2>&-", ">&- 2>&-"])
def test_closed_streams_leave_the_report_whole(tool, closing):
    tool.write("spec.json", add_one())
    tool.write("bad.json", {"launches": 1})
    in_shell(tool, f"spec.json bad.json --json report.json {closing}")
    assert len(json.loads((tool.directory / "report.json").read_text())["cases"]) == 2


def test_a_descriptor_that_is_not_open_is_refused(tool):
    tool.write("spec.json", add_one())
    done = in_shell(tool, "spec.json --json report.json --junit /dev/fd/3 3>&-")
    assert (done.returncode, "descriptor 3 is not open" in done.stderr) == (2, True)
    assert not (tool.directory / "report.json").exists()


def test_the_repeat_command_runs_for_a_name_with_a_dash(tool):
    tool.write("-a.json", FAILING)
    [command] = re.findall("repeat: (.*)", tool("run", "--device", "cpu", "--", "-a.json").expect(1).stdout)
    assert tool.attempt("sh", "-c", command).returncode == 1


@pytest.mark.parametrize("text", ["k\n  pass  forged\n", "k" * 200_000], ids=["line breaks", "long"])
@pytest.mark.parametrize("place", ["kernel", "key", "name"])
def test_a_name_forges_no_line_and_floods_none(tool, text, place):
    spec = add_one()
    if place == "kernel":
        spec["launches"][0]["kernel"] = text
    else:
        spec |= {text: 1} if place == "key" else {"name": text}
    outcome = tool.reported("run", spec, "--device", "cpu")
    assert not re.search("^  pass  forged", outcome.text, re.M)
    assert len(outcome.text) < 5000


def test_dump_folders_do_not_depend_on_the_filter(tool):
    tool.write("spec.json", add_one(sweep={"tag": ["a/b", "a:b"]}))
    tool("run", "--device", "cpu", "spec.json", "--dump", "all").expect(0)
    tool("run", "--device", "cpu", "spec.json", "--dump", "one", "--filter", "*:*").expect(0)
    names = [sorted(path.name for path in (tool.directory / folder).iterdir()) for folder in ("all", "one")]
    assert names == [["spec_tag=a_b", "spec_tag=a_b~2"], ["spec_tag=a_b~2"]]


def test_the_timeouts_own_expression_is_bounded(tool):
    endless = "sum(sum(a ^ b for a in range(b)) for b in range(10**7))"
    tool("check", tool.write("spec.json", add_one(timeout=endless)), timeout=30).expect(2, "spec.json")


def test_a_large_safetensors_header_takes_little_memory(tool):
    entry = '{"dtype":"U8","shape":[1],"data_offsets":[0,1]}'
    header = ("{" + ",".join(f'"{number}":{entry}' for number in range(200_000)) + "}").encode()
    tool.write("x.safetensors", struct.pack("Q", len(header)) + header + b"\7")
    init = {"file": "x.safetensors", "tensor": "199999"}
    tool.write("spec.json", {"buffers": {"x": {"init": init}}, "launches": [], "assert": ["x[0] == 7"]})
    tool.shell("gcc", ROOT / "tests" / "helpers" / "peak_memory.c", "-o", "peak_memory")
    tool.shell("./peak_memory", "peak", tool.path, "check", "spec.json")
    assert int((tool.directory / "peak").read_text()) * 1024 < 5 * len(header)


def test_a_baseline_notices_other_variables(tool, build_dir, monkeypatch):
    stand_in = build_dir / "tests" / "bin" / "libfake_hip7.so"
    if not stand_in.exists():
        pytest.skip("needs HIP's headers")
    monkeypatch.setenv("CUBIN_HIP", str(stand_in))
    release = ROOT / "tests" / "compatibility" / "0.1.0"
    spec = json.loads((release / "timed.json").read_text())
    tool.write("spec.json", {**spec, "module": str(release / spec["module"]), "vars": {**spec.get("vars", {}), "k": 1}})
    bench = ["bench", "spec.json", "--device", "hip"]
    tool(*bench, "--json", "base.json").expect(0)
    gated = [*bench, "--baseline", "base.json", "--threshold", "100000%", "--strict"]
    tool(*gated).expect(0)
    tool(*gated, "--set", "k=2").expect(1, "base.json was measured with k=1, and not 2")
