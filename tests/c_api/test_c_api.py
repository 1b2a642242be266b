"""The C API, and what the libraries ask of the programs and modules that link them."""

import os
import re

import pytest
from conftest import IMAGES, ROOT

HEADER = ROOT / "lib" / "c_api" / "include" / "cubin" / "launcher.h"
INCLUDES = [f"-I{ROOT}/lib/{module}/include" for module in ("c_api", "compiler", "launcher", "support")]


def exports(tool, library):
    return set(tool.shell("nm", "-D", "--defined-only", "--format=just-symbols", library).decode().split())


@pytest.mark.parametrize("name", ["launching", "queries", "compiling", "errors"])
def test_from_c(tool, build_dir, name):
    programs = build_dir / "tests" / "bin"
    environment = {**os.environ, "LD_LIBRARY_PATH": str(programs / "new_driver")}
    done = tool.attempt(programs / "c-api-tests", name, IMAGES / "basic.ptx", env=environment, text=True)
    assert (done.returncode, done.stdout + done.stderr) == (0, "")


def test_the_library_exports_exactly_the_headers_functions(tool, build_dir):
    declared = set(re.findall(r"^\w[^(\n]*\b(cubin_\w+)\(", HEADER.read_text(), re.MULTILINE))
    assert exports(tool, build_dir / "lib" / "libcubin_c.so") == declared


def test_the_version_macro_is_the_tools(tool, build_dir):
    source = tool.write("version.c", "#include <cubin/launcher.h>\nCUBIN_VERSION_STRING")
    expanded = tool.shell("gcc", "-std=c99", "-pedantic", "-E", "-P", *INCLUDES, f"-I{build_dir}/include", source)
    assert expanded.split()[-1].decode() == '"{}"'.format(tool("--version").stdout.split()[1])


def test_a_module_with_hidden_visibility_exports_nothing_of_the_static_libraries(tool, build_dir):
    """With no linker option, and whether the code uses inline members or not."""
    source = tool.write(
        "module.cpp",
        """#include <cubin/launcher.h>
        #include <cubin/compiler.hpp>
        #include <cubin/launcher.hpp>
        extern "C" __attribute__((visibility("default"))) int entry(const cubin::compiler::Request& request) try {
          cubin::Module(cubin::compiler::compile(request).ptx.data(), 1).kernel("k").launch({}, 1);
          return cubin_version();
        } catch (const cubin::CudaError& error) { return error.code(); }""",
    )
    flags = ["-std=c++17", "-fPIC", "-fvisibility=hidden", *INCLUDES, f"-I{build_dir}/include"]
    archives = [build_dir / "lib" / f"libcubin_{name}.a" for name in ("launcher", "compiler", "c")]
    tool.shell("g++", *flags, "-c", source)
    tool.shell("g++", "-shared", "module.o", *archives, "-Wl,--no-undefined", "-ldl", "-pthread", "-o", "module.so")
    own = set(tool.shell("nm", "--defined-only", "--format=just-symbols", "module.o").decode().split())
    exported = exports(tool, "module.so")
    assert "entry" in exported
    assert {symbol for symbol in exported if "cubin" in symbol or symbol not in own} == set()


def test_a_tensor_of_another_dlpack_version_is_not_read(tool, build_dir):
    headers = build_dir / "peers" / "tvm" / "tvm_ffi" / "include"
    if not headers.exists():
        pytest.skip("needs the DLPack 1 header of tvm-ffi")
    source = tool.write(
        "tensor.cpp",
        """#include <cstdio>
        #include <cubin/dlpack.hpp>
        int main() {
          DLManagedTensorVersioned tensor{{}, nullptr, nullptr, 0, {nullptr, {kDLCUDA, 0}, 0, {}, nullptr, nullptr, 8}};
          for (const unsigned major : {0, 1, 2}) try {
            tensor.version = {major, 99};
            std::printf("%p\\n", cubin::KernelArgument<DLManagedTensorVersioned*>::convert(&tensor));
          } catch (const cubin::Error& error) { std::puts(error.what()); }
        }""",
    )
    tool.shell("g++", "-std=c++17", *INCLUDES, f"-I{headers}", source)
    refusal = "a tensor is of DLPack version {}, but this program reads version 1"
    assert tool.shell("./a.out").decode().splitlines() == [refusal.format(0), "0x8", refusal.format(2)]
