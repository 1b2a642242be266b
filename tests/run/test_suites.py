"""What CI relies on: shards, repeats, reports, several GPUs, and runs that are cut short."""

import json
import os
import pty
import signal
import subprocess
import time
from xml.etree import ElementTree

import pytest
from conftest import CASES, IMAGES, ROOT
from specs import add_one, buffer, kernel

SWEEP = add_one(vars=None, sweep={"n": list(range(1, 8))})


def spinning(cycles):
    """It ends by itself, but only after `cycles`, which is a variable."""
    body = "for (const long long start = clock64(); clock64() - start < cycles;) {} out[t] = 1;"
    return kernel(
        "int* out, long long cycles",
        body,
        {"out": buffer("i32", expect=1)},
        ["out", {"i64": "cycles"}],
        top={"sweep": {"cycles": cycles}},
    )


def test_shards_are_disjoint_and_complete(tool):
    tool.write("a.json", SWEEP)
    tool.write("b.json", add_one())
    shards = [tool("check", ".", "--list", "--shard", f"{number}/3").expect(0).stdout.split() for number in (1, 2, 3)]
    assert [len(shard) for shard in shards] == [3, 3, 2]
    assert sorted(name for shard in shards for name in shard) == sorted(tool("check", ".", "--list").stdout.split())
    assert tool.check(add_one(), "--shard", "2/2", "--junit", "empty.xml").expect(0, "no case").cases == []
    assert ElementTree.parse(tool.directory / "empty.xml").getroot().get("tests") == "0"


@pytest.mark.parametrize(
    ("options", "phrase"),
    [
        (["--shard", "0/2"], "K from 1"),
        (["--shard", "3/2"], "K from 1"),
        (["--shard", "1"], "K/N"),
        (["--repeat", "0"], "1 or more"),
        (["--device", "cpu:all"], "not a device"),
        (["--json", "-", "--junit", "-"], "only one report"),
        (["--json", "out", "--junit", "./out"], "both outputs"),
        (["--junit", "spec.json"], "would overwrite"),
        (["--dump", "spec.json"], "cannot make the directory"),
    ],
)
def test_wrong_options(tool, options, phrase):
    tool.write("spec.json", add_one())
    tool("run", "spec.json", *options).expect(2, phrase)


def timed(**keys):
    """A kernel whose result is the time, so differs from run to run."""
    body = 'unsigned long long now; asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now)); out[t] = now;'
    return kernel("unsigned long long* out", body, {"out": buffer("u64", **keys)})


def test_deterministic_demands_the_same_bits(run):
    run(add_one(), "--deterministic", "--repeat", "3").expect(0)


@pytest.mark.gpu
def test_results_that_change_are_found(run_on_gpu):
    run_on_gpu(timed(), "--repeat", "3").expect(0)
    outcome = run_on_gpu(timed(), "--deterministic").expect(
        1, "differ from the first run", "run 2 of 2", "--deterministic"
    )
    assert outcome.kinds == ["nondeterministic"]


def test_junit_is_valid_whatever_names_and_output_hold(tool, device):
    nasty = 'a<b>&"c"\x01\t\n]]>\uffff\u00e9'
    printing = kernel(
        "", r'if (t == 0) printf("<&>\x01\xff\xc3 ]]> ok\n");', {}, prelude="#include <cstdio>", top={"name": nasty}
    )
    specs = {
        "a": printing,
        "b": add_one(y={"expect": "0"}),
        "c": add_one(launch={"kernel": "<"}),
        "d": add_one(requires={"sm": 999}),
        "e": SWEEP,
    }
    for name, spec in specs.items():
        tool.write(f"specs/{name}&.json", spec)
    root = ElementTree.fromstring(tool("run", "specs", "--device", device, "--junit", "-").expect(2).stdout)
    assert [root.get(key) for key in ("tests", "failures", "errors", "skipped")] == ["11", "1", "1", "1"]
    assert [(suite.get("name"), suite.get("tests")) for suite in root][-2:] == [
        ("specs/d&.json", "1"),
        ("specs/e&.json", "7"),
    ]
    first, failed, invalid, skipped = (suite[0] for suite in root[:4])
    assert first.get("name") == 'a<b>&"c"\\x01\t\n]]>\\uffff\u00e9'
    assert first.findtext("system-out") == "<&>\\x01\\xff\\xc3 ]]> ok\n"
    assert (failed[0].tag, failed[0].get("type"), invalid[0].tag, skipped[0].tag) == (
        "failure",
        "mismatch",
        "error",
        "skipped",
    )


def test_reports_fit_their_schemas(tool):
    def check_keys(schema, value, root):
        """Schemas allow later additions, so this finds what the tool writes and they do not describe."""
        schema = root["$defs"][schema["$ref"].rpartition("/")[2]] if "$ref" in schema else schema
        for key, item in value.items() if isinstance(value, dict) else ():
            check_keys(schema["properties"][key], item, root)
        for item in value if isinstance(value, list) else ():
            check_keys(schema["items"], item, root)

    validator = pytest.importorskip("jsonschema").Draft202012Validator
    tool.shell("ar", "rc", "lib.a", IMAGES / "basic.host.o")
    specs = [
        CASES / "fail" / "asserts.json",
        CASES / "fail" / "wrong_tail.json",
        CASES / "pass" / "cluster.json",
        "absent.json",
    ]
    outputs = {
        "run": ["run", "--device", "cpu", *specs, "--json", "-"],
        "inspect": ["inspect", "lib.a", "--json"],
        "devices": ["devices", "--json"],
    }
    for name, command in outputs.items():
        schema = json.loads((ROOT / "schemas" / f"{name}-report.schema.json").read_text())
        report = json.loads(tool(*command).stdout)
        validator.check_schema(schema)
        validator(schema).validate(report)
        check_keys(schema, report, schema)


def start(tool, *arguments, **options):
    return subprocess.Popen(
        [tool.path, *arguments],
        cwd=tool.directory,
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
        **options,
    )


@pytest.mark.parametrize("which", [signal.SIGINT, signal.SIGTERM], ids=lambda which: which.name)
def test_an_interrupted_run_keeps_its_finished_cases_and_leaves_no_process(tool, device, which):
    tool.write("spec.json", spinning([1, 2, 10**10, 3]))
    restore = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}  # A background job ignores it.
    with start(
        tool, "run", "spec.json", "--device", device, "--json", "out.json", "--junit", "out.xml", **restore
    ) as process:
        while "cycles=2" not in process.stdout.readline():
            assert process.poll() is None
        os.killpg(process.pid, which)
        assert "2 passed, stopped with 2 cases left" in process.stdout.read()
    assert process.returncode == -which
    with pytest.raises(ProcessLookupError):
        os.killpg(process.pid, 0)
    report = json.loads((tool.directory / "out.json").read_text())
    assert ([case["status"] for case in report["cases"]], report["unfinished"]) == (["pass", "pass"], 2)
    suites = ElementTree.parse(tool.directory / "out.xml").getroot()
    assert [(suite.get("tests"), suite.get("errors")) for suite in suites] == [("2", "0"), ("1", "1")]


def test_a_worker_dies_with_a_supervisor_that_is_killed(tool):
    tool.write("spec.json", spinning([1, 10**12]))
    with start(tool, "run", "spec.json", "--device", "cpu", "-j1") as process:
        while "pass" not in process.stdout.readline():
            assert process.poll() is None
        [worker] = tool.shell("pgrep", "-P", process.pid).split()
        process.kill()

    def is_running():
        return tool.attempt("ps", "-o", "stat=", "-p", int(worker)).stdout[:1] not in (b"", b"Z")

    assert any(not is_running() or time.sleep(0.01) for _ in range(3000))


def test_reports_survive_a_closed_pipe(tool):
    tool.write("spec.json", SWEEP)
    reader, writer = os.pipe()
    os.close(reader)
    outcome = tool("run", "spec.json", "--device", "cpu", "--json", "out.json", stdout=writer)
    os.close(writer)
    assert (outcome.code, outcome.stderr) == (-signal.SIGPIPE, "")
    assert json.loads((tool.directory / "out.json").read_text())["cases"][0]["status"] == "pass"


def test_progress_shows_only_on_a_terminal(tool):
    tool.write("spec.json", SWEEP)
    assert "\x1b" not in tool("check", "spec.json").expect(0).text
    screen, terminal = pty.openpty()
    environment = {"TERM": "xterm", "NO_COLOR": "1"}
    subprocess.run(
        [tool.path, "check", "spec.json", "-j1"],  # Otherwise a case may have ended before its turn to be shown.
        cwd=tool.directory,
        stdout=terminal,
        stderr=terminal,
        env=environment,
        check=True,
    )
    text = os.read(screen, 65536).decode()
    os.close(screen)
    os.close(terminal)
    assert "\r\x1b[K[7/7] spec[n=7]\r\x1b[K  ok    spec[n=7]" in text


def test_cuda_all_spreads_cases_and_reports_them_in_order(tool, build_dir):
    """The stand-in driver has two GPUs and runs nothing, so these cases are all skipped."""
    tool.write("spec.json", {**SWEEP, "requires": {"sm": 100}})
    environment = {"LD_LIBRARY_PATH": str(build_dir / "tests" / "bin" / "new_driver")}
    cases = json.loads(
        tool("run", "spec.json", "--device", "cuda:all", "--json", "-", env=environment).expect(77).stdout
    )["cases"]
    assert [case["name"] for case in cases] == [f"spec[n={n}]" for n in range(1, 8)]
    assert {case["device"] for case in cases} == {"cuda:0", "cuda:1"}


@pytest.mark.gpu
def test_cuda_all_runs(tool):
    assert len(tool.reported("run", SWEEP, "--device", "cuda:all").expect(0).cases) == 7


@pytest.mark.no_gpu
def test_cuda_all_without_a_gpu_is_unsupported(tool):
    tool.reported("run", SWEEP, "--device", "cuda:all").expect(3, "no NVIDIA driver")


@pytest.mark.parametrize("value", ["it's $5", "two\nlines", "\x1b[31m7", "\u200b"])
def test_the_command_that_repeats_a_case_does_so_whatever_its_name(tool, value):
    tool.write("spec.json", add_one(sweep={"note": [value, "other"]}, y={"expect": "x[i]"}))
    lines = tool("run", "spec.json", "--device", "cpu").expect(1, "2 failed").stdout.splitlines()
    command = next(line.partition("repeat: ")[2] for line in lines if "repeat: " in line)
    assert tool.attempt("bash", "-c", command).stdout.endswith(b"\n1 failed\n")
