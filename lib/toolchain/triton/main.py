"""Compiles the Triton kernel that request.json names, without a GPU, and describes the outcome in result.json.

Both are in the folder that is the only argument.
"""

import json
import os
import sys
from pathlib import Path

OLDEST_PYTHON = (3, 9)


def main() -> None:
    scratch = Path(sys.argv[1])
    if sys.version_info < OLDEST_PYTHON:
        message = sys.executable + " is older than Python 3.9; CUBIN_PYTHON chooses another"
        (scratch / "result.json").write_text(json.dumps({"error": {"kind": "unsupported", "message": message}}))
        return

    from cubin_triton.compiler import answer

    # The user's code must not import this folder's files, or see another program's arguments.
    sys.path[:] = [folder for folder in sys.path if Path(folder).resolve() != Path(__file__).resolve().parent]
    request = json.loads((scratch / "request.json").read_bytes())
    sys.argv[:] = [request["path"]]
    (scratch / "result.json").write_text(json.dumps(answer(request, scratch)), encoding="utf-8")

    # Nothing is left to do, so neither the interpreter's teardown nor a thread of the user's is waited for.
    sys.stdout.flush()
    os._exit(0)


if __name__ == "__main__":
    main()
