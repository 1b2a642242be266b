"""The mutation benchmark's figures mean something only if its kernels are right and its mutants are valid."""

import pytest
from measure import Bench
from mutants import KINDS, mutants_of
from mutation import KERNELS, equivalents, is_about, ptx_of


@pytest.fixture
def mutants(build_dir, tmp_path):
    return lambda kernel: list(mutants_of(ptx_of(Bench(build_dir, tmp_path), kernel), kernel))


def test_the_kernels_are_right(run):
    cases = run(KERNELS, "--strict").expect(0).cases
    assert {case["name"].partition("[")[0] for case in cases} == {kernel.stem for kernel in KERNELS.glob("*.cu")}


def test_each_kind_of_mutant_assembles(tool, mutants):
    made = mutants(KERNELS / "spin_lock.cu")
    assert {mutant.kind for mutant in made} == set(KINDS)
    assert len({mutant.ptx for mutant in made}) == len(made)
    for mutant in made:
        tool.shell("ptxas", "-arch=sm_90a", tool.write("mutant.ptx", mutant.ptx))


@pytest.mark.parametrize("row", equivalents(), ids=lambda row: row["kernel"])
def test_a_row_of_equivalents_names_one_mutant(mutants, row):
    kernel = KERNELS / f"{row['kernel']}.cu"
    assert sum(is_about(row, kernel, mutant) for mutant in mutants(kernel)) == 1
