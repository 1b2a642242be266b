"""Calls the functions that specs name, for as long as one worker lives. interpreter.hpp describes the messages.

The only argument is the folder through which arrays cross, as .npy files.
"""

from __future__ import annotations

import faulthandler
import json
import os
import socket
import sys
from pathlib import Path
from typing import Any


class Channel:
    """Lines of JSON, on the socket that was standard input."""

    def __init__(self) -> None:
        self.stream = socket.socket(fileno=os.dup(0)).makefile("rwb")

    def receive(self) -> Any:
        line = self.stream.readline()
        if not line:
            os._exit(0)  # Without waiting for a thread of the user's.
        return json.loads(line)

    def ask(self, message: dict[str, Any]) -> Any:
        self.stream.write(json.dumps(message, ensure_ascii=False).encode(errors="replace") + b"\n")
        self.stream.flush()
        return self.receive()


def silence_standard_streams() -> None:
    """Only the stack of a crash still goes to the log."""
    faulthandler.enable(os.dup(2))
    nowhere = os.open(os.devnull, os.O_RDWR)
    for stream in range(3):
        os.dup2(nowhere, stream)


def main() -> None:
    from cubin_reference.server import Server

    channel = Channel()
    server = Server(Path(sys.argv[1]), channel.ask)
    # The user's code must not import this folder's files, see another program's arguments, or gain a __pycache__.
    sys.path[:] = [folder for folder in sys.path if Path(folder).resolve() != Path(__file__).resolve().parent]
    sys.argv[:] = [""]
    sys.dont_write_bytecode = True
    silence_standard_streams()
    request = channel.receive()
    while True:
        request = channel.ask(server.answer(request))


if __name__ == "__main__":
    main()
