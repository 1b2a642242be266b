"""The pytest plug-in. Every run of pytest loads it, so it only adds options until it is asked for."""

from __future__ import annotations

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("cubin-tool")
    group.addoption("--cubin-specs", action="store_true", help="collect every JSON file that is a spec of cubin-tool")
    group.addoption("--cubin-device", metavar="DEVICE", help="where specs run, such as cpu or cuda:1")
    group.addoption("--cubin-options", metavar="OPTIONS", default="", help="more options of `cubin-tool run`")
    parser.addini("cubin_specs", "patterns of the files to collect as specs, relative to the root", type="args")
    parser.addini("cubin_options", "options of `cubin-tool run`", type="args")


def pytest_configure(config: pytest.Config) -> None:
    if config.getoption("cubin_specs") or config.getini("cubin_specs"):
        from . import _collecting

        config.addinivalue_line("markers", "cubin_spec: a case of a spec of cubin-tool")
        config.pluginmanager.register(_collecting)
