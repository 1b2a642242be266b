"""What the tests of the installed package share: a project that uses it."""

import os

HAS_KERNEL = """
#include <cstdio>
#include <cubin/launcher.hpp>
#include "kernels.h"
int main() { return std::fwrite(kernels, 1, kernels_size, stdout) != kernels_size; }
"""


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
