"""Specs whose module is Triton source."""

import pytest
from conftest import needs_triton, python_for_triton
from specs import add_one, buffer

pytestmark = pytest.mark.triton

SOURCE = """import triton
import triton.language as tl

raise SystemExit("this file needs a GPU")


@triton.autotune([triton.Config({"BLOCK": 64})], key=["n"])
@triton.heuristics({"EVEN": lambda args: args["n"] % args["BLOCK"] == 0})
@triton.jit
def scale(x, bias, y, n, stride, factor, ACT: tl.constexpr, T: tl.constexpr, BLOCK: tl.constexpr, EVEN: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside = None if EVEN else i < n
    value = tl.load(x + i * stride, mask=inside).to(T) * factor
    if bias is not None:
        value += tl.load(bias)
    if ACT == "relu":
        value = tl.maximum(value, 0)
    tl.store(y + i, value, mask=inside)


@triton.jit
def fill(y, value):
    tl.store(y + tl.arange(0, 32), value + OFFSET)


@triton.jit
def matmul(a, b, c, SIZE: tl.constexpr):
    row = tl.program_id(0) * SIZE
    c.store([row, 0], tl.dot(a.load([row, 0]), b.load([0, 0])))


@triton.jit
def flag(y, F: tl.constexpr):
    tl.store(y + tl.arange(0, 32), 1 if F is True else 2 if F is False else 3)


OFFSET = tl.constexpr(0)
"""


@pytest.fixture(autouse=True)
def source(tool):
    return tool.write("k.py", SOURCE)


def fill(value=3, expect=3, **launch):
    launch = {"kernel": "fill", "grid": 1, "args": ["y", {"i32": value}], **launch}
    return {"module": "k.py", "buffers": {"y": buffer("i32", expect=expect)}, "launches": [launch]}


def matmul(module="k.py", **descriptor):
    """Of the first 100 rows of a."""
    buffers = {"a": buffer("f16", [128, 64], init="i % 7 - 3"), "b": buffer("f16", [64, 64], init="i % 5")}
    buffers["c"] = buffer("f32", [128, 64], expect="sum(a[i0, k] * b[k, i1] for k in range(64)) if i0 < 100 else 0")
    args = [{"descriptor": name, **descriptor} for name in "abc"]
    args[0] = {"descriptor": {"buffer": "a", "shape": [100, 64], **descriptor}}
    return {"module": module, "buffers": buffers, "launches": [{"kernel": "matmul", "grid": 2, "args": args}]}


@pytest.mark.parametrize(("bias", "offset"), [(None, 0), ("bias", 1)])
def test_arguments_specialise_the_kernel(run, bias, offset):
    buffers = {"x": buffer("f16", 300, init={"uniform": [-1, 1]}), "bias": buffer("f32", 1, init=0.25)}
    buffers["y"] = buffer("f32", "n", expect=f"max(0, 2 * x[i * stride + {offset}] + {0.25 * offset})")
    args = [{"buffer": "x", "offset": offset}, bias, "y", {"i32": "n"}, {"i64": "stride"}, {"f32": 2}]
    constants = {"ACT": {"text": "relu"}, "T": {"type": "float"}, "BLOCK": 128, "num_warps": 1}
    launch = {"kernel": "sc*", "grid": 1, "args": args, "constants": constants}
    sweep = [{"n": 128, "stride": 1}, {"n": 48, "stride": 2}]
    run({"module": "k.py", "sweep": sweep, "buffers": buffers, "launches": [launch]}).expect(0)


def test_python_starts_only_for_what_is_new(tool, source, monkeypatch):
    log = tool.write("python.log", "")
    tool.write("python", f'#!/bin/sh\necho >> "{log}"\nexec "{python_for_triton()}" "$@"\n').chmod(0o755)
    monkeypatch.setenv("CUBIN_PYTHON", "./python")
    for offset, starts in ((0, 1), (0, 1), (5, 2)):
        source.write_text(SOURCE.replace("constexpr(0)", f"constexpr({offset})"))
        spec = {**fill("v", f"v + {offset}"), "sweep": {"v": [2, 3, 17]}}
        tool.reported("run", spec, "--device", "cpu").expect(0)
        assert len(log.read_text()) == starts


def test_truth_values_are_bools(tool):
    spec = fill(expect="wanted", kernel="flag", args=["y"], constants={"F": "f"})
    spec["vars"] = {"on": True}
    spec["sweep"] = [{"f": f, "wanted": wanted} for f, wanted in ((True, 1), ("on", 1), ("1 > 2 or not on", 2), (1, 3))]
    tool.reported("run", spec, "--device", "cpu").expect(0)


def test_descriptors(run):
    needs_triton(3, 4)
    spec = matmul(box=[64, 64])
    spec["launches"][0]["constants"] = {"SIZE": 64}
    run(spec).expect(0)


def test_a_wrong_kernel_fails_at_its_line(tool):
    spec = fill()
    spec["buffers"]["y"]["shape"] = 31
    tool.reported("run", spec, "--device", "cpu").expect(1, "k.py:23")


def test_check_compiles_for_each_architecture(tool):
    tool.check(fill(), "--arch", "sm_80", "--arch", "gfx942").expect(0)


def test_an_error_in_the_kernel_has_tritons_message(tool, source):
    source.write_text(SOURCE.replace("arange(0, 32)", "arange(0, 33)"))
    assert "Traceback" not in tool.check(fill()).expect(2, "k.py:23", "power of 2").text


@pytest.mark.parametrize(
    ("spec", "phrase"),
    [
        (matmul(), "block shape"),
        (fill(constants={"ACT": "relu"}), '{"text": "relu"}'),
        (fill(args=["y", {"struct": []}]), "but this is a struct"),
        (fill(args=["y", 3]), '{"i32": 3}'),
        ({**fill(), "module": "absent.py"}, "absent.py"),
        ({**fill(), "module": {"path": "k.py", "defines": {"A": 1}}}, "only path and include"),
        (add_one(launch={"constants": {"A": 1}}), "constants are for Triton source"),
        (add_one(launch={"args": [{"descriptor": "x"}, "y", {"i64": 1}]}), "other kernels take a tensor_map"),
    ],
)
def test_a_bad_spec_is_refused(tool, spec, phrase):
    tool.check(spec).expect(2, phrase)


@pytest.mark.parametrize(("python", "phrase"), [("/absent/python", "needs Python"), ("./bare", "has no Triton")])
def test_no_python_or_no_triton_is_unsupported(tool, monkeypatch, python, phrase):
    tool.write("bare", f'#!/bin/sh\nexec "{python_for_triton()}" -E -S "$@"\n').chmod(0o755)
    monkeypatch.setenv("CUBIN_PYTHON", python)
    tool.check(fill()).expect(3, phrase, "CUBIN_PYTHON")
