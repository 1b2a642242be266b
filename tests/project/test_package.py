"""The installed package, moved elsewhere and used as an application uses it: CMake, pkg-config and the samples."""

import importlib.util
import os
import re
import shutil
import subprocess
import sys

import pytest
from conftest import CASES, IMAGES, ROOT
from specs import FATBIN, add_one

SAMPLES = ROOT / "samples" / "launch"
RESULT = b"add_one(1, 2, 3) = 2, 3, 4"


HAS_KERNEL = """
#include <cstdio>
#include <cubin/launcher.hpp>
#include "kernels.h"
int main() { return std::fwrite(kernels, 1, kernels_size, stdout) != kernels_size; }
"""


@pytest.fixture(scope="module")
def prefix(build_dir, tmp_path_factory):
    """A build directory that was copied from another machine brings an installed tree along."""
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


def quietly(tool, *command, **variables):
    # Without the flags of a make that runs these tests.
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("MAKE", "MFLAGS"))}
    done = tool.attempt(*command, env={**environment, **variables})
    text = (done.stdout + done.stderr).decode()
    assert done.returncode == 0, text
    return text


def configure(tool, prefix, source, *options):
    return quietly(tool, "cmake", "-S", source, "-B", "out dir", f"-DCMAKE_PREFIX_PATH={prefix}", *options)


def write_project(tool, languages, body):
    head = f"cmake_minimum_required(VERSION 3.20)\nproject(user {languages})\nfind_package(cubin 0.1 CONFIG REQUIRED)\n"
    tool.write("a project/CMakeLists.txt", head + body)


def check_sample(tool, device, *command):
    """Without a GPU, it must start and say so."""
    done = tool.attempt(*command)
    assert (done.returncode, RESULT in done.stdout) == ((0, True) if device == "cuda" else (3, False)), done.stdout


@pytest.fixture(params=[pytest.param("none", marks=pytest.mark.no_gpu), pytest.param("cuda", marks=pytest.mark.gpu)])
def gpu(request):
    return request.param


EMBEDS_AND_TESTS = """
    enable_testing()
    add_executable(app main.cpp)
    cubin_embed(app NAME kernels FILE k.fatbin)
    target_link_libraries(app PRIVATE cubin::launcher)
    cubin_add_tests(SPECS spec.json DEVICE cpu)
"""


def check_embeds_and_tests(tool, *options):
    tool.write("a project/k.fatbin", FATBIN.read_bytes())
    tool.write("a project/main.cpp", HAS_KERNEL)
    tool.write("a project/spec.json", add_one(module="k.fatbin"))
    quietly(tool, "cmake", "-S", "a project", "-B", "out dir", *options)
    quietly(tool, "cmake", "--build", "out dir", "--parallel", "2")
    assert tool.shell("out dir/app") == FATBIN.read_bytes()
    assert "100% tests passed, 0 tests failed out of 1" in quietly(tool, "ctest", "--test-dir", "out dir")


@pytest.mark.parametrize("kind", ["DEB", "TGZ"])
def test_a_package_embeds_and_runs_a_spec(tool, build_dir, kind):
    if not (build_dir / "CPackConfig.cmake").exists():
        pytest.skip("needs a build that can be packaged")
    tool.shell("dpkg-shlibdeps" if kind == "DEB" else "tar", "--version")
    quietly(tool, "cpack", "--config", build_dir / "CPackConfig.cmake", "-G", kind, "-B", tool.directory)
    [package] = tool.directory.glob("cubin-tool*")
    if kind == "DEB":
        assert b"libc6" in tool.shell("dpkg-deb", "--field", package, "Depends")
        tool.shell("dpkg-deb", "--extract", package, "root")
    else:
        shutil.unpack_archive(package, tool.directory / "root")
    [root] = (tool.directory / "root").iterdir()
    assert tool.shell(root / "bin" / "cubin-tool", "--version").split()[1].decode() in package.name
    write_project(tool, "CXX", EMBEDS_AND_TESTS)
    check_embeds_and_tests(tool, f"-DCMAKE_PREFIX_PATH={root}")


@pytest.mark.slow
def test_fetch_content_embeds_and_runs_a_spec(tool):
    fetching = f"""cmake_minimum_required(VERSION 3.25)
        project(user CXX)
        include(FetchContent)
        FetchContent_Declare(cubin GIT_REPOSITORY "{ROOT.as_uri()}" GIT_TAG main)
        FetchContent_MakeAvailable(cubin)"""
    tool.write("a project/CMakeLists.txt", fetching + EMBEDS_AND_TESTS)
    check_embeds_and_tests(tool, "-GNinja", "-DCMAKE_UNITY_BUILD=ON")


@pytest.mark.parametrize(
    ("words", "offered"),
    [
        ("in", "init inspect"),
        ("run --de", "--device --deterministic"),
        ("run --device ''", "auto cuda hip cpu"),
        ("run --device =", "auto cuda hip cpu"),
        ("run --device = h", "hip"),
        ("embed --format o", "object"),
        ("objcopy --rename", "--rename-section"),
        ("check --jo", "--jobs"),
        ("run --json ''", ""),
    ],
)
def test_bash_completes(tool, prefix, words, offered):
    script = f"""source {prefix}/share/bash-completion/completions/cubin-tool
        HOME={prefix}; COMP_WORDS=('~/bin/cubin-tool' {words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
        _cubin_tool; echo "${{COMPREPLY[*]}}" """
    assert tool.shell("bash", "-c", script).decode().strip() == offered


def test_the_installed_manuals_links_lead_somewhere(prefix):
    pages = (prefix / "share" / "doc" / "cubin-tool").rglob("*.md")
    targets = [page.parent / path for page in pages for path in re.findall(r"\]\(([^)#]+)", page.read_text())]
    assert targets
    assert [target for target in targets if not target.exists()] == []


def test_each_public_header_compiles_alone(tool, prefix):
    headers = sorted((prefix / "include" / "cubin").iterdir())
    assert [header.stem for header in headers] == ["compiler", "dlpack", "error", "launcher", "launcher", "version"]
    strict = ["-Wall", "-Wextra", "-Wconversion", "-Wshadow", "-pedantic-errors", "-Werror", "-fsyntax-only"]
    for header in headers:
        source = tool.write("alone.cpp", f"#include <cubin/{header.name}>\n")
        tool.shell("g++", "-std=c++17", *strict, f"-I{prefix}/include", source)
    tool.write(
        "all.cu",
        "".join(f"#include <cubin/{header.name}>\n" for header in headers)
        + """
        #include <cuda_fp16.h>
        void f(const cubin::Kernel& k, DLTensor t) { k.launch({dim3(1, 2), {3, 4}}, __half(1.f), float4{}, t, &t); }
    """,
    )
    tool.shell(
        "clang++", "-std=c++20", *strict, f"-I{prefix}/include", *[f"-include{each}" for each in headers], source
    )
    tool.shell("nvcc", "-std=c++17", "-Werror", "all-warnings", f"-I{prefix}/include", "-c", "all.cu")


def test_libraries_export_only_their_interface_and_need_no_cuda(tool, prefix):
    libraries = sorted(prefix.glob("lib*/**/libcubin_*.so"))
    assert len(libraries) >= 2
    for library in libraries:
        exported = tool.shell("nm", "-DC", "--defined-only", "--format=just-symbols", library).decode().splitlines()
        assert all(
            re.match(r"([a-z ]+ for )?cubin::(?!detail|container|names|numeric|ptx|refuse|InputFile)", name)
            if library.stem != "libcubin_c"
            else re.fullmatch(r"cubin_\w+", name)
            for name in exported
        )
        needed = set(re.findall(r"Shared library: \[(lib[\w+]+)", tool.shell("readelf", "-d", library).decode()))
        assert needed <= {"libc", "libm", "libgcc_s", "libstdc++", "libcubin_launcher"}
        assert library.with_suffix(".a").exists()


@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles", "Ninja Multi-Config"])
def test_a_change_rebuilds_exactly_what_it_must(tool, prefix, generator):
    def build():
        log = quietly(tool, "cmake", "--build", "out dir")
        return {step for step in ("Compiling", "Embedding", "Building", "Linking") if step in log}

    def embedded_ptx():
        program = next(path for path in (tool.directory / "out dir").rglob("app") if path.is_file())
        image = tool.write("image", tool.shell(program))
        assert re.findall(r"cubin|ptx|sm_\w+", tool("inspect", "--images", image).stdout) == [
            "cubin",
            "sm_80",
            "ptx",
            "sm_90",
        ]
        return (tool.directory / tool("extract", image, "-o", ".", "--arch", "sm_90").stdout.strip()).read_text()

    write_project(
        tool,
        "CXX",
        """
        add_executable(app main.cpp)
        cubin_add_fatbin(image SOURCE k.cu INCLUDE_DIRECTORIES "my include"
                         DEFINITIONS NAME=store PAIR=1,2 $<$<CONFIG:None>:A>)
        cubin_embed(app NAME kernels IMAGE image REQUIRE_KERNELS store)
        target_link_libraries(app PRIVATE cubin::launcher)
    """,
    )
    tool.write("a project/k.cu", '#include <value.h>\nextern "C" __global__ void NAME(int* out) { *out = VALUE; }')
    header = tool.write("a project/my include/value.h", "#define VALUE 1111")
    main = tool.write("a project/main.cpp", HAS_KERNEL)
    configure(tool, prefix, "a project", "-G", generator, "-DCMAKE_CUDA_ARCHITECTURES=80-real;90-virtual")
    assert build() == {"Compiling", "Embedding", "Building", "Linking"}
    assert build() == set()
    header.write_text("#define VALUE 2222")
    assert build() == {"Compiling", "Embedding", "Linking"}
    assert "2222" in embedded_ptx()
    main.touch()
    assert build() == {"Building", "Linking"}
    header.unlink()
    tool.write(
        "a project/k.cu", 'extern "C" __global__ void NAME() { int two[] = {PAIR}; static_assert(sizeof two == 8); }'
    )
    assert build() == {"Compiling", "Embedding", "Linking"}
    assert build() == set()


def test_every_library_links_and_files_embed_from_anywhere(tool, prefix, gpu):
    write_project(
        tool,
        "CXX CUDA",
        f"""
        add_library(ptx OBJECT "{CASES}/kernels/basic.cu")
        set_target_properties(ptx PROPERTIES CUDA_PTX_COMPILATION ON CUDA_ARCHITECTURES 75-virtual)
        add_library(data STATIC empty.cpp)
        add_subdirectory(elsewhere)
        foreach(library launcher launcher_static launcher_runtime launcher_runtime_static)
          if(TARGET cubin::${{library}})
            add_executable(with_${{library}} main.cpp)
            target_link_libraries(with_${{library}} PRIVATE data cubin::${{library}} cubin::compiler_static)
          endif()
        endforeach()
    """,
    )
    tool.write("a project/elsewhere/CMakeLists.txt", "cubin_embed(data NAME kernels FILE $<TARGET_OBJECTS:ptx>)")
    tool.write("a project/empty.cpp", "")
    tool.write(
        "a project/main.cpp",
        """
        #include <cstdio>
        #include <cubin/compiler.hpp>
        #include <cubin/launcher.hpp>
        #include "kernels.h"
        const cubin::EmbeddedModule module(kernels, kernels_end);
        int main() try {
          cubin::compiler::Request request{"#include <a.h>", "k.cu", "sm_80"};
          request.headers["a.h"] = "__global__ void k() {}";
          if (cubin::compiler::compile(request).cubin.empty()) return 1;
          module.kernel("nothing").launch({});
          (void)module.kernel("absent");
        } catch (const cubin::Error& error) { std::puts(error.what()); }
    """,
    )
    configure(tool, prefix, "a project", "-DCMAKE_CUDA_ARCHITECTURES=75")
    quietly(tool, "cmake", "--build", "out dir", "--parallel", "2")
    programs = sorted((tool.directory / "out dir").glob("with_*"))
    assert len(programs) >= 2
    for program in programs:
        by_driver = b"CUDA_ERROR_NOT_FOUND" if gpu == "cuda" else b"no NVIDIA driver"
        by_runtime = b"cudaErrorSymbolNotFound" if gpu == "cuda" else b"cudaErrorInsufficientDriver"
        assert (by_runtime if "runtime" in program.name else by_driver) in tool.shell(program)


def test_specs_become_ctest_tests(tool, prefix):
    write_project(
        tool,
        "NONE",
        """
        enable_testing()
        cubin_add_cubin(image SOURCE k.cu ARCHITECTURES 90a)
        cubin_add_tests(SPECS specs DEVICE cpu)
        cubin_add_tests(SPECS specs/good.json PREFIX gpu.)
    """,
    )
    tool.write("a project/k.cu", "__global__ void k() {}")
    tool.write("a project/specs/good.json", add_one())
    tool.write("a project/specs/deep/bad.json", add_one(y={"expect": "x[i]"}))
    tool.write("a project/specs/skipped.json", add_one(requires={"device": "cuda"}))
    tool.write("a project/specs/metadata.json", {"options": {"module": "not a spec"}})
    configure(tool, prefix, "a project")
    quietly(tool, "cmake", "--build", "out dir")
    assert "sm_90a" in tool("inspect", "out dir/image.cubin").stdout
    log = tool.attempt("ctest", "--test-dir", "out dir", "-E", "gpu").stdout.decode()
    assert dict(re.findall(r"Test +#\d+: (\S+) [. *]+(\w+)", log)) == {
        "specs/deep/bad": "Failed",
        "specs/good": "Passed",
        "specs/skipped": "Skipped",
    }
    assert tool.shell("ctest", "--test-dir", "out dir", "--show-only=json-v1").count(b"RESOURCE_LOCK") == 1


@pytest.mark.parametrize(
    ("call", "phrase"),
    [
        ("cubin_add_cubin(a SOURCE k.cu ARCHITECTURES 80 90)", "one real architecture"),
        ("cubin_add_ptx(a SOURCE k.cu ARCHITECTURES hopper)", "not an architecture"),
        ("cubin_add_fatbin(a SOURCES k.cu)", "does not know the arguments"),
        ("cubin_embed(a NAME my-name FILE f)", "not a C identifier"),
        ("cubin_embed(a NAME n)", "either FILE or IMAGE"),
    ],
)
def test_wrong_calls_are_refused(tool, prefix, call, phrase):
    write_project(tool, "NONE", call)
    assert (
        phrase.encode() in tool.attempt("cmake", "-S", "a project", "-B", "out", f"-DCMAKE_PREFIX_PATH={prefix}").stderr
    )


def test_the_makefile_sample_builds_through_pkg_config(tool, prefix, gpu):
    environment = {"PKG_CONFIG_PATH": str(next(prefix.glob("lib*/**/pkgconfig")))}
    tool.shell("pkg-config", "--version")
    quietly(tool, "make", "-f", SAMPLES / "makefile" / "Makefile", **environment)
    quietly(tool, "make", "-f", SAMPLES / "makefile" / "Makefile", "--question", **environment)
    check_sample(tool, gpu, "./sample_makefile")


@pytest.mark.parametrize("library", ["c", "c_static"])
def test_a_project_without_cpp_links_the_c_api(tool, prefix, library):
    write_project(tool, "C", f"add_executable(app main.c)\ntarget_link_libraries(app PRIVATE cubin::{library})")
    tool.write(
        "a project/main.c",
        """#include <cubin/launcher.h>
        int main(void) { cubin_module* module; return cubin_module_load("", 0, &module) != CUBIN_INVALID; }""",
    )
    configure(tool, prefix, "a project")
    quietly(tool, "cmake", "--build", "out dir")
    tool.shell("out dir/app")


def test_the_embed_directive_sample_builds_by_itself(tool, prefix, gpu):
    tool.shell("clang++-19", "--version")
    configure(tool, prefix, SAMPLES / "embed_directive", "-DCMAKE_CXX_COMPILER=clang++-19")
    quietly(tool, "cmake", "--build", "out dir")
    assert "add_one" in tool("inspect", "out dir/sample_embed_directive").expect(0).stdout
    check_sample(tool, gpu, "out dir/sample_embed_directive")


@pytest.mark.parametrize(
    "command",
    [["object"], ["c"], ["header"], ["nvrtc"], ["file", IMAGES / "basic.ptx"], ["file", FATBIN]],
    ids=lambda command: command[0],
)
def test_samples(tool, build_dir, gpu, command):
    check_sample(tool, gpu, build_dir / "tests" / "bin" / f"sample_{command[0]}", *command[1:])


@pytest.mark.gpu
@pytest.mark.skipif(not importlib.util.find_spec("triton"), reason="needs Triton")
def test_the_triton_sample(tool, build_dir):
    sm = re.search(r"cuda:0 +sm_(\d+)", tool("devices").stdout)[1]
    arguments = (
        tool.shell(sys.executable, SAMPLES / "triton" / "export_kernel.py", "add_one.cubin", sm).decode().split()
    )
    check_sample(tool, "cuda", build_dir / "tests" / "bin" / "sample_triton", *arguments)


@pytest.mark.gpu
@pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="needs PyTorch")
def test_the_pytorch_sample(tool, build_dir):
    library = build_dir / "tests" / "bin" / "libsample_pytorch.so"
    check_sample(tool, "cuda", sys.executable, SAMPLES / "pytorch" / "add_one.py", library)


@pytest.mark.gpu
@pytest.mark.parametrize("sample", ["object", "header", "nvrtc"])
def test_compute_sanitizer_has_no_complaint(tool, build_dir, sample):
    done = tool.attempt("compute-sanitizer", build_dir / "tests" / "bin" / f"sample_{sample}")
    if b"Device not supported" in done.stdout:
        pytest.skip("compute-sanitizer does not work on this machine")
    assert RESULT in done.stdout
    assert b"ERROR SUMMARY: 0 errors" in done.stdout
