"""The CMake functions of the installed package."""

import json
import re

import pytest
from cmake_projects import HAS_KERNEL, configure, quietly, write_project
from specs import FATBIN, add_one, buffer

GENERATORS = pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles", "Ninja Multi-Config"])


def built(tool, name):
    [path] = (tool.directory / "out dir").rglob(name)
    return path


def ctest(tool, *options):
    """The outcome of each test, by its name."""
    log = tool.attempt("ctest", "--test-dir", "out dir", *options).stdout.decode()
    return dict(re.findall(r"Test +#\d+: (.+?) \.+[ *]+(\w+)", log))


@GENERATORS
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


LINKED = """
    add_library(base INTERFACE)
    target_include_directories(base INTERFACE "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/my include>")
    target_compile_definitions(base INTERFACE [[TEXT="a, b$HOME\\n"]] "VALUE=${VALUE}")
    target_compile_features(base INTERFACE cxx_std_20)
    cubin_add_fatbin(image SOURCES k.cu deep/k.cu ARCHITECTURES 90 LINK_LIBRARIES later)
    add_library(later INTERFACE)
    target_link_libraries(later INTERFACE base)
    target_compile_options(later INTERFACE "SHELL:-D OPTION" $<$<COMPILE_LANGUAGE:CXX>:-DFOR_HOST>)
"""
CALLER = r"""
    #include <twice.h>
    #if !defined(OPTION) || defined(FOR_HOST) || __cplusplus < 202002
    #error
    #endif
    static_assert(sizeof TEXT == sizeof "a, b$HOME\n");
    extern "C" __global__ void k(int* y) { *y = twice(VALUE); }
"""


def write_linked_project(tool):
    write_project(tool, "CXX", LINKED)
    tool.write("a project/my include/twice.h", "__device__ int twice(int);")
    tool.write("a project/k.cu", CALLER)
    tool.write("a project/deep/k.cu", "__device__ int twice(int x) { return 2 * x; }")


def spec_for(module, expected):
    launch = {"kernel": "k", "grid": 1, "block": 1, "args": ["y"]}
    return {"module": str(module), "buffers": {"y": buffer("i32", 1, expect=expected)}, "launches": [launch]}


@GENERATORS
def test_sources_are_linked_with_their_libraries_requirements(tool, prefix, generator):
    def build():
        return sorted(re.findall("Compiling|Linking", quietly(tool, "cmake", "--build", "out dir")))

    write_linked_project(tool)
    launcher = tool.write("launcher", f'#!/bin/sh\necho "$1" >>{tool.directory}/launched\nexec "$@"\n')
    launcher.chmod(0o755)
    configure(tool, prefix, "a project", "-G", generator, "-DVALUE=3", f"-DCMAKE_CUDA_COMPILER_LAUNCHER=env;{launcher}")
    assert build() == ["Compiling", "Compiling", "Linking"]
    assert (tool.directory / "launched").read_text().count("nvcc\n") == 2
    tool.check(spec_for(built(tool, "image.fatbin"), 6), "--arch", "sm_90").expect(0)
    configure(tool, prefix, "a project")
    assert build() == []
    (tool.directory / "a project/my include/twice.h").touch()
    assert build() == ["Compiling", "Linking"]
    configure(tool, prefix, "a project", "-DVALUE=4")
    assert build() == ["Compiling", "Compiling", "Linking"]


@pytest.mark.gpu
def test_linked_sources_run(tool, prefix, run_on_gpu):
    write_linked_project(tool)
    lists = tool.directory / "a project/CMakeLists.txt"
    lists.write_text(lists.read_text().replace("ARCHITECTURES 90", "ARCHITECTURES native"))
    configure(tool, prefix, "a project", "-DVALUE=3")
    quietly(tool, "cmake", "--build", "out dir")
    run_on_gpu(spec_for(built(tool, "image.fatbin"), 6)).expect(0)


def test_requirements_for_cuda_apply_once_it_is_enabled(tool, prefix):
    body = """
        add_library(base INTERFACE)
        target_compile_options(base INTERFACE $<$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>:-DNAME=k>
                                              $<$<COMPILE_LANGUAGE:CXX>:-Werror>)
        cubin_add_cubin(image SOURCES k.cu l.cu LINK_LIBRARIES base)
    """
    write_project(tool, "CXX CUDA", body)
    tool.write("a project/k.cu", '__device__ int one(); extern "C" __global__ void NAME(int* y) { *y = one(); }')
    tool.write("a project/l.cu", "__device__ int one() { return 1; }")
    configure(tool, prefix, "a project", "-GNinja", "-DCMAKE_CUDA_ARCHITECTURES=80", "-DCMAKE_CUDA_FLAGS=-Wall")
    quietly(tool, "cmake", "--build", "out dir")
    tool.check(spec_for(built(tool, "image.cubin"), 1), "--arch", "sm_80").expect(0)


@GENERATORS
def test_each_configuration_has_its_flags(tool, prefix, generator):
    write_project(
        tool, "NONE", "cubin_add_ptx(image SOURCE k.cu ARCHITECTURES 80 OPTIONS $<$<CONFIG:Debug>:-D;ONES=1111>)"
    )
    tool.write("a project/k.cu", "__global__ void k(int* y) { *y = VALUE; }")
    flags = ["-DCMAKE_CUDA_FLAGS_DEBUG=-G -DVALUE=ONES", "-DCMAKE_CUDA_FLAGS_RELEASE='-DVALUE=(4444>>1)'  -O3"]
    for name, value in (("Debug", "1111"), ("Release", "2222")):
        configure(tool, prefix, "a project", "-G", generator, f"-DCMAKE_BUILD_TYPE={name}", *flags)
        quietly(tool, "cmake", "--build", "out dir", "--config", name)
        ptx = built(tool, f"{name}/image.ptx" if "Multi" in generator else "image.ptx").read_text()
        assert (value in ptx, "sm_80, debug" in ptx) == (True, name == "Debug")


def test_specs_may_have_any_name_and_encoding(tool, prefix):
    body = """
        enable_testing()
        cubin_add_tests(SPECS "in [1]" "one[.json" "two.json" DEVICE cpu)
    """
    write_project(tool, "NONE", body)
    names = ["in [1]/a[", "in [1]/b[n=1]", "in [1]/c]", "in [1]/d", "one[", "two"]
    for name in names:
        tool.write(f"a project/{name}.json", add_one())
    words = "caf\u00e9; \u4e2d\u6587 \U0001f600 ["
    for encoding in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"):
        for name, value in (("spec", add_one(description=words)), ("other", {"about": words, "list": [1]})):
            text = "// A comment\r\n" + json.dumps(value, indent=1, ensure_ascii=False)
            tool.write(f"a project/in [1]/{name}-{encoding}.json", text.encode(encoding))
        names.append(f"in [1]/spec-{encoding}")
    configure(tool, prefix, "a project", "-GNinja")
    assert "Configuring" not in quietly(tool, "cmake", "--build", "out dir")
    assert ctest(tool) == dict.fromkeys(names, "Passed")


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
    assert ctest(tool, "-E", "gpu") == {
        "specs/deep/bad": "Failed",
        "specs/good": "Passed",
        "specs/skipped": "Skipped",
    }
    assert tool.shell("ctest", "--test-dir", "out dir", "--show-only=json-v1").count(b"RESOURCE_LOCK") == 1


@GENERATORS
def test_an_audit_becomes_a_test(tool, prefix, generator):
    body = """
        enable_testing()
        cubin_add_cubin(image SOURCE k.cu ARCHITECTURES 90)
        cubin_add_audit(sound TARGETS image library REQUIRE_ARCHITECTURES 90-real REQUIRE_KERNELS k MAX_REGISTERS 32
                        MAX_STACK 0 MAX_SIZE 100000 REPORT "the report.json" LABELS release)
        add_library(library STATIC)
        set_target_properties(library PROPERTIES LINKER_LANGUAGE C)
        cubin_embed(library NAME kernels IMAGE image)
        cubin_add_audit(lacking TARGETS library REQUIRE_ARCHITECTURES 90 100)
        cubin_add_audit(hungry TARGETS image MAX_REGISTERS 1)
        cubin_add_audit(same FILES shipped BASELINE base.json)
    """
    write_project(tool, "C", body)
    tool.write("a project/k.cu", 'extern "C" __global__ void k(int* y) { *y = 7; }')
    tool.write("a project/shipped/k.fatbin", FATBIN.read_bytes())
    tool("audit", "a project/shipped", "--json", "a project/base.json").expect(0)
    configure(tool, prefix, "a project", "-G", generator)
    quietly(tool, "cmake", "--build", "out dir", "--config", "Release")
    outcomes = {"sound": "Passed", "lacking": "Failed", "hungry": "Failed", "same": "Passed"}
    assert ctest(tool, "-C", "Release") == outcomes
    log = built(tool, "LastTest.log").read_text()
    assert "no image for 100" in log
    assert json.loads(built(tool, "the report.json").read_text())["version"] == 1
    assert ctest(tool, "-C", "Release", "-L", "release") == {"sound": "Passed"}


@pytest.mark.parametrize(
    ("call", "phrase"),
    [
        ("cubin_add_cubin(a SOURCE k.cu ARCHITECTURES 80 90)", "one real architecture"),
        ("cubin_add_ptx(a SOURCE k.cu ARCHITECTURES hopper)", "not an architecture"),
        ("cubin_add_fatbin(a FILES k.cu)", "does not know the arguments"),
        ("cubin_add_fatbin(a ARCHITECTURES 90)", "needs SOURCES"),
        ("cubin_add_ptx(a SOURCES k.cu l.cu)", "PTX cannot be linked"),
        ("cubin_add_fatbin(a SOURCES k.cu l.cu ARCHITECTURES 80 90-virtual)", "would be no code for 90-virtual"),
        ("cubin_add_audit(a MAX_STACK 0)", "needs TARGETS or FILES"),
        ("cubin_add_audit(a FILES f MAX_STACK ${UNSET})", "needs MAX_STACK"),
        ('cubin_add_audit(a FILES f BASELINE "")', "needs BASELINE"),
        ("cubin_add_audit(a FILES f LABELS gpu MAX_REGISTER 1)", "the keyword MAX_REGISTER"),
        ("cubin_embed(a NAME my-name FILE f)", "not a C identifier"),
        ("cubin_embed(a NAME n)", "either FILE or IMAGE"),
    ],
)
def test_wrong_calls_are_refused(tool, prefix, call, phrase):
    write_project(tool, "NONE", call)
    assert (
        phrase.encode() in tool.attempt("cmake", "-S", "a project", "-B", "out", f"-DCMAKE_PREFIX_PATH={prefix}").stderr
    )
