"""The CPU device gives the same bits with each instruction set of the host, even in approximate results and NaNs."""

import functools
import os
from unittest import mock

import pytest
from conftest import TESTS
from differential import harness

pytestmark = pytest.mark.usefixtures("instruction_set")

KERNELS = TESTS / "benchmark" / "right_kernels"


def with_baseline(work, *arguments):
    with mock.patch.dict(os.environ, CUBIN_INSTRUCTION_SET="baseline"):
        return work(*arguments)


@functools.cache
def baseline_answers(build_dir, family):
    return with_baseline(harness.run, build_dir, "cpu", family)


@pytest.mark.parametrize("family", harness.FAMILIES)
def test_instructions(build_dir, family):
    wanted = baseline_answers(build_dir, family)
    assert [code for code, got in harness.run(build_dir, "cpu", family).items() if got != wanted[code]] == []


@pytest.mark.parametrize(
    "name", ["bitonic_sort", "layer_norm", "ldmatrix_matmul", "softmax", "transpose", "wmma_matmul"]
)
def test_whole_kernels(tool, name):
    def buffers(folder):
        tool.reported("run", KERNELS / f"{name}.json", "--device", "cpu", "--dump", folder).expect(0)
        return {path.name: path.read_bytes() for path in (tool.directory / folder).rglob("*.npy")}

    chosen = buffers("chosen")
    assert chosen
    assert chosen == with_baseline(buffers, "baseline")
