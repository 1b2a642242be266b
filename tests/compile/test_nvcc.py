"""Source that needs nvcc, the cache of its results, and compilation databases."""

import json
import os
import shutil
import signal
import subprocess
import time

import pytest
from specs import buffer, kernel

HOST_CODE = "#include <vector>\nint main() { return std::vector<int>(3).size(); }\n"
PUT = "__global__ void put(int* y) { *y = VALUE; }\n"


def put(value, name="put", top=None, **module):
    """One thread of k.cu's kernel writes the value."""
    launch = {"kernel": name, "grid": 1, "block": 1, "args": ["y"]}
    buffers = {"y": buffer("i32", 1, expect=value)}
    return {"module": {"path": "k.cu", **module}, "buffers": buffers, "launches": [launch], **(top or {})}


@pytest.fixture
def on_cpu(tool):
    return lambda spec, *options: tool.reported("run", spec, "--device", "cpu", *options)


@pytest.fixture
def compilations(tool, monkeypatch):
    """Counts the times that nvcc has been given CUDA source."""
    log = tool.write("nvcc.log", "")
    script = tool.write("bin/nvcc", f'#!/bin/sh\necho "$@" >> "{log}"\nexec "{shutil.which("nvcc")}" "$@"\n')
    script.chmod(0o755)
    monkeypatch.setenv("CUBIN_NVCC", str(script))
    return lambda: log.read_text().count("-ptx ")


def test_a_sweep_of_hidden_templates_is_one_compilation(tool, run, compilations):
    source = """enum class Mode { slow = 10, fast = 20 };
    namespace ops { namespace { template <Mode M, int N> static __global__ void put(int* y) { *y = int(M) + N; } } }
    """
    tool.write("k.cu", source + HOST_CODE)
    sweep = [{"mode": mode, "base": base, "N": n} for mode, base in (("slow", 10), ("fast", 20)) for n in range(6)]
    spec = put("base + N", "ops::put<Mode::${mode}, ${N}>", top={"sweep": sweep})
    for _ in range(2):
        assert len(run(spec).expect(0).cases) == 12
        assert compilations() == 1


def test_the_cache_follows_the_headers(tool, on_cpu, compilations):
    tool.write("k.cu", '#include "value.h"\n' + PUT + HOST_CODE)
    steps = [
        ("late $dir#/value.h", 1, 1),
        ("late $dir#/value.h", 2, 2),
        ("late $dir#/value.h", 1, 2),  # Its contents count, and not its time.
        ("early/value.h", 3, 3),
        ("value.h", 4, 4),
    ]
    for path, value, count in steps:
        tool.write(path, f"#define VALUE {value}")
        on_cpu(put(value, include=["early", "late $dir#"])).expect(0)
        assert compilations() == count


def test_the_cache_follows_links_option_files_and_search_paths(tool, on_cpu, compilations, monkeypatch):
    tool.write("k.cu", "#include <value.h>\n" + PUT + HOST_CODE)
    link = tool.write("system/value.h", "")
    for value in (1, 2):
        link.unlink()
        link.symlink_to(tool.write(f"{value}.h", f"#define VALUE {value} + MORE"))
        for more in (10, 20):
            tool.write("flags.rsp", f"-isystem system -DMORE={more}")
            on_cpu(put(value + more, options=["--options-file", "flags.rsp"])).expect(0)
    monkeypatch.setenv("CPATH", "early:late")
    for value, folder in enumerate(("late", "early")):
        tool.write(f"{folder}/value.h", f"#define VALUE {value}")
        on_cpu(put(value)).expect(0)
    tool(
        "run", "../spec.json", "--device", "cpu", cwd=link.parent, env={**os.environ, "CPATH": "../early:../late"}
    ).expect(0)
    assert compilations() == 6


@pytest.mark.parametrize("compiler", ["nvrtc", "nvcc"])
def test_headers_are_found_beside_the_spec(tool, on_cpu, compiler):
    tool.write("first.h", "#error")
    tool.write("specs/first.h", "#define A 1")
    tool.write("specs/error.h", "#define VALUE A + 2")
    module = {
        "code": '\ufeff#include "error.h"\n' + PUT,
        "compiler": compiler,
        "options": ["-include", "first.h", "-arch=native"],
    }
    on_cpu(tool.write("specs/a.json", {**put(3), "module": module})).expect(0)


def test_a_name_is_taken_as_it_is_listed(tool, on_cpu):
    source = "static __device__ int one() { return 1; }\nstatic __device__ int two() { return 2; }\n"
    source += "template <int (*f)()> static __global__ void put(int* y) { *y = f(); }\n"
    tool.write("k.cu", source + "static void go() { put<one><<<1, 1>>>(0); put<two><<<1, 1>>>(0); }")
    listed = tool.check(put(2)).expect(2, "matches 2 kernels").stderr.splitlines()
    on_cpu(put(2, next(line.strip() for line in listed if "two" in line).removesuffix("(int*)"))).expect(0)
    tool.check(put(2, "puts<two>")).expect(2, "Did you mean `put`?")


def test_source_that_tells_the_time_is_not_cached(tool, compilations):
    tool.write("k.cu", "__device__ char built[] = __TIME__;")
    for count in (1, 2):
        tool("compile", "k.cu", "-o", "k.ptx", "--arch", "sm_80", "--compiler", "nvcc").expect(0)
        assert compilations() == count


def test_a_header_beside_the_source_does_not_hide_the_systems(tool, on_cpu):
    tool.write("vector", "this is no header")
    tool.write("k.cu", PUT + HOST_CODE)
    on_cpu(put(5, defines={"VALUE": 5})).expect(0)


@pytest.mark.parametrize("more", ["", HOST_CODE], ids=["device code", "host code"])
def test_a_typing_error_is_told_once(tool, compilations, more):
    tool.write("k.cu", more + "__device__ int f() { return valeu; } template <int N> __global__ void put(int*) {}")
    outcome = tool.check(put(1, "put<${N}>", top={"sweep": {"N": [1, 2, 3, 4]}})).expect(2)
    assert all(problem["message"].count('"valeu" is undefined') == 1 for problem in outcome.problems)
    assert "vector" not in outcome.text
    assert compilations() == 2


def test_an_unknown_template_is_named(tool):
    tool.write("k.cu", HOST_CODE)
    assert "cubin_" not in tool.check(put(1, "nothing<3>")).expect(2, "no such kernel template", '"nothing"').text


def test_without_nvcc_the_error_is_short(tool, monkeypatch):
    monkeypatch.setenv("CUBIN_NVCC", "/absent/nvcc")
    tool.write("k.cu", "__global__ void put(int* y) {}\nvoid launch(int* y) { put<<<1, 1>>>(y); }")
    assert len(tool.check(put(1)).expect(3, "nvcc is needed", "k.cu(2)").stderr.splitlines()) == 2
    tool.check(put(1, compiler="nvcc")).expect(3, "needs nvcc", "CUBIN_NVCC")
    tool.write("k.cu", PUT)
    tool.check(put(1)).expect(2, '"VALUE" is undefined')
    tool("devices").expect(0, "nvcc is not available")


def test_text_stays_text(tool, on_cpu):
    text = "\"a, $(touch made) `touch made` \\\\ 'b'\""
    tool.write("it's $(touch made)/k.cu", "__global__ void put(int* y) { *y = sizeof(TEXT); }")
    module = {"path": "it's $(touch made)/k.cu", "compiler": "nvcc"}
    on_cpu(put(len(json.loads(text)) + 1, defines={"TEXT": text}, **module)).expect(0)
    tool.check(put(1, options=["-Xptxas=-v;true"], **module)).expect(2, "has a `;`")


def test_inline_code_has_source_lines_in_findings(on_cpu):
    spec = kernel("int* y", "\ny[t + 1] = 0;", {"y": buffer("i32", init=0, mutable=True)})
    spec["module"]["compiler"] = "nvcc"
    on_cpu(spec).expect(1, "<code>:3")


def test_a_file_has_source_lines_and_static_variables(tool, on_cpu):
    source = "namespace { __constant__ int at; }\nstatic __device__ int value;\n"
    tool.write("k.cu", source + "__global__ void put(int* y) {\n y[at] = value++; }\n" + HOST_CODE)
    spec = put(7)
    spec["buffers"]["value"] = buffer("i32", 1, symbol="value", init=7, expect=8)
    for index, code in ((0, 0), (1, 1)):
        spec["buffers"]["at"] = buffer("i32", 1, symbol="at", init=index)
        assert ("k.cu:4" in on_cpu(spec).expect(code).text) == bool(code)


def test_compile_is_reproducible_and_lists_its_headers(tool):
    tool.write("a.h", "namespace { template <int N> __global__ void put(int* y) { *y = N; } }")
    tool.write("k.cu", '#include "a.h"\n' + HOST_CODE)
    options = ["--arch", "sm_80", "--instantiate", "put<3>", "--no-cache", "--depfile", "k.d"]
    for name in ("a.cubin", "b.cubin"):
        assert tool("compile", "k.cu", "-o", name, *options).expect(0, "put<3>").stderr == ""
    assert (tool.directory / "a.cubin").read_bytes() == (tool.directory / "b.cubin").read_bytes()
    assert "a.h" in (tool.directory / "k.d").read_text()
    (image,) = json.loads(tool("inspect", "a.cubin", "--json").stdout)["images"]
    assert (image["arch"], len(image["kernels"]), image["globals"]) == ("sm_80", 1, [])


def test_an_architecture_that_nvcc_lacks_is_unsupported(tool):
    tool.write("k.cu", PUT)
    tool("compile", "k.cu", "-o", "k.cubin", "--arch", "sm_20", "--compiler", "nvcc").expect(3, "sm_20")


def test_init_names_the_parameters(tool):
    tool.write("k.cu", "__global__ void scale(const float* weights, float* out, int count) {}\n" + HOST_CODE)
    spec = json.loads(tool("init", "k.cu", "--compiler", "nvcc").expect(0).stdout)
    assert spec["module"] == {"path": "k.cu", "compiler": "nvcc"}
    assert spec["launches"][0]["args"] == ["weights", "out", {"i32": "count"}]


def test_the_cache_follows_nvccs_environment(tool, monkeypatch):
    tool.write("k.cu", PUT)
    command = ["compile", "k.cu", "-o", "-", "--arch", "sm_80", "--compiler", "nvcc"]
    for value in (11, 22):
        monkeypatch.setenv("SYSTEM_INCLUDES", f"-DVALUE={value} ")
        tool(*command).expect(0, f"{value};")
    monkeypatch.setenv("NVCC_APPEND_FLAGS", "-arch=sm_90")
    tool(*command).expect(3, "compiled for sm_90, not sm_80")


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def has_ended(pid):
    return not os.path.exists(f"/proc/{pid}/cwd")


@pytest.fixture
def stuck_compiler(tool, monkeypatch):
    """Stands in for nvcc and Python. It starts a child that hangs, and then runs `last`. Gives a function that waits
    for that, and returns both their process IDs."""

    def install(last):
        started = tool.directory / "started"
        script = tool.write("stuck", f'#!/bin/sh\nsleep 60 &\necho $$ $! > "{started}"\n{last}')
        script.chmod(0o755)
        for name, value in (("CUBIN_NVCC", script), ("CUBIN_PYTHON", script), ("TMPDIR", tool.directory / "scratch")):
            monkeypatch.setenv(name, str(value))
        (tool.directory / "scratch").mkdir()
        tool.write("k.cu", PUT)
        tool.write("k.py", "")
        tool.write("cuda.json", put(1, compiler="nvcc"))
        tool.write("triton.json", {**put(1, path="k.py"), "launches": [{"kernel": "put", "grid": 1, "args": ["y"]}]})
        return lambda: wait_until(lambda: started.exists() and started.read_text()) or started.read_text().split()

    return install


def namesakes(tool, pid):
    """The process and those of its descendants that `killall cubin-tool` would find, the youngest first."""
    children = tool.attempt("pgrep", "-x", "cubin-tool", "-P", pid).stdout.split()
    return [*(each for child in children for each in namesakes(tool, int(child))), pid]


@pytest.mark.parametrize("stop", ["SIGINT", "SIGTERM", "SIGKILL", "killall"])
@pytest.mark.parametrize(
    "command",
    [
        "run cuda.json --device cpu",
        "check cuda.json",
        "check triton.json",
        "compile k.cu -o k.ptx --arch sm_80 --compiler nvcc",
        "init k.cu --compiler nvcc",
    ],
)
def test_a_stopped_command_leaves_no_process_and_no_file(tool, stuck_compiler, command, stop):
    started = stuck_compiler("wait")
    with subprocess.Popen([tool.path, *command.split()], cwd=tool.directory) as process:
        compilers = started()
        for pid in namesakes(tool, process.pid) if stop == "killall" else [process.pid]:
            os.kill(pid, getattr(signal, stop, signal.SIGKILL))
    wait_until(lambda: all(map(has_ended, compilers)) and not any((tool.directory / "scratch").iterdir()))


def test_a_compiler_that_dies_leaves_no_child(tool, stuck_compiler):
    started = stuck_compiler("kill -KILL $$")
    tool("compile", "k.cu", "-o", "k.ptx", "--arch", "sm_80", "--compiler", "nvcc").expect(3, "Killed")
    wait_until(lambda: all(map(has_ended, started())))


def database(tool, **entry):
    entries = [{"directory": ".", "file": "other.cu", "command": "nvcc -DVALUE=0"}]
    entries.append({"directory": ".", "file": "../k.cu", **entry})
    tool.write("build/compile_commands.json", json.dumps(entries))


@pytest.mark.parametrize("compiler", ["nvrtc", "nvcc"])
def test_the_flags_of_a_cmake_build(tool, on_cpu, compiler):
    tool.write("build/includes.rsp", '-I"../my headers" -isystem ../system')
    tool.write("my headers/a.h", "#define A 1000")
    tool.write("system/b.h", "#define B 100")
    source = "#include <a.h>\n#include <b.h>\nstatic_assert(__cplusplus > 202000 && __CUDA_ARCH__ == 900);\n"
    tool.write("k.cu", source + "#define VALUE A + B + C + D + max(PAIR) + sizeof(NAME)\n" + PUT)
    command = (
        r"ccache /absent/nvcc -forward-unknown-to-host-compiler -ccbin=/absent/g++ -DC=1,D=20 -DPAIR=3\\,4 "
        r"-DNAME=\"ab\" --options-file includes.rsp -std=c++17 -std=c++20 -O3 -Wall -Wno-such-warning -rdc=true "
        '-arch=sm_75 "--generate-code=arch=compute_80,code=[sm_80]" -Xcompiler=-fPIC,/W4 --expt-relaxed-constexpr '
        "-Werror all-warnings -MD -MT k.o -MF k.d -x cu -c ../k.cu -o k.o && touch made"
    )
    database(tool, command=command)
    on_cpu(put(1157, database="build", compiler=compiler, defines={"C": 30})).expect(0)
    assert not list(tool.directory.rglob("made"))


def test_the_flags_of_a_clang_build(tool, on_cpu):
    tool.write("k.cu", '#include "a.h"\n#define VALUE A + B + C\n' + PUT)
    tool.write("quoted/a.h", "#define A 1")
    tool.write("other/a.h", "#error")
    tool.write("b.h", "#define B 20")
    flags = (
        "-I../other -iquote ../quoted -Xclang -include -Xclang ../b.h -Wp,-DC=300 -std=gnu++2b --cuda-gpu-arch=sm_70"
    )
    database(tool, command=f"clang++ {flags} -c ../k.cu")
    on_cpu(put(321, database="build", compiler="nvrtc")).expect(0)


def test_each_kind_of_file_has_its_own_quoting(tool, on_cpu):
    tool.write("k.cu", "#define VALUE max(PAIR) + sizeof(ONE) + sizeof(TWO) + sizeof(SPACED) + LETTER\n" + PUT)
    tool.write("build/gcc.rsp", """-DSPACED='"a b"'""")
    tool.write("build/nvcc.rsp", "-DLETTER='a'")
    database(tool, command=r"""nvcc '-DPAIR=3\,4' '-DONE="\101"' "-DTWO=\"\101\"" @gcc.rsp -optf nvcc.rsp""")
    on_cpu(put(4 + 2 + 2 + 4 + ord("a"), database="build")).expect(0)


def test_a_databases_host_compiler_may_be_a_folder(tool):
    tool.write("k.cu", PUT)
    tool.write("build/host/gcc", '#!/bin/sh\nexec gcc -DVALUE=55 "$@"').chmod(0o755)
    database(tool, command="nvcc -ccbin host")
    tool("compile", "k.cu", "-o", "-", "--arch", "sm_80", "--database", "build", "--compiler", "nvcc").expect(0, "55;")


def test_device_flags_and_another_module_with_a_database(tool, on_cpu):
    tool.write("k.cu", "__global__ void put(int* y) { *y = VALUE + int(2 / float(*y)); }")
    database(tool, arguments=["nvcc", "-D", "VALUE=3", "--use_fast_math", "-c", "../k.cu"])
    assert "div.approx" in tool("compile", "k.cu", "-o", "-", "--arch", "sm_80", "--database", "build").expect(0).stdout
    tool.write("new.cu", PUT)
    on_cpu(put(3, database="build/compile_commands.json"), "--module", "new.cu").expect(0)


@pytest.mark.parametrize(
    ("entry", "phrase"),
    [
        ({"file": "moved/k.cu", "command": "nvcc"}, "has no entry for k.cu; it has one for"),
        ({"command": "nvcc @absent.rsp"}, "absent.rsp"),
        ({"command": "nvcc @loop.rsp"}, "include each other"),
        ({"command": "nvcc @0.rsp"}, "limit of 1000 files"),
        ({"command": "nvcc" + " @large.rsp" * 50}, "4 MiB in all"),
        ({"command": "nvcc" + " -w" * 50_000}, "more than 50000 options"),
        ({}, "needs the key `command`"),
    ],
)
def test_a_bad_database_is_refused(tool, entry, phrase):
    tool.write("k.cu", PUT)
    tool.write("build/loop.rsp", "@loop.rsp")
    tool.write("build/large.rsp", " " * 100_000)
    for level in range(10):
        tool.write(f"build/{level}.rsp", f"@{level + 1}.rsp " * 100 if level < 9 else "")
    database(tool, **entry)
    tool.check(put(1, database="build")).expect(2, "compile_commands.json", phrase)


@pytest.mark.parametrize(("header", "code", "phrase"), [("cublas_v2.h", 3, "cuda-toolkit[cublas]"), ("mine.h", 2, "")])
def test_a_library_of_the_toolkit_that_is_not_installed(tool, monkeypatch, header, code, phrase):
    log = f"k.cu:1:10: fatal error: {header}: No such file or directory"
    script = tool.write("nvcc", f'#!/bin/sh\ncase "$*" in *-ptx*) echo "{log}"; exit 1;; esac\nexec nvcc "$@"\n')
    script.chmod(0o755)
    monkeypatch.setenv("CUBIN_NVCC", str(script))
    tool.write("k.cu", PUT)
    tool.check(put(1, compiler="nvcc")).expect(code, log, phrase)
