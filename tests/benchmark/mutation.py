"""Puts one mistake at a time into right kernels, and counts how many of these mutants fail on the CPU device."""

import csv
import subprocess
from dataclasses import dataclass
from pathlib import Path

from measure import ROOT
from mutants import KINDS, Mutant, mutants_of

KERNELS = ROOT / "tests" / "benchmark" / "right_kernels"
MODES = {"by default": [], "--thorough --strict": ["--thorough", "--strict"]}
TIMEOUT_SECONDS = 2


@dataclass
class Trial:
    kernel: Path
    mutant: Mutant
    caught_in: list  # Of MODES.
    why_right: str  # Empty unless the mutant is equivalent.

    def show(self, remark):
        print(f"    {self.kernel.name}:{self.mutant.line}: {self.mutant.change} ({remark})")
        print(f"        {self.mutant.source}")


def modes_of(tool):
    """So that a release without --thorough can be measured too."""
    usage = subprocess.check_output([tool, "run", "--help"], text=True)
    return [mode for mode, options in MODES.items() if all(option in usage for option in options)]


def fails(bench, kernel, ptx, mode):
    module = bench.scratch / "mutant.ptx"
    module.write_text(ptx)
    options = ["--device", "cpu", "--module", module, "--timeout", str(TIMEOUT_SECONDS), *MODES[mode]]
    done = subprocess.run([bench.tool, "run", kernel.with_suffix(".json"), *options], capture_output=True, check=False)
    # A mutant that is refused, or that crashes the tool, has not been caught.
    if done.returncode not in (0, 1):
        raise RuntimeError(f"{kernel.name}: exit {done.returncode}: {(done.stdout + done.stderr).decode()}")
    return done.returncode == 1


def equivalents():
    """The mutants that are still right. Each is named by its kernel, its change and a part of its source line."""
    with open(KERNELS / "equivalent.tsv", newline="") as table:
        return list(csv.DictReader(table, delimiter="\t"))


def is_about(row, kernel, mutant):
    return (row["kernel"], row["change"]) == (kernel.stem, mutant.change) and row["source"] in mutant.source


def ptx_of(bench, kernel):
    bench.run([bench.tool, "compile", kernel, "-o", "right.ptx", "--arch", "sm_90", "--option=-lineinfo"])
    return (bench.scratch / "right.ptx").read_text()


def trials_of(bench, kernel, modes):
    ptx = ptx_of(bench, kernel)
    if any(fails(bench, kernel, ptx, mode) for mode in modes):
        raise RuntimeError(f"{kernel.name} fails as it is")
    rows = equivalents()
    for mutant in mutants_of(ptx, kernel):
        why_right = next((row["reason"] for row in rows if is_about(row, kernel, mutant)), "")
        yield Trial(kernel, mutant, [mode for mode in modes if fails(bench, kernel, mutant.ptx, mode)], why_right)


def show_shares(label, trials, modes):
    counts = [sum(mode in trial.caught_in for trial in trials) for mode in modes]
    print(f"  {label:<20}{len(trials):8}" + "".join(f"{count:14} {count / len(trials):6.1%}" for count in counts))


def run(bench):
    modes = modes_of(bench.tool)
    kernels = sorted(KERNELS.glob("*.cu"))
    trials = [trial for kernel in kernels for trial in trials_of(bench, kernel, modes)]
    wrong = [trial for trial in trials if not trial.why_right]
    right = [trial for trial in trials if trial.why_right]

    print(f"  {f'In {len(kernels)} kernels':<20}{'Wrong':>8}" + "".join(f"{mode:>21}" for mode in modes))
    for kind in KINDS:
        show_shares(kind, [trial for trial in wrong if trial.mutant.kind == kind], modes)
    show_shares("All", wrong, modes)

    print("  Survivors")
    for trial in wrong:
        if missed_in := [mode for mode in modes if mode not in trial.caught_in]:
            trial.show(f"passes {' and '.join(missed_in)}")
    print("  Equivalent mutants")
    for trial in right:
        trial.show(f"FAILS {' and '.join(trial.caught_in)}" if trial.caught_in else trial.why_right)
    # A harmless habit may get a warning, and so fail under --strict.
    false_alarms = sum("by default" in trial.caught_in for trial in right)
    bench.hold("Equivalent mutants that fail by default", false_alarms, "", at_most=0)
