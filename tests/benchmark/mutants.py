"""Makes wrong kernels of a right one, by putting one mistake into its PTX."""

import re
import zlib
from collections import defaultdict
from dataclasses import dataclass

# Nearly every load and store could have a wrong index, so a kernel gets only this many such mutants.
SHIFTS_PER_KERNEL = 3

INSTRUCTION = re.compile(r"\s*(@!?[%\w]+\s+)?([a-z][\w.:]*)\s*(.*);\s*")
LOCATION = re.compile(r"\s*\.loc\s+(\d+) (\d+) (\d+)(?:.*inlined_at (\d+) (\d+) (\d+))?")


@dataclass(frozen=True)
class Instruction:
    position: int  # Among the lines of the PTX.
    line: int  # In the kernel's own source file: of the call, if it comes from a header. 0 if unknown.
    guard: str
    opcode: str
    operands: str

    def but(self, opcode=None, operands=None):
        return f"{self.guard}{opcode or self.opcode} {operands or self.operands};"

    def is_a(self, pattern):
        return bool(re.match(rf"(?:{pattern})\b", self.opcode))


@dataclass(frozen=True)
class Mutant:
    kind: str
    change: str
    line: int
    source: str
    ptx: str


class Program:
    """The PTX of one source file, with line information."""

    def __init__(self, ptx, source):
        self.lines = ptx.splitlines()
        self.source_lines = source.read_text().splitlines()
        own_file = re.search(rf'\.file\s+(\d+) "(?:[^"]*/)?{re.escape(source.name)}"', ptx)[1]
        self.instructions = []
        self.labels = {}  # To the number of instructions before them.
        own_lines, line = {}, 0
        for position, text in enumerate(self.lines):
            if found := LOCATION.match(text):
                place, caller = found.groups()[:3], found.groups()[3:]
                line = own_lines[place] = int(place[1]) if place[0] == own_file else own_lines.get(caller, 0)
            elif text.endswith(":"):
                self.labels[text[:-1]] = len(self.instructions)
            elif found := INSTRUCTION.fullmatch(text):
                self.instructions.append(Instruction(position, line, *found.groups("")))

    def having(self, pattern):
        return [instruction for instruction in self.instructions if instruction.is_a(pattern)]

    def source_of(self, line):
        return self.source_lines[line - 1].strip()

    def replacing(self, texts):
        return "".join(f"{texts.get(position, text)}\n" for position, text in enumerate(self.lines))


# Each of these yields (an instruction, the name of a change to it, the text that replaces it).


def barriers(program):
    for barrier in program.having(r"bar(rier)?(\.warp)?\.sync"):
        yield barrier, "drop the barrier", ""


def fences(program):
    for fence in program.having("membar|fence"):
        yield fence, "drop the fence", ""
    for access in program.having(r"(ld|st|atom|red)\..*(acquire|release)"):
        yield access, f"relax the {name_of(access)}", access.but(re.sub("acquire|release", "relaxed", access.opcode))
    for wide in program.having(r"membar\.gl|(fence|ld|st|atom|red).*\.gpu"):
        yield wide, f"narrow the {name_of(wide)}", wide.but(re.sub(r"\.(gl|gpu)\b", ".cta", wide.opcode))
    for atomic in program.having(r"(atom|red)\.global(?!.*\.(cta|gpu|sys))"):
        yield atomic, "narrow the atomic", atomic.but(atomic.opcode.replace(".global", ".cta.global"))


def waits(program):
    for commit in program.having(r"cp\.async\.commit_group"):
        yield commit, "drop the commit", ""
    for wait in program.having(r"cp\.async\.wait_group"):
        yield wait, "drop the wait", ""
        yield wait, "leave one more group pending", wait.but(operands=str(int(wait.operands) + 1))
    for wait in program.having(r"mbarrier\.try_wait"):
        yield wait, "drop the wait", wait.but("setp.eq.u32", f"{wait.operands.partition(',')[0]}, 0, 0")
    for number, branch in enumerate(program.instructions):
        loop = program.instructions[program.labels[branch.operands] : number] if branch.is_a("bra") else []
        polls = any(step.is_a(r"ld\.acquire|atom.*\.cas|mbarrier\.try_wait") for step in loop)
        if polls and all(step.line in (0, branch.line) for step in loop):
            yield branch, "stop polling", ""


def bounds_checks(program):
    """A bounds check compares with an integer parameter, other than in the head of a loop."""
    loads = [load.operands for load in program.having(r"ld\.param\.[bsu]32")]
    sizes = dict(re.match(r"(%\w+), \[\w+_(\d+)\]", load).groups() for load in loads)
    for comparison in program.having(r"setp\.(lt|le|gt|ge)\.[su]32"):
        if program.source_of(comparison.line).startswith("for "):
            continue
        for size in sorted(sizes.keys() & comparison.operands.split(", ")):
            check = f"check against argument {sizes[size]}"
            against_limit = comparison.but(operands=re.sub(rf"{size}\b", "limit", comparison.operands))
            for change, limit in ((f"drop the {check}", "0x7ffffffe"), (f"loosen the {check}", size)):
                yield comparison, change, f"{{ .reg .b32 limit; add.s32 limit, {limit}, 1; {against_limit} }}"


def atomics(program):
    updates = {
        "add": "add.{type} new, old, {0};",
        "min": "min.{type} new, old, {0};",
        "max": "max.{type} new, old, {0};",
        "exch": "mov.b32 new, {0};",
        "cas": "setp.eq.b32 is_so, old, {0}; selp.b32 new, {1}, old, is_so;",
        "inc": "setp.ge.u32 is_so, old, {0}; add.u32 new, old, 1; selp.b32 new, 0, new, is_so;",
    }
    for atomic in program.having("atom|red"):
        parts = atomic.opcode.split(".")
        (operation,) = updates.keys() & parts
        space = "".join(f".{part}" for part in parts if part in ("global", "shared"))
        operands = re.split(r",\s*", atomic.operands)
        result = f"mov.b32 {operands.pop(0)}, old;" if atomic.is_a("atom") else ""
        address, *values = operands
        load, store = f"ld{space}.b32 old, {address};", f"st{space}.b32 {address}, new;"
        steps = f"{load} {updates[operation].format(*values, type=parts[-1])} {store} {result}"
        yield atomic, "make the atomic plain", f"{{ .reg .b32 old, new; .reg .pred is_so; {steps} }}"


def indexes(program):
    for access in program.having(r"(ld|st|atom)\.(global|shared)"):
        elements = int(vector[1]) if (vector := re.search(r"\.v(\d)", access.opcode)) else 1
        size = elements * int(re.search(r"\d+$", access.opcode)[0]) // 8
        before, base, offset, after = re.fullmatch(r"(.*)\[([^+]+)\+?(.*)\](.*)", access.operands).groups()
        shifted = access.but(operands=f"{before}[{base}+{int(offset or 0) + size}]{after}")
        yield access, f"shift the {access.opcode.split('.')[1]} {name_of(access)}", shifted


def name_of(instruction):
    names = {"ld": "load", "st": "store", "atom": "atomic", "red": "atomic", "membar": "fence", "fence": "fence"}
    return names[instruction.opcode.partition(".")[0]]


KINDS = {
    "Barriers": barriers,
    "Fences and scopes": fences,
    "Waits": waits,
    "Bounds checks": bounds_checks,
    "Atomics": atomics,
    "Indexes": indexes,
}


def mutants_of(ptx, source):
    """A mutant makes one change to one source line, and so to every copy of it that unrolling or inlining made."""
    program = Program(ptx, source)
    for kind, changes_in in KINDS.items():
        sites = defaultdict(dict)
        for instruction, change, text in changes_in(program):
            if instruction.line:
                sites[instruction.line, change][instruction.position] = text
        mutants = [
            Mutant(kind, change, line, program.source_of(line), program.replacing(texts))
            for (line, change), texts in sorted(sites.items())
        ]
        if changes_in is indexes:
            mutants.sort(key=lambda mutant: zlib.crc32(f"{mutant.change} {mutant.source}".encode()))
            del mutants[SHIFTS_PER_KERNEL:]
        yield from mutants
