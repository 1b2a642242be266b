"""Runs each doctest case of the C++ test programs as a test of its own."""

import os
import re
import subprocess

import pytest
from conftest import TESTS

PROGRAMS = {
    "unit-tests": [],
    "thread-tests": [],
    "launcher-tests": [pytest.mark.gpu],
    "launcher-logic-tests": [],
    "hip-tests": [],
}


def environment_for(program, case=""):
    if program.name == "hip-tests":
        return {**os.environ, "CUBIN_HIP": str(program.with_name("libfake_hip7.so"))}
    if program.name != "launcher-logic-tests":
        return None
    return {
        **os.environ,
        "LD_LIBRARY_PATH": str(program.with_name("old_driver" if "old driver" in case else "new_driver")),
    }


def cases_of(program):
    listing = subprocess.check_output([program, "--list-test-cases"], text=True, env=environment_for(program))
    names = [line for line in listing.splitlines() if not line.startswith(("[doctest]", "==="))]
    assert names, f"{program} lists no test"
    return names


def pytest_generate_tests(metafunc):
    directory = metafunc.config.getoption("--build-dir").resolve() / "tests" / "bin"
    parameters = [
        pytest.param(directory / name, number, case, marks=marks, id=case)
        for name, marks in PROGRAMS.items()
        if name != "hip-tests" or (directory / name).exists()
        for number, case in enumerate(cases_of(directory / name), start=1)
    ]
    if not (directory / "hip-tests").exists():
        parameters.append(pytest.param(None, 0, "", marks=pytest.mark.skip("needs HIP's headers"), id="hip-tests"))
    metafunc.parametrize(("program", "number", "case"), parameters)


def test_unit(program, number, case):
    command = [program, f"--first={number}", f"--last={number}"]
    done = subprocess.run(
        command,
        cwd=TESTS,
        env=environment_for(program, case),
        capture_output=True,
        text=True,
        errors="replace",
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert re.search(r"assertions: +[1-9]", done.stdout)
