"""Holds the expression language to Python, which parses and computes the same text."""

import ast
import functools
import math
import operator
import random
import struct
import subprocess

import pytest


class RefusedError(Exception):
    """The language refuses what Python may allow."""


def bounded(value):
    if isinstance(value, complex):
        raise FloatingPointError
    if isinstance(value, int) and abs(value) >= 2**128:
        raise RefusedError
    return value


def binary(name, a, b):
    if isinstance(a, int) and isinstance(b, int):
        is_endless = b > 128 and ((name == "Pow" and abs(a) > 1) or (name == "LShift" and a != 0))
        is_undefined = b < 0 if name in ("Pow", "LShift", "RShift") else b == 0 and name in ("Div", "FloorDiv", "Mod")
        if is_endless or is_undefined:
            raise RefusedError
    return eval(BINARY[name], {"a": a, "b": b})


def refusing(function):
    """For functions whose errors in Python are refusals here, not infinities or NaN."""

    def call(*arguments):
        values = [list(argument) if hasattr(argument, "__next__") else argument for argument in arguments]
        try:
            return function(*values)
        except (ValueError, OverflowError) as error:
            raise RefusedError from error

    return call


SYMBOLS = {"Add": "+", "Sub": "-", "Mult": "*", "Div": "/", "FloorDiv": "//", "Mod": "%", "Pow": "**"}
BITWISE = {"BitAnd": "&", "BitOr": "|", "BitXor": "^", "LShift": "<<", "RShift": ">>"}
BINARY = {name: compile(f"a {symbol} b", "", "eval") for name, symbol in {**SYMBOLS, **BITWISE}.items()}
REAL_FUNCTIONS = {name: getattr(math, name) for name in ("sqrt", "exp", "log", "log2", "sin", "cos", "tanh", "erf")}
REAL_FUNCTIONS |= {"float": float, "f32": lambda x: struct.unpack("f", struct.pack("f", x))[0]}
INTEGER_FUNCTIONS = {
    "floor": refusing(math.floor),
    "ceil": refusing(math.ceil),
    "int": refusing(int),
    "isnan": math.isnan,
    "bool": bool,
    "u8": refusing(lambda x: bounded(int(x)) % 2**8),
    "u64": refusing(lambda x: bounded(int(x)) % 2**64),
    "i32": refusing(lambda x: (bounded(int(x)) + 2**31) % 2**32 - 2**31),
}
NAMES = {
    **REAL_FUNCTIONS,
    **INTEGER_FUNCTIONS,
    "pi": math.pi,
    "inf": math.inf,
    "nan": math.nan,
    "min": refusing(min),
    "max": refusing(max),
    "range": refusing(range),
    "cdiv": lambda a, b: -binary("FloorDiv", -a, b),
    # From 3.12 on, Python's own sum compensates for rounding.
    "sum": lambda terms: functools.reduce(lambda a, b: bounded(operator.add(a, b)), terms, 0),
    "binary": binary,
    "bounded": bounded,
}


def call(function, *arguments):
    return ast.Call(ast.Name(function, ast.Load()), list(arguments), [])


def is_real(node):
    """The static type. Refuses bitwise operators on floats, even in a branch that is never taken."""
    match node:
        case ast.Constant(value):
            return isinstance(value, float)
        case ast.Name(name):
            return name in ("pi", "inf", "nan")
        case ast.BinOp(left, op, right):
            mixed = any([is_real(left), is_real(right)])
            if mixed and type(op).__name__ in BITWISE:
                raise RefusedError
            return mixed or isinstance(op, ast.Div)
        case ast.UnaryOp(op, operand):
            if is_real(operand) and isinstance(op, ast.Invert):
                raise RefusedError
            return is_real(operand) and not isinstance(op, ast.Not)
        case ast.IfExp(_, then, otherwise):
            return is_real(then) or is_real(otherwise)
        case ast.BoolOp(_, operands) | ast.Call(ast.Name("abs" | "cdiv" | "min" | "max" | "sum"), operands):
            return any(map(is_real, operands))
        case ast.GeneratorExp(element):
            return is_real(element)
        case ast.Call(ast.Name(name)):
            return name in REAL_FUNCTIONS
    return False


class StaticTypes(ast.NodeTransformer):
    """Adds the language's two departures from Python: static types, and a limit on integers."""

    def visit(self, node):
        if not isinstance(node, ast.expr) or isinstance(node, ast.Name | ast.GeneratorExp):
            return self.generic_visit(node)
        real = is_real(node)
        node = self.generic_visit(node)
        if isinstance(node, ast.BinOp):
            node = call("binary", ast.Constant(type(node.op).__name__), node.left, node.right)
        elif isinstance(node, ast.Call) and node.func.id in ("min", "max") and real and len(node.args) > 1:
            node.args = [call("float", argument) for argument in node.args]
        return call("float" if real else "bounded", call("bounded", node))


def python_result(text):
    """The repr of the value, "error" if it must be refused, or None where Python raises and IEEE goes on."""
    try:
        tree = ast.fix_missing_locations(StaticTypes().visit(ast.parse(text, mode="eval")))
        value = eval(compile(tree, "", "eval"), dict(NAMES))
    except (RefusedError, SyntaxError):
        return "error"
    except (ArithmeticError, ValueError):
        return None
    return repr(value if isinstance(value, float) else int(value))


class RandomExpressions:
    """Leaves out parentheses at random, so that precedence and associativity are tested too."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.use_floats = True

    def atom(self, names):
        pick = self.random
        integers = [
            str(pick.randrange(10)),
            str(pick.randrange(-70, 70)),
            hex(pick.getrandbits(pick.choice([8, 32, 53, 64, 100, 128]))),
            f"{2 ** pick.choice([31, 53, 63, 64]) + pick.randrange(-1, 2):_}",
            pick.choice(["True", "False", "0b101", "0o17", *names, *names]),
        ]
        floats = [
            repr(pick.uniform(-10, 10)),
            f"{pick.random():.3f}e{pick.randrange(-20, 25)}",
            pick.choice(["0.0", ".5", "2.", "0.1", "9007199254740992.0", "pi", "inf", "nan"]),
        ]
        return pick.choice(integers * 2 + floats * 2 if self.use_floats else integers)

    def generator(self, depth, names):
        pick = self.random
        clauses = ""
        for _ in range(pick.randint(1, 2)):
            bounds = [pick.choice([str(pick.randint(-3, 7)), *names]) for _ in range(pick.randint(1, 3))]
            names = [*names, f"k{len(names)}"]
            clauses += f" for {names[-1]} in range({', '.join(bounds)})"
            if pick.random() < 0.3:
                clauses += f" if ({self.make(1, names)})"
        return self.make(depth, names) + clauses

    def make(self, depth, names):
        pick = self.random
        if depth == 0 or pick.random() < 0.1:
            return self.atom(names)

        def operand():
            text = self.make(depth - 1, names)
            return f"({text})" if pick.random() < 0.6 else text

        operators = [*SYMBOLS.values(), *([] if self.use_floats else BITWISE.values())]
        functions = ["abs", *INTEGER_FUNCTIONS, *(REAL_FUNCTIONS.keys() - {"f32"} if self.use_floats else [])]
        relations = ["<", "<=", ">", ">=", "==", "!="]
        forms = [
            *[lambda: f"{operand()} {pick.choice(operators)} {operand()}"] * 8,
            lambda: f"{pick.choice(['-', '+', 'not ', '-' if self.use_floats else '~'])}{operand()}",
            lambda: f"({operand()} {pick.choice(['and', 'or'])} {operand()})",
            lambda: f"{operand()} {pick.choice(relations)} {operand()}",
            lambda: f"{operand()} if {operand()} else {operand()}",
            lambda: f"{pick.choice(sorted(functions))}({operand()})",
            lambda: f"{pick.choice(['min', 'max', 'cdiv'])}({operand()}, {operand()})",
            lambda: f"{pick.choice(['sum', 'min', 'max', 'all', 'any'])}({self.generator(depth - 1, names)})",
            lambda: f"f32(float({operand()}))",
        ]
        return pick.choice(forms)()

    def next(self):
        self.use_floats = self.random.random() < 0.5
        return self.make(self.random.randint(1, 4), [])


@pytest.fixture
def evaluate(build_dir):
    def evaluate_all(texts):
        program = build_dir / "tests" / "bin" / "evaluate-expressions"
        done = subprocess.run([program], input="\n".join(texts), capture_output=True, text=True, check=True)
        lines = done.stdout.splitlines()
        assert len(lines) == len(texts)
        return lines

    return evaluate_all


@pytest.fixture
def our_last_bits(build_dir, monkeypatch):
    """Python's math library may round the other way, and a `%` would magnify that. So it takes our neighbour."""
    program = build_dir / "tests" / "bin" / "evaluate-expressions"
    with subprocess.Popen([program], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:

        def nearest(theirs, text):
            if not isinstance(theirs, float):
                return theirs
            print(text, file=process.stdin, flush=True)
            ours = float(process.stdout.readline())
            return ours if 0 < abs(ours - theirs) <= 2 * math.ulp(theirs) else theirs

        for name in ("exp", "log", "log2", "sin", "cos", "tanh", "erf"):
            monkeypatch.setitem(NAMES, name, lambda x, f=name: nearest(getattr(math, f)(x), f"{f}({float(x)})"))
        monkeypatch.setitem(
            NAMES,
            "binary",
            lambda name, a, b: nearest(binary(name, a, b), f"({a}) ** ({b})") if name == "Pow" else binary(name, a, b),
        )
        yield


@pytest.mark.usefixtures("our_last_bits")
@pytest.mark.parametrize("seed", range(4))
def test_random_expressions_agree_with_python(evaluate, seed):
    source = RandomExpressions(seed)
    wanted = {text: python_result(text) for text in (source.next() for _ in range(5000))}
    wanted = {text: result for text, result in wanted.items() if result is not None}
    got = [line.partition(":")[0] for line in evaluate(list(wanted))]
    assert [(text, wanted[text], line) for text, line in zip(wanted, got, strict=True) if line != wanted[text]] == []
    assert sum(result != "error" for result in wanted.values()) > 2500


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("1.0 / 0", "inf"),
        ("-1 // 0.0", "-inf"),
        ("1.5 % 0", "nan"),
        ("sqrt(-1)", "nan"),
        ("log(0)", "-inf"),
        ("exp(1000)", "inf"),
        ("exp2(-1)", "0.5"),
        ("(-8) ** 0.5", "nan"),
        ("1 if True else 2.0", "1.0"),
        ("max(3, 2.0)", "3.0"),
        ("0 and 1 // 0", "0"),
        ("0 or 0 or 7", "7"),
        ("1 or 1 and 0", "1"),
        ("1 < 0 < 1 // 0", "0"),
        ("0xffffffffffffffff * 0xffffffffffffffff >> 64", "18446744073709551614"),
        ("round(-2.5) + 10 * round(3.5)", "38"),
        ("popcount(1 - 2 ** 100)", "100"),
        ("popcount(u32(-1))", "32"),
        ("atan2(-0.0, 1)", "-0.0"),
        ("i8(200)", "-56"),
        ("uint16_t(-1.9)", "65535"),
        ("f16(0.3)", "0.300048828125"),
        ("f16(1e6)", "inf"),
        ("e4m3(1e6)", "448.0"),
        ("f32(2**60 + 2**36 + 1) - 2**60", "137438953472.0"),  # By way of a double, this would round down.
        ("bits_f16(1)", "15360"),
        ("from_bits_bf16(0x3f80)", "1.0"),
        ("from_bits_f16(-0x4400)", "-1.0"),
        ("sum(i for i in range(4))", "6"),
        ("(" * 200 + "1" + " + 1)" * 200, "201"),
    ],
)
def test_rules_beyond_python(evaluate, text, value):
    assert evaluate([text]) == [value]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("2 ** 128", "128 bits"),
        ("1 / 0", "division by zero"),
        ("2 ** -1", "negative power"),
        ("2.0 ^ 3", "a power is **"),
        ("popcount(1.0)", "takes an integer"),
        ("1 && 2", "write `and`"),
        ("1 ? 2 : 3", "a if condition else b"),
        ("1.0f", "no suffix"),
        ("010", "may not start with 0"),
        ("sqr(4)", "did you mean `sqrt`"),
        ("sqrt(1, 2)", "takes 1 argument"),
        ("sum(1, 2)", "takes a generator"),
        ("sum(k for k in range(1.5))", "range takes integers"),
        ("from_bits_f16(65536)", "16 bits"),
        ("(1 + 2", "expected `)`"),
        ("", "the expression ends"),
        ("(" * 201 + "1" + ")" * 201, "200 levels"),
        ("-" * 100_000 + "1", "200 levels"),
        ("1" + " + 1" * 100_000, "1000 operations"),
    ],
    ids=lambda value: value[:30],
)
def test_refusals_say_why(evaluate, text, message):
    assert message in evaluate([text, "0"])[0]
