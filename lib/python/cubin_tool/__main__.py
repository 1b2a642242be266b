"""`python -m cubin_tool`, which becomes the tool itself."""

import os
import signal
import sys

from ._errors import Error
from ._installation import tool_path


def main() -> None:
    # Python ignores these, and the tool would inherit that.
    for ignored in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored, signal.SIG_DFL)
    try:
        tool = str(tool_path())
        os.execv(tool, [tool, *sys.argv[1:]])
    except (Error, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(3)


if __name__ == "__main__":
    main()
