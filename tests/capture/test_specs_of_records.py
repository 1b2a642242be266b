"""From records to specs, and the command around that, without a GPU. make-records recorded the real launches."""

import json
import os
import pty
import re
import shutil
import signal
import struct
import subprocess
import time
from pathlib import Path

import pytest

HERE = Path(__file__).parent
RECORDS = HERE / "records"
SECRET = struct.pack("f", 1234.5678)


def copy_records(tool, pattern, change=None):
    folder = tool.directory / "records"
    shutil.copytree(RECORDS / "files", folder / "files")
    for path in RECORDS.glob(f"{pattern}.record"):
        record = json.loads(path.read_text())
        if change:
            change(record)
        (folder / path.name).write_text(json.dumps(record))
    return folder


def convert(tool, pattern, change=None):
    return tool("capture", "-o", "out", "--device", "cpu", "--records", copy_records(tool, pattern, change))


def verdicts_of(outcome):
    return {name: verdict for verdict, name in re.findall(r"^  (\S.*?)  out/([\w-]+)\.", outcome.stderr, re.M)}


def spec_named(tool, name):
    return json.loads((tool.directory / "out" / f"{name}.json").read_text())


def data_of(tool):
    return b"".join(path.read_bytes() for path in (tool.directory / "out" / "data").iterdir())


@pytest.mark.parametrize(
    ("scenario", "count"),
    [
        ("plain", 3),
        ("unchanged", 3),
        ("arena", 1),
        ("integers", 2),
        ("pointers", 8),
        ("textures", 2),
        ("attributes", 4),
        ("graph", 2),
    ],
)
def test_specs_pass_elsewhere_but_not_without_their_launches(tool, device, scenario, count):
    outcome = convert(tool, f"{scenario}-*").expect(0, f"{count} exact")
    assert re.findall(r"(\w+).json: at fixed", outcome.stderr) == ["disguised"] * (scenario == "pointers")
    assert SECRET not in data_of(tool)
    shutil.rmtree(tool.directory / "records")
    moved = (tool.directory / "out").rename(tool.directory / "moved")
    assert {path.name for path in moved.iterdir() if path.is_dir()} == {"data", "modules"}
    tool("run", "--strict", "--device", device, moved).expect(0, f"{count} passed")

    for path in moved.glob("*.json"):
        spec = json.loads(path.read_text())
        spec["launches"] = [{"kernel": "nothing", "grid": 1, "block": 1, "args": [None]}]
        path.write_text(json.dumps(spec))
    tool("run", "--device", device, moved).expect(1, f"\n{count} failed")


def test_specs_fit_the_schema(tool):
    jsonschema = pytest.importorskip("jsonschema")
    schema = json.loads((HERE.parents[1] / "schemas" / "launch-spec.schema.json").read_text())
    convert(tool, "*").expect(0)
    specs = list((tool.directory / "out").glob("*.json"))
    assert len(specs) > 20
    for path in specs:
        jsonschema.validate(json.loads(path.read_text()), schema)


def test_a_spec_reads_as_a_person_would_write_it(tool):
    convert(tool, "[ap][lt]*").expect(0)
    axpy = spec_named(tool, "axpy")
    assert axpy["launches"] == [
        {"kernel": "axpy", "grid": 2, "block": 128, "args": [{"f32": 0.5}, "in1", "out2", {"i32": 256}]}
    ]
    assert {name: (buffer["type"], buffer["shape"]) for name, buffer in axpy["buffers"].items()} == {
        "in1": ("f32", 256),
        "out2": ("f32", 256),
    }
    assert "init" not in spec_named(tool, "scale-2")["buffers"]["out2"]
    assert spec_named(tool, "load_tile")["launches"][0]["args"][0] == {
        "tensor_map": {"buffer": "in1", "type": "f32", "shape": [16, 16], "strides": [16, 1], "box": [8, 8]}
    }
    assert spec_named(tool, "in_cluster")["launches"][0]["cluster"] == 2
    assert spec_named(tool, "cooperate")["launches"][0]["cooperative"]
    assert spec_named(tool, "depend")["launches"][0]["dependent"]


def test_only_the_variables_that_the_program_set_are_kept(tool):
    convert(tool, "pointers-8").expect(0)
    buffers = spec_named(tool, "with_variables")["buffers"]
    assert [buffer["symbol"] for buffer in buffers.values() if "symbol" in buffer] == ["weights", "source", "calls"]
    assert (buffers["calls"]["init"], buffers["calls"]["expect"]) == (5, 6)


@pytest.mark.parametrize(
    ("body", "options", "code"),
    [
        ("x[i] * factor", [], 0),
        ("x[i] + factor", [], 1),
        ("y[i] + x[i] * factor", [], 1),
        ("x[i] / 7 * factor * 7", [], 1),
        ("x[i] / 7 * factor * 7", ["--set", "tolerance=1e-5"], 0),
        ("x[i] * factor * 1.001f", ["--set", "tolerance=1e-5"], 1),
    ],
)
def test_a_changed_kernel_is_held_against_the_recorded_one(tool, body, options, code):
    convert(tool, "plain-[23]").expect(0)
    tool.write(
        "new.cu",
        "template <class T> __global__ void scale(const T* x, T* y, T factor) "
        f"{{ int i = threadIdx.x; y[i] = {body}; }}",
    )
    tool("run", "out", "--device", "cpu", "--module", "new.cu", *options).expect(code)


@pytest.mark.parametrize(
    ("body", "code"),
    [
        ("large[i] = x[i] > 9; order[i] = 256 - i;", 0),
        ("if (x[i] > 9) large[i] = 1; order[i] = 256 - i;", 1),
        ("large[i] = x[i] > 9;", 1),
    ],
)
def test_writes_that_changed_nothing_are_expected_too(tool, body, code):
    convert(tool, "integers-1").expect(0)
    tool.write(
        "new.cu", f"__global__ void classify(float* x, int* large, int* order) {{ int i = threadIdx.x; {body} }}"
    )
    tool("run", "out", "--device", "cpu", "--module", "new.cu").expect(code)


def test_records_of_an_integer_and_a_float_get_no_tolerance(tool):
    convert(tool, "integers-2").expect(0)
    assert spec_named(tool, "pair_up")["buffers"]["out2"]["type"] == "u32"


def test_a_launch_that_writes_nothing_is_kept_out_of_the_suite(tool):
    convert(tool, "unchanged-4").expect(0, "not replayable  out/nothing.unverified", "an empty kernel would pass")
    tool("run", "out").expect(2, "no spec was found")


def test_a_replay_that_differs_is_not_called_exact(tool):
    def change_factor(record):
        record["steps"][0]["arguments"][0][0] ^= 1

    outcome = convert(tool, "plain-1", change_factor).expect(0, "elements of out2 are wrong")
    assert verdicts_of(outcome) == {"axpy": "not replayable"}


def test_a_fault_is_replayed_with_its_source_line(tool):
    convert(tool, "fault-*").expect(0, "faulted  out/gather.json: CUDA_ERROR_ILLEGAL_ADDRESS; the replay fails too")
    tool("run", "--device", "cpu", "out").expect(1, "thread [17, 0, 0]", "launches.cu:143")


def test_a_launch_whose_end_was_not_seen_keeps_its_inputs(tool):
    def forget_the_end(record):
        record["outcome"] = "unfinished"
        for region in record["regions"]:
            region["after"] = ""

    assert verdicts_of(convert(tool, "plain-1", forget_the_end).expect(0)) == {"axpy": "unfinished"}
    tool("run", "--device", "cpu", "out").expect(0, "the spec checks no result")


def test_no_spec_is_replaced_and_no_file_is_stored_twice(tool):
    convert(tool, "plain-1").expect(0)
    again = ["capture", "-o", "out", "--device", "cpu", "--records", "records"]
    assert verdicts_of(tool(*again)) == {"axpy": "exact"}
    tool.write("out/axpy.json", "edited")
    assert verdicts_of(tool(*again)) == {"axpy-2": "exact"}
    assert (tool.directory / "out" / "axpy.json").read_text() == "edited"
    assert len(data_of(tool)) == 3 * 1024


@pytest.mark.parametrize(
    ("change", "phrase"),
    [
        (lambda record: record.update(version=2), "version 2"),
        (lambda record: record.pop("steps"), "damaged"),
        (lambda record: record["regions"][-1].update(before="../../etc/passwd"), "not a digest"),
        (lambda record: record["regions"][-1].update(before="0123456789abcdef"), "cannot open"),
        (lambda record: record["steps"][0]["arguments"].pop(), "do not fit the parameters"),
        (lambda record: record.update(outcome="failed", reason="No space left on device"), "No space left"),
        (lambda record: record["regions"][-1].update(size=2**50), "a region has"),
        (lambda record: record.update(regions=record["regions"][-1:] * 4097), "more than 4096 regions"),
        (lambda record: record.update(steps=[[]] * 2_000_000), "2,000,000 lists"),
    ],
)
def test_a_bad_record_is_lost_alone(tool, change, phrase):
    outcome = convert(tool, "plain-*", lambda record: "axpy" in record["symbol"] and change(record))
    outcome.expect(2, phrase, "2 exact")
    assert "  lost  " in outcome.stderr


@pytest.mark.parametrize("shape", [[0], [2**32, 2**32]])
def test_a_texture_of_an_absurd_size(tool, shape):
    convert(tool, "textures-1", lambda record: record["textures"][0].update(shape=shape)).expect(2, "a texture has")


def test_a_region_of_zeros_beyond_the_machines_memory(tool):
    def enlarge(record):
        record["regions"][-1].update(size=2**44, before="zeros", after="zeros")

    assert verdicts_of(convert(tool, "plain-1", enlarge).expect(0, "no room")) == {"axpy": "not replayable"}


@pytest.mark.parametrize(
    ("arguments", "phrase"),
    [
        (["-o", "out"], "no program was given"),
        (["--", "true"], "-o is required"),
        (["-o", "out", "--", "no-such-program"], "no-such-program: there is no such program"),
        (["-o", "out", "--count", "0", "--", "true"], "--count takes"),
        (["-o", "out", "--max-size", "lots", "--", "true"], "--max-size takes"),
        (["-o", "out", "--records", RECORDS, "--skip", "1"], "need a program"),
        (["-o", "out", "--records", "."], "holds no record"),
        (["-o", "out", "--records", HERE, "--", "true"], "is not an empty folder"),
    ],
)
def test_wrong_commands(tool, arguments, phrase):
    tool("capture", *arguments).expect(2, phrase)


@pytest.mark.no_gpu
def test_without_a_driver(tool):
    tool("capture", "-o", "out", "--", "touch", "ran").expect(3, "no driver")
    assert not (tool.directory / "ran").exists()


@pytest.fixture
def with_driver(build_dir, monkeypatch):
    """The command only looks for a driver and for CUPTI, so the stand-in does for both."""
    driver = build_dir / "tests" / "bin" / "new_driver"
    monkeypatch.setenv("LD_LIBRARY_PATH", str(driver))
    monkeypatch.setenv("CUBIN_CUPTI", str(driver / "libcuda.so.1"))


# It stands in for a program with the recorder in it.
RECORD = 'cp -r records/. "$CUBIN_CAPTURE_RECORDS"; touch "$CUBIN_CAPTURE_RECORDS/loaded"'
CAPTURE = ["capture", "-o", "out", "--device", "cpu"]
# A child, an orphan and a daemon's child. Each prints its process, and ignores the signals that ask it to stop.
FAMILY = """
stubborn='trap "" HUP INT TERM; echo $$; exec sleep 60'
sh -c "$stubborn" & (sh -c "$stubborn" &); setsid sh -c 'sh -c "$0" & wait' "$stubborn" &
"""


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return condition()


def have_ended(processes):
    return not any(Path(f"/proc/{process}").exists() for process in processes)


@pytest.mark.usefixtures("with_driver")
class TestProgram:
    def test_without_cupti(self, tool, monkeypatch):
        monkeypatch.setenv("CUBIN_CUPTI", "missing.so")
        tool(*CAPTURE, "--", "true").expect(3, "needs CUPTI", "missing.so")

    @pytest.mark.parametrize(
        ("events", "code", "phrase"),
        [
            ("", 2, "never loaded the recorder"),
            ("loaded", 2, "launched no kernel"),
            ("loaded launched", 2, "no launch that --kernel and --skip select"),
            ("error", 3, "CUPTI refuses"),
        ],
    )
    def test_why_there_is_no_capture(self, tool, events, code, phrase):
        script = f'for event in {events}; do echo CUPTI refuses >"$CUBIN_CAPTURE_RECORDS/$event"; done'
        tool(*CAPTURE, "--", "sh", "-c", script).expect(code, phrase)

    @pytest.mark.parametrize(("ending", "code"), [("true", 0), ("exit 9", 9), ("kill -KILL $$", 137)])
    def test_its_streams_arguments_and_status_are_its_own(self, tool, ending, code):
        copy_records(tool, "plain-1")
        script = f'{RECORD}; cat; echo "$@"; {ending}'
        outcome = tool(*CAPTURE, "--", "sh", "-c", script, "sh", "--list", "-o", "a  b", input="read\n").expect(code)
        assert (outcome.stdout, verdicts_of(outcome)) == ("read\n--list -o a  b\n", {"axpy": "exact"})

    def test_allocator_variables_are_named_and_can_be_forbidden(self, tool, monkeypatch):
        show = ["--", "sh", "-c", 'echo "$PYTORCH_CUDA_ALLOC_CONF/$XLA_PYTHON_CLIENT_ALLOCATOR"']
        assert tool(*CAPTURE, "--keep-allocator", *show).stdout == "/\n"
        monkeypatch.setenv("XLA_PYTHON_CLIENT_ALLOCATOR", "mine")
        outcome = tool(*CAPTURE, *show).expect(2, "setting PYTORCH_CUDA_ALLOC_CONF=backend:cudaMallocAsync, so")
        assert outcome.stdout == "backend:cudaMallocAsync/mine\n"

    def start(self, tool, *options, before="", after="exec sleep 60", **streams):
        """Gives the tool's process, and those of the program and its family."""
        copy_records(tool, "plain-1")
        script = f"{before} {RECORD}; {FAMILY} echo $$; {after}"
        # A terminal on its standard input becomes its own. A shell starts a background job with SIGINT ignored.
        launcher = ["env", "--default-signal=INT", "setsid", *["--ctty"] * ("stdin" in streams)]
        command = [*launcher, tool.path, *CAPTURE, *options, "--", "sh", "-c", script]
        process = subprocess.Popen(command, cwd=tool.directory, stdout=subprocess.PIPE, **streams)
        return process, [int(process.stdout.readline()) for _ in range(4)]

    @pytest.mark.parametrize("stop", [signal.SIGHUP, signal.SIGINT, signal.SIGTERM])
    def test_a_program_that_is_stopped_is_still_captured(self, tool, stop):
        process, family = self.start(tool)
        process.send_signal(stop)
        assert process.wait(30) == 128 + stop
        assert spec_named(tool, "axpy")["launches"]
        assert have_ended(family)

    def test_it_keeps_the_terminal_and_ends_at_ctrl_c(self, tool):
        keyboard, terminal = pty.openpty()
        process, family = self.start(tool, after='read -r line; echo "$line"; exec sleep 60', stdin=terminal)
        os.write(keyboard, b"typed\n")
        assert process.stdout.readline() == b"typed\n"
        os.write(keyboard, b"\3")
        assert process.wait(30) == 128 + signal.SIGINT
        assert have_ended(family)
        os.close(keyboard)
        os.close(terminal)

    @pytest.mark.parametrize(("timeout", "stops"), [("100", [signal.SIGHUP, signal.SIGTERM]), ("1", [signal.SIGTERM])])
    def test_a_program_that_ignores_a_signal_is_killed_by_a_second_or_in_time(self, tool, timeout, stops):
        process, family = self.start(tool, "--timeout", timeout, before="trap '' HUP TERM;")
        for stop in stops:
            process.send_signal(stop)
        assert process.wait(30) == 128 + signal.SIGKILL
        assert have_ended(family)

    @pytest.mark.parametrize("kill", [os.kill, os.killpg])
    def test_a_kill_leaves_no_program_and_no_records(self, tool, kill):
        process, family = self.start(tool)
        kill(process.pid, signal.SIGKILL)
        process.wait()
        assert eventually(lambda: have_ended(family) and not os.listdir(tool.directory / "out"))

    @pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL])
    def test_a_kill_after_the_programs_end_takes_what_it_left(self, tool, stop):
        record = '"$CUBIN_CAPTURE_RECORDS/0.record"'
        os.mkfifo(tool.directory / "pipe")
        process, family = self.start(tool, after=f'ln -s "$PWD/pipe" {record}')
        with (tool.directory / "pipe").open("w"):  # The tool is now reading its first record.
            process.send_signal(stop)
        assert process.wait(30) == -stop
        assert eventually(lambda: have_ended(family))

    def test_what_a_program_leaves_running_at_its_own_end_is_left_alone(self, tool):
        process, family = self.start(tool, after="")
        assert process.wait(30) == 0
        survivors = [each for each in family if not have_ended([each])]
        for survivor in survivors:
            os.kill(survivor, signal.SIGKILL)
        assert len(survivors) == 3

    def test_a_file_that_cannot_be_run(self, tool):
        tool.write("text", "no program").chmod(0o755)
        tool(*CAPTURE, "--", "./text").expect(2, "./text: cannot run: Exec format error")


def test_the_recorder_shows_one_symbol_and_needs_only_the_c_library(tool, build_dir):
    recorder = build_dir / "lib" / "cubin-tool" / "recorder.so"
    assert tool.shell("nm", "-D", "--defined-only", "--just-symbols", recorder).split() == [b"InitializeInjection"]
    needed = re.findall(rb"NEEDED.*\[(\w+)", tool.shell("readelf", "-d", recorder))
    assert set(needed) <= {b"libc", b"libm", b"libdl", b"libpthread", b"ld"}
