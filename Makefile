# Shortcuts for the CMake build. Pass options to CMake with CMAKE_FLAGS, and to pytest with TEST_FLAGS.

BUILD ?= build
PREFIX ?= /usr/local
CMAKE_FLAGS ?=
TEST_FLAGS ?=
# Which benchmarks; all by default.
BENCH ?=
# Which fuzzing targets, all by default, and how long each runs.
FUZZ ?=
FUZZ_SECONDS ?= 300
# The system's interpreter is the one that sees the system's python3-pytest.
PYTHON ?= /usr/bin/python3

CUDA_ROOT = $(shell tools/setup/find-cuda.sh "$(BUILD)")
GENERATOR = $(if $(wildcard $(BUILD)/CMakeCache.txt),,$(if $(shell command -v ninja),-G Ninja))
CONFIGURE = cmake -S . -B "$(BUILD)" $(GENERATOR) --log-level=WARNING -DCUDAToolkit_ROOT="$(CUDA_ROOT)" $(CMAKE_FLAGS)
COMPILE = cmake --build "$(BUILD)" --parallel "$$(nproc)"
SANITIZE = CUDAToolkit_ROOT="$(CUDA_ROOT)" tools/sanitize.sh "$(BUILD)"
WITH_TOOLS = PATH="$(CUDA_ROOT)/bin:$$PATH:$(abspath $(BUILD))/peers/cuda/bin"

.PHONY: all install package wheel setup demo test sanitize fuzz bench lint format clean setup-test test-programs
.NOTPARALLEL:

all:
	@$(CONFIGURE) || { echo "If packages are missing, \`make setup\` installs them." >&2; exit 1; }
	@$(COMPILE) --target cubin_shipped

install: all
	@cmake --install "$(BUILD)" --prefix "$(PREFIX)" --strip

# One portable build gives the wheel, the tarball and the .deb.
package wheel:
	@tools/setup/install-packages.sh package
	@tools/setup/install-cuda.sh "$(BUILD)"
	@CUDAToolkit_ROOT="$$(tools/setup/find-cuda.sh "$(BUILD)")" tools/package/build-portable.sh "$(BUILD)"

setup:
	@tools/setup/install-packages.sh build
	@tools/setup/install-cuda.sh "$(BUILD)"

setup-test:
	@tools/setup/install-packages.sh build test package
	@tools/setup/install-cuda.sh "$(BUILD)"
	@PYTHON="$(PYTHON)" tools/setup/install-peers.sh "$(BUILD)"

demo: setup all
	@PATH="$(CUDA_ROOT)/bin:$$PATH" samples/demo.sh "$(BUILD)"

test-programs: setup-test
	@$(CONFIGURE) -DCUBIN_BUILD_TESTS=ON -DCUBIN_TEST_PYTHON="$(PYTHON)"
	@$(COMPILE)

test: test-programs
	@$(WITH_TOOLS) $(PYTHON) -m pytest tests --numprocesses=auto --maxprocesses=8 --build-dir="$(BUILD)" $(TEST_FLAGS)

sanitize: setup-test
	@tools/setup/install-packages.sh sanitize
	@$(SANITIZE) check

fuzz: setup-test
	@tools/setup/install-packages.sh sanitize
	@$(SANITIZE) fuzzer
	@tests/fuzz/run.sh "$(BUILD)/fuzz" $(FUZZ_SECONDS) $(FUZZ)

bench: test-programs
	@tools/setup/install-packages.sh bench
	@$(WITH_TOOLS) $(PYTHON) tests/benchmark/run.py "$(BUILD)" $(BENCH)

# Needs the build of `make test`, for its compile commands and generated headers.
lint:
	@tools/setup/install-packages.sh lint
	@PYTHON="$(PYTHON)" tools/lint.sh "$(BUILD)"

format:
	@tools/lint.sh "$(BUILD)" --fix-format

clean:
	rm -rf "$(BUILD)"
