"""Fixtures for all tests. They run against a build directory, which may have been copied from another machine."""

import functools
import importlib
import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

TESTS = Path(__file__).resolve().parent
ROOT = TESTS.parent
CASES = TESTS / "cases"
IMAGES = CASES / "images"


def pytest_addoption(parser):
    parser.addoption("--build-dir", type=Path, default=ROOT / "build")
    parser.addoption("--slow", action="store_true", help="also run the tests that build the whole project again")


@functools.cache
def loads(*names):
    """In a process of its own: these libraries bring their own LLVM."""
    probe = "import ctypes, sys; ctypes.CDLL(sys.argv[1])"
    paths = [f"{root}{name}" for root in ("", f"{os.environ.get('ROCM_PATH', '/opt/rocm')}/lib/") for name in names]
    return any(
        subprocess.run([sys.executable, "-c", probe, path], capture_output=True, check=False).returncode == 0
        for path in paths
    )


def has_driver():
    return loads("libcuda.so.1")


def has_hip():
    return loads("libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5")


def has_amd_gpu():
    return os.access("/dev/kfd", os.W_OK) and has_hip()


@functools.cache
def has_gpu():
    """Asks the driver itself, not the tool: a tool that cannot find the GPU must fail these tests, not skip them."""
    probe = "import ctypes, sys; sys.exit(ctypes.CDLL('libcuda.so.1').cuInit(0))"
    return has_driver() and subprocess.run([sys.executable, "-c", probe], check=False).returncode == 0


def python_for_triton():
    return os.environ.get("CUBIN_PYTHON", "python3")


@functools.cache
def triton_release():
    """Such as (3, 6), or () without Triton."""
    probe = [python_for_triton(), "-c", "import triton; print(triton.__version__)"]
    return tuple(map(int, re.findall(rb"\d+", subprocess.run(probe, capture_output=True, check=False).stdout)[:2]))


def needs_triton(*release):
    if triton_release() < release:
        pytest.skip(f"needs Triton {'.'.join(map(str, release))} in CUBIN_PYTHON")


@pytest.fixture
def own_python(monkeypatch):
    """Python references run in the tests' own interpreter, which has NumPy."""
    monkeypatch.setenv("CUBIN_PYTHON", sys.executable)


def pytest_configure(config):
    peer = config.getoption("--build-dir").resolve() / "peers" / "triton" / "bin" / "python"
    if peer.exists():
        os.environ.setdefault("CUBIN_PYTHON", str(peer))


def pytest_runtest_setup(item):
    if item.get_closest_marker("triton"):
        needs_triton(3, 0)
    if item.get_closest_marker("slow") and not item.config.getoption("--slow"):
        pytest.skip("needs --slow")
    if item.get_closest_marker("gpu") and not has_gpu():
        pytest.skip("needs an NVIDIA GPU")
    if item.get_closest_marker("amd_gpu") and not has_amd_gpu():
        pytest.skip("needs an AMD GPU")
    if item.get_closest_marker("hiprtc") and not has_hip():
        pytest.skip("needs hiprtc")
    if item.get_closest_marker("no_gpu") and (has_driver() or os.path.exists("/dev/kfd")):
        pytest.skip("needs a machine without a GPU driver")


@dataclass
class Outcome:
    code: int
    stdout: str
    stderr: str
    cases: list | None = None

    @property
    def text(self):
        return self.stdout + self.stderr

    @property
    def problems(self):
        return [problem for case in self.cases for problem in case["problems"]]

    @property
    def kinds(self):
        return [problem["kind"] for problem in self.problems]

    def expect(self, code, *phrases):
        assert self.code == code, self.text
        for phrase in phrases:
            assert phrase in self.text
        return self


class Tool:
    """Runs cubin-tool in a scratch directory."""

    def __init__(self, path, directory):
        self.path = path
        self.directory = directory

    def __call__(self, *arguments, **options):
        options = {"cwd": self.directory, "timeout": 120, "stdout": subprocess.PIPE, **options}
        command = [self.path, *map(str, arguments)]
        done = subprocess.run(command, stderr=subprocess.PIPE, text=True, errors="replace", check=False, **options)
        return Outcome(done.returncode, done.stdout or "", done.stderr)

    def write(self, name, contents):
        path = self.directory / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(contents, dict):
            contents = json.dumps(contents, indent=1)
        path.write_bytes(contents if isinstance(contents, bytes) else contents.encode())
        return path

    def shell(self, *command, **options):
        """Runs another program there, which must succeed in silence, and returns its output."""
        done = self.attempt(*command, **options)
        assert (done.returncode, done.stderr.decode()) == (0, "")
        return done.stdout

    def attempt(self, *command, **options):
        command = list(map(str, command))
        if not shutil.which(command[0]) and "/" not in command[0]:
            pytest.skip(f"needs {command[0]}")
        return subprocess.run(command, cwd=self.directory, capture_output=True, check=False, **options)

    def reported(self, command, spec, *options):
        """`spec` is a path, or else what to write into spec.json."""
        report = self.directory / "report.out"
        report.unlink(missing_ok=True)
        path = spec if isinstance(spec, Path) else self.write("spec.json", spec).name
        outcome = self(command, path, "--json", report, *options)
        outcome.cases = json.loads(report.read_text())["cases"] if report.exists() else []
        return outcome

    def check(self, spec, *options):
        return self.reported("check", spec, *options)


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """The user's own cache of compiled code is neither read nor filled."""
    os.environ["CUBIN_CACHE_DIR"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def build_dir(request):
    return request.config.getoption("--build-dir").resolve()


@pytest.fixture(scope="session")
def prefix(build_dir, tmp_path_factory):
    """The installed package, moved elsewhere. A build directory that came from another machine brings one."""
    directory = tmp_path_factory.mktemp("package")
    if (build_dir / "cmake_install.cmake").exists():
        subprocess.run(
            ["cmake", "--install", build_dir, "--prefix", directory / "first"], check=True, capture_output=True
        )
    elif (build_dir / "prefix").exists():
        shutil.copytree(build_dir / "prefix", directory / "first", symlinks=True)
    else:
        pytest.skip("needs a build that can be installed")
    return (directory / "first").rename(directory / "moved")


@pytest.fixture(scope="session")
def package_environment(build_dir):
    """The variables with which another process finds the Python package, and that finds the tool."""
    return {"PYTHONPATH": str(build_dir / "lib" / "python"), "CUBIN_TOOL": str(build_dir / "bin" / "cubin-tool")}


@pytest.fixture
def cubin_tool(package_environment, monkeypatch):
    monkeypatch.syspath_prepend(package_environment["PYTHONPATH"])
    for name, value in package_environment.items():
        monkeypatch.setenv(name, value)
    return importlib.import_module("cubin_tool")


@pytest.fixture
def tool(build_dir, tmp_path):
    return Tool(build_dir / "bin" / "cubin-tool", tmp_path)


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def device(request):
    return request.param


@pytest.fixture(params=["baseline", "avx2", "avx512"])
def instruction_set(request, monkeypatch):
    flag = {"baseline": "", "avx2": " avx2", "avx512": " avx512bw"}[request.param]
    if flag not in Path("/proc/cpuinfo").read_text():
        pytest.skip(f"needs a processor with {request.param}")
    monkeypatch.setenv("CUBIN_INSTRUCTION_SET", request.param)


@pytest.fixture
def run(tool, device):
    """Runs a spec, once on each device."""
    return lambda spec, *options: tool.reported("run", spec, "--device", device, *options)


@pytest.fixture
def both_ways(run, monkeypatch):
    """Gives the outcome of the device's path, and which of ("filled", "checked") the device did."""

    def findings(outcome):
        return outcome.code, outcome.stderr, [(case["problems"], case["warnings"]) for case in outcome.cases]

    def run_both(spec, *options):
        monkeypatch.setenv("CUBIN_TOOL_DATA", "host")
        on_host = run(spec, *options)
        assert not any("filled_on_device" in case for case in on_host.cases)
        monkeypatch.setenv("CUBIN_TOOL_DATA", "device")
        on_device = run(spec, *options)
        assert findings(on_device) == findings(on_host)
        return on_device, [job for job in ("filled", "checked") if f"{job}_on_device" in on_device.cases[0]]

    return run_both


@pytest.fixture
def run_on_gpu(tool):
    return lambda spec, *options: tool.reported("run", spec, "--device", "cuda", *options)
