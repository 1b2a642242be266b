"""The specs in cases/. expected.tsv gives each one's device, exit code, and words that its output must hold."""

import csv

import pytest
from conftest import CASES, ROOT

PROBLEM_KINDS = {"mismatch", "unwritten", "overrun", "modified", "assert", "fault", "timeout", "race"}

with open(CASES / "expected.tsv", newline="") as table:
    ROWS = list(csv.DictReader(table, delimiter="\t"))


def marks_of(row):
    return [pytest.mark.triton] if row["case"] == "modules/triton_source" else []


def rows_for(device):
    marks = [pytest.mark.gpu] if device == "cuda" else []
    wanted = ("any", "gpu" if device == "cuda" else device)
    return [
        pytest.param(row, device, marks=marks + marks_of(row), id=f"{device}-{row['case']}")
        for row in ROWS
        if row["device"] in wanted
    ]


def options_of(row):
    return [] if row["options"] == "-" else row["options"].split()


def check_words(row, outcome):
    stem = row["case"].partition("/")[2]
    words = [] if row["says"] == "-" else row["says"].lower().split(",")
    for word in words:  # A word must come from the message, not from the spec's name.
        assert word in (outcome.text.lower() if ".json" in word else outcome.text.lower().replace(stem, ""))
    for kind in PROBLEM_KINDS.intersection(words):
        assert kind in outcome.kinds


@pytest.mark.parametrize(("row", "device_name"), rows_for("cpu") + rows_for("cuda"))
def test_run(tool, row, device_name):
    outcome = tool.reported("run", CASES / f"{row['case']}.json", "--device", device_name, *options_of(row))
    check_words(row, outcome.expect(int(row["exit"])))


@pytest.mark.parametrize(
    "row", [pytest.param(row, marks=marks_of(row), id=row["case"]) for row in ROWS if row["device"] != "cpu"]
)
def test_check_accepts_and_refuses_the_same_specs(tool, row):
    # Only with an architecture does check ask for an image that runs on it.
    architecture = ["--arch", "sm_90"] if row["case"] == "refuse/other_architecture" else []
    outcome = tool.check(CASES / f"{row['case']}.json", *options_of(row), *architecture)
    if row["case"].startswith("fail/"):
        outcome.expect(0)
    else:
        check_words(row, outcome.expect(int(row["exit"])))


def test_samples_pass(run):
    assert len(run(ROOT / "samples" / "specs", "--strict").expect(0).cases) >= 9


def test_the_failing_sample_says_why(run):
    run(ROOT / "samples" / "failing").expect(1, "232 of 1000 elements of y were never written: the last 232")


def test_samples_check(tool):
    tool.check(ROOT / "samples" / "specs", "--strict", "--arch", "sm_90").expect(0)
