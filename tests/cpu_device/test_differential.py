"""Each device must give the answers recorded on an H200: bit for bit, unless the instruction is approximate."""

import math
import struct

import pytest
from differential import harness
from differential.harness import FAMILIES
from differential.operands import THREADS


def value_of(kind, bits):
    if kind == "bf16":
        return value_of("f32", bits << 16)
    code = {"f16": "e", "f32": "f", "f64": "d"}[kind]
    return struct.unpack(code, bits.to_bytes(struct.calcsize(code), "little"))[0]


def is_close(form, operands, got, want):
    if form.domain and any(form.domain < abs(value_of(form.operands[0], bits)) < math.inf for bits in operands):
        return True
    got, want = (value_of(form.results[0], bits) for bits in (got, want))
    relative, absolute = form.tolerance
    return (math.isnan(got) and math.isnan(want)) or math.isclose(got, want, rel_tol=relative, abs_tol=absolute)


def disagreements(form, got, want):
    for index in (index for index in range(len(want)) if got[index] != want[index]):
        operands = [column[index % THREADS] for column in harness.operands_of(form)]
        if not (form.tolerance and is_close(form, operands, got[index], want[index])):
            given = ", ".join(map(hex, operands))
            yield f"({given}) gives %d{index // THREADS} = {got[index]:#x}, not {want[index]:#x}"


@pytest.mark.parametrize("family", FAMILIES)
def test_instructions_agree_with_the_gpu(build_dir, device, family):
    got = harness.run(build_dir, device, family)
    if not (harness.ANSWERS / f"{family}.xz").exists():
        pytest.skip("a GPU's answers have not been recorded")
    wanted = harness.recorded(family)
    assert got.keys() == wanted.keys(), "the forms have changed; record the answers again"
    report = []
    for form in FAMILIES[family]:
        if found := list(disagreements(form, got[form.code], wanted[form.code])):
            report.append(f"{form.code} differs {len(found)} times: {'; '.join(found[:3])}")
    assert not report, "\n".join(report)
