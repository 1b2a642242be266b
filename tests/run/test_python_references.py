"""`init` and `expect` from Python functions."""

import importlib.util
import os
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import pytest
from conftest import ROOT
from specs import add_one, buffer, kernel

pytestmark = pytest.mark.usefixtures("own_python")
needs_torch = pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="needs PyTorch")

PRELUDE = """\
import os, sys, time
import numpy as np
def note(text):
    with open("notes", "a") as notes:
        print(text, file=notes)
"""


@pytest.fixture
def python(tool):
    """Writes reference.py, and returns a reference to its function `f`."""

    def write(source, **keys):
        tool.write("reference.py", PRELUDE + textwrap.dedent(source))
        return {"python": "reference.py:f", **keys}

    return write


@pytest.fixture
def on_cpu(tool):
    return lambda spec, *options: tool.reported("run", spec, "--device", "cpu", *options)


def notes(tool):
    return (tool.directory / "notes").read_text().split()


def idle(buffers, **top):
    return kernel("", "", buffers, args=[], top=top)


def test_a_right_kernel_passes_and_a_wrong_one_fails(run, python):
    spec = add_one(y={"expect": python("def f(x, k): return x.astype('f8') + k")}, sweep={"k": [1, 2]})
    outcome = run(spec, "--strict").expect(1, "mismatch: all 100 elements of y")
    assert [case["status"] for case in outcome.cases] == ["pass", "fail"]


def test_the_data_stays_on_the_host_even_if_the_device_is_asked_for(run, python, monkeypatch):
    monkeypatch.setenv("CUBIN_TOOL_DATA", "device")
    assert "checked_on_device" not in run(add_one(y={"expect": python("def f(x): return x + 1")})).expect(0).cases[0]


def test_one_call_serves_a_case_and_one_python_a_sweep(tool, run, python):
    reference = python("""
        note("import")
        def f(n):
            note(os.getpid())
            x = np.random.rand(n).astype("f4")
            return {"x": x, "y": x + 1, "unused": None}
    """)
    spec = add_one(x={"init": reference}, y={"expect": reference}, vars=None, sweep={"n": [1, 5, 300]})
    run(spec, "--thorough", "--repeat", 3).expect(0)
    assert notes(tool) == ["import"] + notes(tool)[1:2] * 3


def test_final_calls_again_only_if_what_it_read_has_changed(tool, run, python):
    reference = python("def f(final): note(final.a[0]); return 2 * final['a']")
    buffers = {"a": buffer("i32", 1), "y": buffer("i32", 1, expect=reference), "unread": buffer("f32", 4)}
    steady = kernel("int* a, int* y, float*", "*a = 7; *y = 14;", buffers, block=1)
    run(steady, "--repeat", 2).expect(0)
    assert notes(tool) == ["7"]
    # `a` is derived from poison, which differs in each execution.
    varying = kernel("int* a, int* y, unsigned* p", "*a = *p % 1000; *y = 2 * *a;", buffers, block=1)
    run({**varying, "allow": "unset"}).expect(0)
    assert len(set(notes(tool)[1:])) > 1
    run(kernel("int* a, int* y, float*", "*a = 7; *y = 15;", buffers, block=1)).expect(1, "mismatch")


def test_variables_keep_their_python_types(tool, on_cpu, python):
    reference = python("""
        def f(big, /, real, flag, text, size, y=3, other=4, *rest, nothing, **more):
            note(repr([big, real, flag, text, size, y, other, nothing, rest, more]).replace(" ", ""))
            return 0
    """)
    variables = {"big": "2 ** 100", "real": 2.0, "flag": "big > 0", "nothing": "nan"}
    buffers = {"y": buffer("i32", 1, expect=reference)}
    top = {"vars": variables, "sweep": {"text": ["f16"], "size": ["2 ** 4"]}}
    on_cpu(kernel("int* y", "*y = 0;", buffers, block=1, top=top)).expect(0)
    assert notes(tool) == [f"[{2**100},2.0,True,'f16',16,3,4,nan,(),{{}}]"]


TYPES = {"bool": "bool", "i8": "int8", "u64": "uint64", "f16": "float16", "f64": "float64", "c64": "complex64"}


@pytest.mark.parametrize(
    ("arrays", "narrow"),
    [
        ("numpy", {"bf16": "float32", "e4m3": "float32"}),
        pytest.param("torch", {"bf16": "bfloat16", "e4m3": "float8_e4m3fn"}, marks=needs_torch),
    ],
)
def test_arrays_cross_both_ways_in_every_type(tool, on_cpu, python, arrays, narrow):
    reference = python("def f(x): note(x.dtype); note(list(x.shape) == [2, 3]); return x", arrays=arrays)
    types = {**TYPES, **narrow}
    buffers = {
        "x": buffer("${T}", [2, 3], init="(i + 1) % (2 if size == 1 else 7)"),
        "y": buffer("${T}", [2, 3], init=reference, expect="x[i]", tolerance="exact"),
    }
    on_cpu(idle(buffers, sweep=[{"T": name, "size": 1 if name == "bool" else 2} for name in types])).expect(0)
    prefix = "torch." * (arrays == "torch")
    assert notes(tool) == [word for name in types.values() for word in (prefix + name, "True")]


@pytest.mark.parametrize(
    "result",
    ["x.T", "x.T.astype('>f8')", "x.T.tolist()", "x.T.ravel()", "x.T.astype(np.longdouble)", "x.T.astype(np.int16)"],
)
def test_a_result_may_be_a_view_or_of_another_type(on_cpu, python, result):
    buffers = {
        "x": buffer("f32", [2, 3], init="i"),
        "y": buffer("bf16", [3, 2], init=python(f"def f(x): return {result}"), expect="x[i1, i0]", tolerance="exact"),
    }
    on_cpu(idle(buffers)).expect(0)


def test_lets_are_numbers_or_arrays(run, python):
    reference = python("""
        def f(one, total, shifted, late):
            assert (type(one), type(total), shifted.dtype) == (int, float, np.float64)
            return shifted - total + one + late
    """)
    lets = {
        "one": "n // n",
        "total": "sum(x[j] for j in range(n))",
        "shifted": {"shape": "n", "value": "x[i] + total"},
        "late": "int(final.y[0] > 5)",
    }
    run(add_one(y={"expect": reference}, let=lets)).expect(0)
    run(add_one(x={"init": python("def f(late): pass")}, let=lets)).expect(2, "cannot be an init")
    run(add_one(y={"expect": python("def f(w): pass")}, let={"w": "int(x[0]) + 2 ** 70"})).expect(2, "do not fit i64")


def test_a_let_may_read_what_python_filled(tool, run, python):
    reference = python("def f(ramp): return ramp / 4")
    lets = {"ramp": {"shape": "n", "value": "i"}, "next": {"shape": "n", "value": "x[i] + 1"}}
    spec = add_one(x={"init": reference}, y={"expect": "next[i]"}, let=lets)
    run(spec, "--strict").expect(0)
    tool.check(spec, "--strict").expect(0)
    tool.check(spec, "--strict", "--set", "n=2**30").expect(0)


def test_large_and_empty_arrays_cross(on_cpu, python):
    buffers = {
        "x": buffer("i32", "n", init=python("def f(n): return np.arange(n, dtype='i4')\ndef g(x): return x[::-1]")),
        "y": buffer("i32", "n", init={"python": "reference.py:g"}, expect="n - 1 - i"),
    }
    on_cpu(idle(buffers, sweep={"n": [50_000, 0, 30_000]})).expect(0)


def test_changing_an_argument_does_no_harm(run, python):
    reference = python("def f(x):\n    x += 1\n    return x\ndef g(x):\n    x *= 0\n    return x")
    spec = add_one(y={"expect": reference})
    spec["buffers"]["a"] = buffer("f32", "n", init={"python": "reference.py:g"}, expect=0)
    run(spec, "--repeat", 2).expect(0)


def test_what_it_prints_stays_out_of_the_reports(tool, on_cpu, python):
    reference = python("""
        print("NOISE")
        def f(x):
            print("NOISE", file=sys.stderr)
            os.system("echo NOISE; cat")
            os.write(1, b"NOISE" * 100_000)
            return x + 1
    """)
    outcome = on_cpu(add_one(y={"expect": reference})).expect(0)
    assert "NOISE" not in outcome.text + str(outcome.cases)
    assert not list(tool.directory.rglob("__pycache__"))


def test_random_data_depends_only_on_the_seed(tool, on_cpu, python):
    reference = python("def f(): note(np.random.rand()); return 0")
    on_cpu(idle({"x": buffer("f32", 1, init=reference)}, sweep={"s": [1, 2, "1 + 0"]}, seed="s")).expect(0)
    first, second, third = notes(tool)
    assert first == third != second


def test_each_folder_has_its_own_neighbours(tool):
    for folder, value in (("a", 1), ("b", 2), ("a", 1)):
        tool.write(f"{folder}/helper.py", f"VALUE = {value}")
        tool.write(f"{folder}/reference.py", "def f():\n    import helper\n    return helper.VALUE")
        spec = idle({"x": buffer("i32", 1, init={"python": "reference.py:f"}, expect=value)})
        tool.write(f"{folder}/spec.json", spec)
        tool.write(f"{folder}/again.json", spec)
    tool("run", "--device", "cpu", "a/spec.json", "b/spec.json", "a/again.json").expect(0, "3 passed")


@pytest.mark.parametrize(
    ("source", "phrases"),
    [
        ("def f(x): return 1 / 0", ["Traceback", 'reference.py", line 6, in f', "ZeroDivisionError"]),
        ("raise KeyError('\\ud800')", ["Traceback", "KeyError"]),
        ("def f(x) return", ["SyntaxError"]),
        ("def f(x): sys.exit(0)", ["SystemExit"]),
        ("def f(x): os._exit(0)", ["Python ended with exit code 0"]),
        ("def f(x): os.abort()", ["Python died: Aborted", "line 6 in f"]),
        ("def g(x): pass", ["no function", "note, g"]),
        ("def f(X): pass", ["parameter `X`", "did you mean `x`"]),
        ("def f(y): pass", ["y has no init", "final.y"]),
        ("def f(final): return final.z", ["there is no buffer z; the buffers are x, y"]),
        ("def f(x): pass", ["returns None for y"]),
        ("def f(x): return x, x", ["returns a tuple"]),
        ("def f(x): return x.astype(str)", ["an array of <U"]),
        ("def f(x): return {'Y': x}", ["a dict without 'y'", "['Y']"]),
        ("def f(x): return x[1:]", ["the shape [99], but y has the shape [100]"]),
        ("def f(x): return x * 1j", ["the type c64, but y is f32"]),
    ],
)
def test_a_mistake_in_the_function_is_named(on_cpu, python, source, phrases):
    outcome = on_cpu(add_one(y={"expect": python(source)})).expect(2, "spec.json:", "reference.py:f", *phrases)
    assert "server.py" not in outcome.text or "died" in outcome.text


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("def f(): return [0.5, 1]", "the type f64, but x is u8"),
        ("def f(): return [1, 256]", "256 does not fit u8"),
        ("def f(final): pass", "cannot be an init"),
        ("def f(x): pass", "cycle: x -> x"),
    ],
)
def test_a_mistake_in_an_init_is_named(on_cpu, python, source, message):
    on_cpu(idle({"x": buffer("u8", 2, init=python(source))})).expect(2, message)


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def wait_until(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


HANG = """
    def hang():
        child = os.fork()
        if child:
            note(f"{os.getpid()} {child}")
        time.sleep(100)
    def f(x, k):
        if k == 1:
            hang()
        return x + 1
"""


@pytest.mark.parametrize(("at_import", "statuses"), [("", ["invalid", "pass"]), ("    hang()", ["invalid"] * 2)])
def test_a_hang_meets_the_timeout_and_the_next_case_runs(tool, on_cpu, python, at_import, statuses):
    spec = add_one(y={"expect": python(HANG + at_import)}, sweep={"k": [1, 2]}, timeout=1.5)
    outcome = on_cpu(spec).expect(2, "still running at the timeout of 1.5 s")
    assert [case["status"] for case in outcome.cases] == statuses
    wait_until(lambda: not any(map(is_running, notes(tool))))


@pytest.mark.parametrize("is_killed", [False, True])
def test_the_tool_leaves_nothing_behind(tool, python, is_killed):
    reference = python(HANG if is_killed else "def f(x): note(os.getpid()); return x + 1")
    tool.write("spec.json", add_one(y={"expect": reference}, sweep={"k": [1]}))
    temporary = tool.write("tmp/kept", "").parent
    command = [tool.path, "run", "--device", "cpu", "spec.json"]
    with subprocess.Popen(command, cwd=tool.directory, env={**os.environ, "TMPDIR": str(temporary)}) as process:
        wait_until(lambda: (tool.directory / "notes").exists() and notes(tool))
        if is_killed:
            process.kill()
    wait_until(lambda: not any(map(is_running, notes(tool))) and len(list(temporary.iterdir())) == 1)


def test_what_the_machine_lacks_is_exit_3(tool, on_cpu, python, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", "hidden")
    tool.write("hidden/torch.py", "raise ModuleNotFoundError('none', name='torch')")
    on_cpu(add_one(y={"expect": python("def f(x): pass", arrays="torch")})).expect(3, "needs PyTorch", sys.executable)
    on_cpu(add_one(y={"expect": python("import torch")})).expect(3, "needs PyTorch")
    spec = add_one(y={"expect": python("def f(x): pass")})
    tool.write("hidden/numpy.py", "raise ImportError('none')")
    on_cpu(spec).expect(3, "needs NumPy")
    monkeypatch.setenv("CUBIN_PYTHON", "false")
    on_cpu(spec).expect(3, "ended with exit code 1")
    monkeypatch.setenv("CUBIN_PYTHON", "/no/python")
    on_cpu(spec).expect(3, "needs Python")


def test_python_is_started_only_to_run_a_reference(tool, on_cpu, python, monkeypatch):
    stand_in = tool.write("python", "#!/bin/sh\necho started >>notes\n")
    stand_in.chmod(0o755)
    monkeypatch.setenv("CUBIN_PYTHON", str(stand_in))
    reference = python("def f(x): pass")
    on_cpu(add_one()).expect(0)
    for spec in (add_one(y={"expect": reference}), add_one(x={"init": reference})):
        tool.check(spec, "--strict").expect(0)
    assert not (tool.directory / "notes").exists()
    on_cpu(spec).expect(3)
    assert notes(tool) == ["started"]


@pytest.mark.parametrize(
    ("reference", "message"),
    [
        ({"python": "reference.py"}, "is written `file.py:function`"),
        ({"python": "missing.py:f"}, "missing.py"),
        ({"python": "reference.py:f", "arrays": "jax"}, "`jax`"),
    ],
)
def test_check_finds_a_reference_that_is_written_wrongly(tool, python, reference, message):
    python("")
    tool.check(add_one(y={"expect": reference})).expect(2, message)


@pytest.mark.gpu
def test_bench_calls_once_for_both_modules(tool, python):
    spec = add_one(y={"expect": python("def f(x): note('call'); return x + 1")})
    assert tool.reported("bench", spec, "--against", spec["module"]).expect(0).cases[0]["timings"]
    assert notes(tool) == ["call"]


@needs_torch
def test_a_tensor_may_need_its_gradient_or_be_a_lazy_view(on_cpu, python):
    reference = python("def f(x): return (x.double().requires_grad_() + 1).conj().flip(0).flip(0)", arrays="torch")
    on_cpu(add_one(y={"expect": reference})).expect(0)


@needs_torch
def test_the_sample_passes(run):
    assert len(run(ROOT / "samples" / "pytorch", "--strict").expect(0).cases) == 3


def test_the_sample_checks_without_pytorch(tool):
    tool.check(ROOT / "samples" / "pytorch", "--strict", "--arch", "sm_90").expect(0)
