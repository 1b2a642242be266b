"""audit on NVIDIA's libraries, beside cubloaty."""

import json
import subprocess
import sys

from measure import SkippedError, need

LIBRARIES = ["libcurand.so", "libcublas.so", "libcufft.so", "libcusparse.so", "libnccl.so", "libcublasLt.so"]


def install_cubloaty(bench):
    home = bench.build / "cubloaty"
    if not (home / "bin" / "cubloaty").exists():
        bench.run([sys.executable, "-m", "venv", home])
        if subprocess.run([home / "bin" / "pip", "install", "--quiet", "cubloaty"], check=False).returncode != 0:
            raise SkippedError("needs cubloaty, from PyPI")
    return home / "bin" / "cubloaty"


def run(bench):
    toolkit = need("nvcc").resolve().parent.parent
    paths = [path for name in LIBRARIES if (path := next(toolkit.glob(f"lib*/{name}"), None))]
    if not paths:
        raise SkippedError("needs NVIDIA's math libraries")
    cubloaty = install_cubloaty(bench)
    for path in paths:
        ours = [bench.tool, "audit", path]
        bench.as_long(f"{path.name}, against cubloaty", *bench.medians([ours, [cubloaty, path]], rounds=3), at_most=0.5)
        images = json.loads(subprocess.check_output([bench.tool, "inspect", path, "--images", "--json"]))["images"]
        largest = max(image["size"] for image in images) >> 20
        detail = f"{largest} of {path.stat().st_size >> 20} MiB"
        bench.hold("  its peak memory", bench.peak_mebibytes(ours), "MiB", detail, at_most=2 * largest + 96)
