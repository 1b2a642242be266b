"""The installed package, moved elsewhere and used as an application uses it: CMake, pkg-config and the samples."""

import importlib.util
import re
import shutil
import sys

import pytest
from cmake_projects import HAS_KERNEL, configure, quietly, write_project
from conftest import CASES, IMAGES, ROOT
from specs import FATBIN, add_one

SAMPLES = ROOT / "samples" / "launch"
RESULT = b"add_one(1, 2, 3) = 2, 3, 4"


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


@pytest.mark.parametrize("options", [[], ["-DCMAKE_DISABLE_FIND_PACKAGE_LLVM=ON"]])
def test_a_project_that_uses_only_the_launcher_compiles_only_that(tool, options):
    tool.write("user/main.cpp", "int main() {}")
    lines = f"""cmake_minimum_required(VERSION 3.25)
        project(user CXX)
        add_subdirectory("{ROOT}" cubin)
        add_executable(app main.cpp)
        target_link_libraries(app PRIVATE cubin::launcher)"""
    tool.write("user/CMakeLists.txt", lines)
    quietly(tool, "cmake", "-S", "user", "-B", "out", "-GNinja", *options)
    commands = quietly(tool, "ninja", "-C", "out", "-t", "commands")
    modules = set(re.findall(r"cubin/modules/(\w+)/CMakeFiles", commands))
    assert modules == {"container", "launcher", "names", "numeric", "ptx", "support"}
    assert "llvm" not in commands.replace(str(tool.directory), "").lower()


def test_the_man_page_has_each_commands_help(tool, prefix):
    page = (prefix / "share" / "man" / "man1" / "cubin-tool.1").read_text()
    assert {"run", "capture", "objcopy"} < set(re.findall(r"^\.SS (\w+)", page, re.M))
    assert r"\-\-keep\-allocator" in page


def test_the_notices_of_what_is_linked_are_installed(prefix):
    if not shutil.which("dpkg-query"):
        pytest.skip("needs libraries from Debian's packages")
    notices = prefix / "share" / "doc" / "cubin-tool" / "notices"
    for name in ("cli11", "fmt", "gcc", "llvm", "lz4", "minizip", "nlohmann-json", "xxhash", "zlib", "zstd"):
        assert any("icense" in path.read_text() for path in (notices / name).iterdir()), name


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
