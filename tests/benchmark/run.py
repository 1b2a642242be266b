"""usage: run.py BUILD_DIR [BENCHMARK...]

Times whole processes, each beside its peer, taking turns so that both meet the same load.
Exits 1 if a target is missed.
"""

import os
import sys
import tempfile
from pathlib import Path

import auditing
import capturing
import checks
import compiling
import cpu_device
import embedding
import gpu_references
import growth
import launching
import mutation
import on_gpu
import pocl
import python_launching
import references
from measure import Bench, SkippedError

BENCHMARKS = {
    "embed": embedding.embed,
    "inspect": embedding.inspect,
    "audit": auditing.run,
    "cpu": cpu_device.run,
    "triton": cpu_device.triton,
    "checks": checks.run,
    "pocl": pocl.run,
    "references": references.run,
    "jobs": compiling.jobs,
    "cache": compiling.cache,
    "growth": growth.run,
    "mutation": mutation.run,
    "launch": launching.run,
    "python": python_launching.run,
    "run": on_gpu.run,
    "gpu-references": gpu_references.run,
    "choice": gpu_references.choice,
    "loop": on_gpu.loop,
    "data": on_gpu.data,
    "timing": on_gpu.timing,
    "capture": capturing.run,
}


def main(build, names):
    if unknown := set(names) - set(BENCHMARKS):
        sys.exit(f"there is no benchmark {', '.join(unknown)}; there are {', '.join(BENCHMARKS)}")
    missed = 0
    for name in names or BENCHMARKS:
        print(f"\n== {name}")
        with tempfile.TemporaryDirectory(dir=build) as scratch:
            os.environ["CUBIN_CACHE_DIR"] = f"{scratch}/cache"
            bench = Bench(build, Path(scratch))
            try:
                BENCHMARKS[name](bench)
            except SkippedError as reason:
                print(f"  skipped: {reason}")
            missed += bench.missed
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve(), sys.argv[2:]))
