# A GitHub Actions workflow for a repository with specs under tests/specs. The repository's variable
# CUBIN_TOOL_WHEEL is the URL of cubin-tool's wheel. No runner needs a CUDA Toolkit.
name: kernels
on: [push, pull_request]

env:
  WHEEL: ${{ vars.CUBIN_TOOL_WHEEL }}
  CUBIN_CACHE_DIR: ${{ github.workspace }}/.cubin-cache

jobs:
  without-gpu:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: pip install "cubin-tool[cu13] @ $WHEEL"
      - uses: actions/cache@v4
        with:
          path: .cubin-cache
          key: kernels-${{ github.sha }}
          restore-keys: kernels-
      - name: Every spec compiles, and fits the GPU that is shipped for
        run: cubin-tool check tests/specs --arch sm_90 --strict
      - name: The kernels are right, stay in bounds and have no races
        run: cubin-tool run tests/specs --device cpu --junit cpu.xml
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: cpu
          path: cpu.xml

  on-gpu:
    needs: without-gpu
    runs-on: [self-hosted, linux, gpu]
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: pip install "cubin-tool[cu13] @ $WHEEL"
      # Naming the device, and --no-skips, make a runner that has lost its GPU fail instead of pass.
      - run: cubin-tool run tests/specs --device cuda:all --no-skips --shard ${{ matrix.shard }}/2 --junit gpu.xml
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: gpu-${{ matrix.shard }}
          path: gpu.xml
