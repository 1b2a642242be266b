"""The Python program that compiles Triton source, driven through request.json as the tool drives it."""

import json
import os
import re
import shutil
import subprocess
import textwrap
from pathlib import Path

import pytest
from conftest import ROOT, needs_triton, python_for_triton

HEADER = "import triton\nimport triton.language as tl\n"

POINTER = {"kind": "pointer", "type": "f32", "is_aligned": True}
NULL = {"kind": "null"}
FILL = """
    @triton.jit
    def fill(out, n, BLOCK: tl.constexpr):
        i = tl.arange(0, BLOCK)
        tl.store(out + i, 1.0, mask=i < n)
"""


def integer(value, name="i32"):
    return {"kind": "scalar", "type": name, "is_one": value == 1, "is_multiple_of_16": value % 16 == 0}


class Compiler:
    def __init__(self, directory):
        self.project = directory / "project"
        self.scratch = directory / "scratch"
        for scripts in ("python", "triton"):
            shutil.copytree(ROOT / "lib" / "toolchain" / scripts, self.scratch, dirs_exist_ok=True)
        self.environment = {**os.environ, "TMPDIR": str(self.scratch)}
        # Bytecode is allowed so that a test can see that none is left in the project.
        self.environment.pop("PYTHONDONTWRITEBYTECODE", None)
        self.flags = []
        self.directory = directory

    def write(self, name, *parts):
        """Python files start with the two lines that import Triton."""
        path = self.project / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(HEADER * name.endswith(".py") + "".join(textwrap.dedent(part).lstrip("\n") for part in parts))
        return path

    def __call__(self, path, kernel, arguments, constants=None, **more):
        request = {"path": str(path), "kernel": kernel, "target": {"backend": "cuda", "arch": 80}, "include": []}
        request |= {"arguments": arguments, "constants": constants or {}, **more}
        (self.scratch / "request.json").write_text(json.dumps(request))
        command = [python_for_triton(), *self.flags, self.scratch / "main.py", self.scratch]
        subprocess.run(command, env=self.environment, cwd=self.directory, check=True, timeout=300)
        return json.loads((self.scratch / "result.json").read_text())

    def ir(self, stage):
        return max(self.scratch.glob(f"cache/*/*.{stage}"), key=lambda path: path.stat().st_mtime_ns).read_text()


@pytest.fixture
def compiler(tmp_path):
    needs_triton(3, 0)
    return Compiler(tmp_path)


def refusal(result, kind):
    assert result["error"]["kind"] == kind, result
    assert "Traceback" not in result["error"]["message"]
    return result["error"]["message"]


def metadata(result):
    assert "error" not in result, result["error"]["message"]
    return json.loads(Path(result["metadata"]).read_text())


def probe(**expected):
    """A kernel that compiles only if these constexpr globals have these values. `a__b` stands for `a.b`."""
    checks = [f"    tl.static_assert({name.replace('__', '.')} == {value!r})\n" for name, value in expected.items()]
    return "@triton.jit\ndef probe(out):\n" + "".join(checks) + "    tl.store(out, 1.0)\n"


def passes(compiler, path):
    return metadata(compiler(path, "probe", [POINTER]))["name"] == "probe"


def test_a_script_that_needs_a_gpu_compiles(compiler):
    top = """
        import os
        import no_such_plotting_package as plot
        from typing import Optional
        os.environ["TRITON_INTERPRET"] = "1"
        DEVICE = triton.runtime.driver.active.get_active_torch_device()
        SIZES = [64, 128]
        LIMIT = tl.constexpr(SIZES[1])
        def describe(grid, kernel, args: Optional[dict]):
            return plot.label(DEVICE)
        @triton.autotune(configs=plot.configs(), key=["n"])
        @triton.jit(launch_metadata=describe)
        def fill(out, n, BLOCK: tl.constexpr):
            tl.static_assert(LIMIT == 128)
            tl.store(out + tl.arange(0, BLOCK), n)
        def benchmark(size: Optional[int]):
            open(__file__ + ".ran", "w")
        for size in SIZES:
            benchmark(size)
        if __name__ == "__main__":
            LIMIT = None
    """
    path = compiler.write("01-fill.py", top)
    path.write_bytes(b"\xef\xbb\xbf# coding: utf-8\r\n" + path.read_bytes().replace(b"\n", b"\r\n"))
    compiler.environment["TRITON_INTERPRET"] = "1"
    result = compiler(path, "f*l", [POINTER, integer(5)], {"BLOCK": 64, "num_warps": 2})
    assert (metadata(result)["name"], metadata(result)["num_warps"]) == ("fill", 2)
    assert Path(result["cubin"]).read_bytes().startswith(b"\x7fELF")
    assert ".target sm_80" in Path(result["ptx"]).read_text()
    assert list(compiler.project.iterdir()) == [path]


def test_globals_have_the_values_of_a_real_import(compiler):
    top = """
        import os
        x = 1
        EARLY = tl.constexpr(x)
        x = 2
        x += 1
        LATE = tl.constexpr(x)
        x = open("/no/such/file")

        table = {"a": 1}
        alias = table
        alias["a"] = 4
        ALIASED = tl.constexpr(table["a"])

        registry = []
        def register(function):
            registry.append(function)
        @register
        def first(): ...
        def grow(items):
            items.append(0)
        grow(registry)
        GROWN = tl.constexpr(len(registry))

        nested = [{"n": 0}]
        for entry in nested:
            entry["n"] = 5
        NESTED = tl.constexpr(nested[0]["n"])

        class Settings:
            level = 0
            @classmethod
            def choose(cls, level):
                cls.level = level
        Settings.choose(6)
        LEVEL = tl.constexpr(Settings.level)

        SET = tl.constexpr(0)
        def set_up():
            global SET
            SET = tl.constexpr(7)
        start = set_up
        start()

        try:
            import no_such_package
            FOUND = tl.constexpr(1)
        except ImportError:
            FOUND = tl.constexpr(0)

        if triton.runtime.driver.active.get_current_target().arch == 80:
            print(1 / 0)
            ARCH = tl.constexpr(80)
        else:
            ARCH = tl.constexpr(0)

        os.environ["FROM_THE_FILE"] = "8"
        VARIABLE = tl.constexpr(int(os.getenv("FROM_THE_FILE", "0")))
        SPELLED = tl.constexpr(0)
        globals()["SPELL" + "ED"] = tl.constexpr(9)
        REBOUND = tl.constexpr(0)
    """
    values = {"EARLY": 1, "LATE": 3, "ALIASED": 4, "GROWN": 2, "NESTED": 5, "LEVEL": 6, "SET": 7, "FOUND": 0}
    kernel = probe(**values, ARCH=80, VARIABLE=8, SPELLED=9, REBOUND=10)
    assert passes(compiler, compiler.write("k.py", top, kernel, "REBOUND = tl.constexpr(10)"))


def test_modules_of_a_project_are_sliced_too(compiler):
    compiler.write("lib/__init__.py", "import no_such_framework\nfrom .ops.k import probe\n")
    compiler.write("lib/ops/__init__.py")
    settings = """
        import no_such_framework
        x = 1
        FIRST, SECOND = tl.constexpr(x), tl.constexpr(0)
        x = 2
        SECOND = tl.constexpr(x)
        PATCHED = MODE = tl.constexpr(0)
        TABLE = [0]
        def set_mode(mode):
            global MODE
            MODE = tl.constexpr(mode)
    """
    compiler.write("lib/settings.py", settings)
    patches = """
        from . import settings
        from .settings import TABLE
        from .tools import configure
        settings.PATCHED = tl.constexpr(3)
        configure()
        TABLE.append(0)
    """
    compiler.write("lib/patches.py", patches)
    compiler.write("lib/tools.py", "from .settings import set_mode\ndef configure():\n    set_mode(4)\n")
    compiler.write("lib/star.py", '__all__ = ["STAR", "BAD"]\nSTAR = tl.constexpr(5)\nBAD = 1 / 0\nFIRST = None\n')
    compiler.write("vendor/far.py", "FAR = tl.constexpr(6)\nassert False\n")
    compiler.write("included/near.py", "NEAR = tl.constexpr(7)\n")
    top = """
        import pathlib, sys
        sys.path.append(str(pathlib.Path(__file__).parents[2] / "vendor"))
        from far import FAR
        from near import NEAR
        from ..settings import FIRST
        from .. import patches, settings
        from ..star import *
        LENGTH = tl.constexpr(len(settings.TABLE))
    """
    values = {"settings__SECOND": 2, "settings__PATCHED": 3, "settings__MODE": 4}
    path = compiler.write("lib/ops/k.py", top, probe(**values, FIRST=1, STAR=5, FAR=6, NEAR=7, LENGTH=2))
    result = compiler(path, "probe", [POINTER], include=[str(compiler.project / "included")])
    assert metadata(result)["name"] == "probe"
    assert set(map(str, compiler.project.rglob("*.py"))) <= set(result["files"])
    assert not list(compiler.project.rglob("__pycache__"))


def test_packages_need_no_init_file(compiler):
    compiler.write("app/triton/values.py", "A = tl.constexpr(1)\nB = tl.constexpr(2)\n")
    compiler.write("app/triton/broken.py", "(")
    top = "from . import broken, values\n"
    assert passes(compiler, compiler.write("app/triton/k.py", top, probe(values__A=1, values__B=2)))


def test_gluon(compiler):
    needs_triton(3, 5)
    source = """
        from triton.experimental import gluon
        from triton.experimental.gluon import language as gl
        @gluon.jit
        def probe(out):
            gl.store(out, 1.0)
    """
    assert passes(compiler, compiler.write("k.py", source))


def test_the_inputs_are_reported(compiler):
    data = compiler.write("size.txt", "3")
    top = f"""
        import os
        try:
            from overrides import SIZE
        except ImportError:
            SIZE = tl.constexpr(int(open({str(data)!r}).read()) + int(os.environ.get("EXTRA_SIZE", 0)))
        UNUSED = os.environ.get("UNRELATED")
    """
    compiler.environment["UNRELATED"] = "1"
    path = compiler.write("k.py", top, probe(SIZE=3))
    result = compiler(path, "probe", [POINTER])
    assert {str(path), str(data)} <= set(result["files"])
    assert any(name.endswith("triton/__init__.py") for name in result["files"])
    assert len(result["files"]) < 30
    assert str(compiler.project / "overrides.py") in result["absent"]
    assert {"EXTRA_SIZE", "PYTHONPATH", "TRITON_DISABLE_LINE_INFO"} <= set(result["environment"])
    assert "UNRELATED" not in result["environment"]
    assert "uses_directory" not in result
    assert not any(name.startswith(str(compiler.scratch)) for name in result["files"])


def test_the_submodules_of_installed_packages_are_inputs(compiler):
    compiler.write("site/lib-1.0.dist-info/METADATA")
    compiler.write("site/lib/__init__.py")
    helper = compiler.write("site/lib/helper.py", "@triton.jit\ndef one():\n    return 1.0\n")
    sizes = compiler.write("site/lib/sizes.py", "SIZE = tl.constexpr(1)\n")
    source = """
        from lib.helper import one
        from lib.sizes import SIZE
        @triton.jit
        def k(out):
            tl.store(out + SIZE, one())
    """
    result = compiler(compiler.write("k.py", source), "k", [POINTER], include=[str(compiler.project / "site")])
    assert {str(helper), str(sizes)} <= set(result["files"])


@pytest.mark.parametrize("listing", ["os.environ.copy()", "{**os.environ}", "os.listdir('/')"])
def test_a_result_that_depends_on_a_listing_does_not_outlast_the_run(compiler, listing):
    path = compiler.write("k.py", f"import os\nX = tl.constexpr('NO_SUCH_NAME' in {listing})\n", probe(X=False))
    assert str(compiler.scratch / "request.json") in compiler(path, "probe", [POINTER])["files"]


@pytest.mark.parametrize(
    ("expression", "key", "name"),
    [
        ("not os.path.exists('tuned.json')", "absent", "tuned.json"),
        ("pathlib.Path('project/data').is_file()", "absent", "project/data"),
        ("open('project/data').read() == ''", "files", "project/data"),
        ("not os.access(os.getcwd() + '/tuned.json', os.R_OK)", "absent", "tuned.json"),
    ],
)
def test_relative_paths_are_reported_with_the_directory(compiler, expression, key, name):
    compiler.write("data")
    path = compiler.write("k.py", f"import os, pathlib\nX = tl.constexpr({expression})\n", probe(X=True))
    result = compiler(path, "probe", [POINTER])
    assert str(compiler.directory / name) in result[key]
    assert result["uses_directory"]


def test_a_relative_python_path_uses_the_directory(compiler):
    compiler.environment["PYTHONPATH"] = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), "vendor"]))
    assert compiler(compiler.write("k.py", probe()), "probe", [POINTER])["uses_directory"]


def test_a_path_through_a_parent_keeps_its_package(compiler):
    compiler.write("p/__init__.py")
    compiler.write("p/tests/values.py", "X = tl.constexpr(1)\n")
    compiler.write("p/k.py", "from p.tests.values import X\n", probe(X=1))
    assert passes(compiler, compiler.project / "p/tests/../k.py")


def test_a_package_that_fails_to_set_triton_up_is_refused(compiler):
    compiler.write("p/__init__.py", "import no_such_package\ntl.store = no_such_package.store\n")
    result = compiler(compiler.write("p/k.py", probe()), "probe", [POINTER])
    assert "no_such_package" in refusal(result, "unsupported")


def test_state_that_hides_in_functions_and_classes(compiler):
    top = """
        def next_id(counter=[0]):
            counter[0] += 1
            return counter[0]
        next_id()
        ID = tl.constexpr(next_id())
        class Counted:
            count = 0
            def __init__(self):
                type(self).count += 1
        Counted()
        COUNT = tl.constexpr(Counted.count)
    """
    assert passes(compiler, compiler.write("k.py", top, probe(ID=2, COUNT=1)))
    top = "class A: ...\nclass B(A): ...\nCOUNT = tl.constexpr(len(A.__subclasses__()))\n"
    assert passes(compiler, compiler.write("k.py", top, probe(COUNT=1)))


DEFAULTED = """
    @triton.jit
    def k(out, B: tl.constexpr = 1, OTHER: tl.constexpr = 1):
        tl.static_assert(B == 2)
"""


@pytest.mark.parametrize(
    "decorator",
    [
        "two = triton.heuristics({'B': lambda args: 2})\n@two\n",
        "from triton import heuristics as H\n@H({'B': lambda args: 2})\n",
        "def autotune():\n    return triton.heuristics({'B': lambda args: 2})\n@autotune()\n",
    ],
)
def test_heuristics_by_another_name(compiler, decorator):
    assert metadata(compiler(compiler.write("k.py", decorator, DEFAULTED), "k", [POINTER], has_values=True))


def test_a_decorator_that_fills_a_table_is_run(compiler):
    top = """
        TABLE = {}
        def register(function):
            TABLE["act"] = function
            return function
        @register
        @triton.jit
        def act():
            return 1
        COUNT = tl.constexpr(len(TABLE))
    """
    assert passes(compiler, compiler.write("k.py", top, probe(COUNT=1)))


def test_a_decorator_that_fails_is_not_left_out(compiler):
    path = compiler.write("k.py", "from no_such_package import wrap\n@wrap\n", DEFAULTED)
    assert "no_such_package" in refusal(compiler(path, "k", [POINTER], {"B": 2, "OTHER": 1}), "unsupported")


def test_a_default_does_not_stand_for_a_config(compiler):
    needs_triton(3, 2)  # Earlier autotuners import PyTorch.
    top = "def configs():\n    return [triton.Config({'B': 2})]\n@triton.autotune(configs(), key=[])\n"
    path = compiler.write("k.py", top, DEFAULTED)
    assert "k needs B among the launch's constants" in refusal(compiler(path, "k", [POINTER]), "invalid")
    assert metadata(compiler(path, "k", [POINTER], {"B": 2}))


@pytest.mark.parametrize(
    "decorator",
    [
        "from triton import autotune as tune\n@tune(triton.runtime.driver.active.utils.configs, key=[])\n",
        "from no_such_package import tune\n@tune(configs=[], key=[])\n",
        "class Wrapper:\n    def __init__(self, fn):\n        self.fn = fn\n@Wrapper\n",
    ],
)
def test_no_default_is_used_under_a_wrapper_that_cannot_be_evaluated(compiler, decorator):
    path = compiler.write("k.py", decorator, DEFAULTED)
    assert "must give OTHER" in refusal(compiler(path, "k", [POINTER], {"B": 2}), "invalid")
    assert metadata(compiler(path, "k", [POINTER], {"B": 2, "OTHER": 1}))


@pytest.mark.parametrize(
    ("top", "kind", "phrase"),
    [
        ("import no_such_package\nX = tl.constexpr(no_such_package.X)\n", "unsupported", "k.py:3: ModuleNotFound"),
        ("X = tl.constexpr(1)\nif 1 / 0:\n    X = tl.constexpr(2)\n", "invalid", "k.py:4: ZeroDivisionError"),
        ("x = [1]\ny = x\nx.append(1 / 0)\nX = tl.constexpr(len(y))\n", "invalid", "k.py:5: ZeroDivisionError"),
        ("x = 1 / 0\ntry:\n    X = x\nexcept:\n    X = tl.constexpr(1)\n", "invalid", "k.py:3: ZeroDivisionError"),
        ("X = triton.runtime.driver.active.utils.get_device_properties(0)\n", "unsupported", "k.py:3: the kernel dep"),
        ("X = (\n", "invalid", "k.py:"),
    ],
)
def test_a_failed_statement_that_is_needed_is_reported(compiler, top, kind, phrase):
    assert phrase in refusal(compiler(compiler.write("k.py", top, probe(X=1)), "probe", [POINTER]), kind)


def test_arguments_are_specialised_as_by_the_launcher(compiler):
    source = """
        @triton.jit(do_not_specialize=["kept"])
        def k(aligned, odd, absent, one, kept, round, wide, scale, flag, fixed: tl.int64, extra=None):
            tl.static_assert(absent is None and extra is None)
            tl.store(aligned + one + kept + round + wide + fixed, tl.load(odd) * scale, mask=flag)
    """
    arguments = [POINTER, {**POINTER, "type": "f16", "is_aligned": False}, NULL, integer(1), integer(1), integer(32)]
    arguments += [integer(3, "i64"), {"kind": "scalar", "type": "f32"}, integer(1, "bool"), integer(3, "i64")]
    result = compiler(compiler.write("k.py", source), "k", arguments)
    assert result["passed"] == [True, True, False, False, True, True, True, True, True, True]
    header = re.sub(r" loc\([^%]*", " ", re.search(r"tt\.func public.*", compiler.ir("ttir"))[0])
    parameters = re.findall(r"%\w+: (\S+)( \{tt.divisibility = 16)?", header)
    assert [kind for kind, _ in parameters] == ["!tt.ptr<f32>", "!tt.ptr<f16>", "i32", "i32", "i64", "f32", "i1", "i64"]
    assert [index for index, (_, is_divisible) in enumerate(parameters) if is_divisible] == [0, 3]


def test_constants_of_each_kind(compiler):
    source = """
        def plain(out, A: tl.constexpr, T: tl.constexpr, F: tl.constexpr, N: tl.constexpr, D: tl.constexpr = 7):
            tl.static_assert(A == "relu")
            tl.static_assert(T == tl.bfloat16)
            tl.static_assert(F < -1e308)
            tl.static_assert(N is None)
            tl.static_assert(D == 7)
        untuned = triton.jit(plain)
        k = triton.autotune(configs=no_such_function(), key=[])(untuned)
    """
    constants = {"A": {"text": "relu"}, "T": {"type": "bf16"}, "F": {"float": "-inf"}, "N": None, "D": 7}
    assert metadata(compiler(compiler.write("k.py", source), "k", [POINTER], constants))["name"] == "plain"


def test_wide_integers_and_whole_floats(compiler):
    path = compiler.write("k.py", "@triton.jit\ndef k(out, W: tl.constexpr):\n    tl.static_assert(W % 10 == 7)\n")
    constants = {"W": {"integer": str(10**30 + 7)}, "num_warps": 2.0}
    assert repr(metadata(compiler(path, "k", [POINTER], constants))["num_warps"]) == "2"
    result = compiler(path, "k", [POINTER], constants | {"num_warps": 2.5})
    assert "num_warps must be a whole number" in refusal(result, "invalid")


def test_heuristics_ask_for_values_unless_their_constants_are_given(compiler):
    source = """
        @triton.heuristics({"BLOCK": lambda args: triton.next_power_of_2(args["n"])})
        @triton.heuristics({"num_warps": lambda args: args["BLOCK"] // args["out"].stride(0)})
    """
    path = compiler.write("k.py", source, FILL)
    assert compiler(path, "fill", [POINTER, integer(100)]) == {"needs_values": True}
    arguments = [{**POINTER, "shape": [3, 16]}, {**integer(100), "value": 100}]
    assert metadata(compiler(path, "fill", arguments, has_values=True))["num_warps"] == 8
    assert metadata(compiler(path, "fill", [POINTER, integer(100)], {"BLOCK": 32, "num_warps": 1}))["num_warps"] == 1


def test_descriptors(compiler):
    needs_triton(3, 4)
    path = compiler.write("k.py", "@triton.jit\ndef k(d):\n    d.store([0, 0], d.load([64, 0]))\n")
    arguments = [{"kind": "descriptor", "type": "f16", "box": [32, 64], "padding": "zero"}]
    with_tma = metadata(compiler(path, "k", arguments, target={"backend": "cuda", "arch": 90}))
    assert [entry["block_size"] for entry in with_tma["tensordesc_meta"]] == [[32, 64]]
    without = compiler(path, "k", arguments)
    assert not metadata(without)["tensordesc_meta"]


def test_a_bare_assertion_of_tritons_is_quoted(compiler):
    needs_triton(3, 4)
    path = compiler.write("k.py", "@triton.jit\ndef k(d):\n    d.store([0, 0], tl.zeros([32, 32], tl.float16))\n")
    result = compiler(path, "k", [{"kind": "descriptor", "type": "f16", "box": [32, 64]}])
    assert "shape" in refusal(result, "invalid").splitlines()[0].partition("k.py")[2]


def test_an_error_of_ptxas_names_no_temporary_file(compiler):
    source = """
        @triton.jit
        def k(out):
            tl.store(out, tl.inline_asm_elementwise("nonsense.b32 $0;", "=r", [], tl.float32, False, 1))
    """
    message = refusal(compiler(compiler.write("k.py", source), "k", [POINTER]), "invalid")
    assert "of the kernel's PTX" in message
    assert str(compiler.scratch) not in message


def test_amd(compiler):
    needs_triton(3, 5)  # Earlier releases need a linker of their own age.
    compiler.environment["AMDGCN_USE_BUFFER_OPS"] = "1"  # Not the default of every release.
    path = compiler.write("k.py", FILL)
    result = compiler(path, "fill", [POINTER, integer(5)], {"BLOCK": 64}, target={"backend": "hip", "arch": "gfx90a"})
    assert (metadata(result)["warp_size"], metadata(result)["global_scratch_size"]) == (64, 0)
    assert "ptx" not in result
    assert "tt.pointer_range = 32" in compiler.ir("ttir")


@pytest.mark.parametrize(
    ("kernel", "arguments", "constants", "phrase"),
    [
        ("fil", [], {}, "no kernel 'fil' (did you mean 'fill'?); its kernels are fill, filter"),
        ("fil*", [], {}, "matches more than one kernel"),
        ("tl", [], {}, "'tl' is not a @triton.jit function"),
        ("fill", [POINTER], {"BLOCK": 8}, "fill takes 2 arguments (out, n), but the launch gives 1"),
        ("fill", [POINTER, integer(5)], {}, "needs BLOCK among the launch's constants; they stand for an autotuner's"),
        ("fill", [POINTER, integer(5)], {"num_warp": 8}, "no constant 'num_warp' (did you mean 'num_warps'?)"),
        ("fill", [POINTER], {"BLOCK": 8, "n": 5}, "'n' of fill is not a tl.constexpr"),
        ("fill", [POINTER, integer(5, "u8")], {"BLOCK": 8}, "as u8, but without an annotation Triton passes i32"),
        ("filter", [integer(5)], {}, "as i32, but with its annotation Triton passes i64"),
        ("fill", [POINTER, integer(5)], {"BLOCK": 7}, "k.py:6:9: "),
    ],
)
def test_mistakes(compiler, kernel, arguments, constants, phrase):
    tuner = '@triton.autotune([triton.Config({"BLOCK": 32})], key=[])\n'
    path = compiler.write("k.py", tuner, FILL, "@triton.jit\ndef filter(n: tl.int64):\n    pass\n")
    assert phrase in refusal(compiler(path, kernel, arguments, constants), "invalid")


def test_an_error_in_a_called_function_names_both_places(compiler):
    compiler.write("helper.py", "@triton.jit\ndef inner(x):\n    return x + nowhere\n")
    path = compiler.write("k.py", "from helper import inner\n@triton.jit\ndef k(out):\n    tl.store(out, inner(1))\n")
    message = refusal(compiler(path, "k", [POINTER]), "invalid")
    assert re.search(r"helper\.py:5:16: .*nowhere is not defined.*called from .*k\.py:6:", message, re.DOTALL)


def test_an_unknown_target(compiler):
    target = {"backend": "cuda", "arch": 990}
    result = compiler(compiler.write("k.py", FILL), "fill", [POINTER, integer(5)], {"BLOCK": 8}, target=target)
    assert "990" in refusal(result, "unsupported")


def test_a_python_without_triton_or_with_an_old_one(tmp_path):
    compiler = Compiler(tmp_path)
    path = compiler.write("k.py", FILL)
    compiler.flags = ["-S"]
    compiler.environment["PYTHONPATH"] = str(compiler.project / "old")
    assert "has no Triton; CUBIN_PYTHON chooses" in refusal(compiler(path, "fill", []), "unsupported")
    compiler.write("old/triton.py").write_text('__version__ = "2.3.1"')
    assert "has Triton 2.3.1, but the oldest that works is 3.0" in refusal(compiler(path, "fill", []), "unsupported")


def test_installed_packages_neither_slow_the_run_nor_spoil_the_cache(compiler):
    needs_triton(3, 5)
    site = compiler.project / "site-packages"
    compiler.write("site-packages/torch/__init__.py", "raise SystemExit('this import takes seconds')")
    compiler.write("site-packages/library.py", "import os\nSIZE = tl.constexpr(4 + 0 * len(os.listdir('/')))")
    compiler.environment["PYTHONPATH"] = os.pathsep.join([str(site), *filter(None, [os.environ.get("PYTHONPATH")])])
    kernel = "@triton.jit\ndef k(out):\n    tl.store(out + tl.arange(0, SIZE), 1.0)\n"
    result = compiler(compiler.write("k.py", "import torch\nfrom library import SIZE\n", kernel), "k", [POINTER])
    assert not [path for path in result["files"] if path.startswith(str(compiler.scratch))]
