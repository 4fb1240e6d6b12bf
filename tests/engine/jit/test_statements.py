"""Single statements, compiled and plain: the Generator's methods, and generated NumPy."""

import os
import random
import warnings

import numpy as np
import pytest

import benchkit
from benchkit.engine.jit.distributions import DISTRIBUTIONS, RARE_FLOATS, RARE_INTEGERS
from benchkit.engine.jit.numpy_calls import BINARY, OF_ONE_ARRAY, STRUCTURAL, UNARY
from benchkit.engine.loop import Linker, Loop
from helpers import COINS, environment

SOURCE = """
import math
import numpy as np

def keep(result, out):
    out[-1] = result.size
    for k, v in enumerate(result.ravel()):
        out[k] = v

class Statements:
    def select(self, t):
        return 0

    def update(self, arm, feedback):
        rng, a, b, m, n, mask = self.rng, self.a, self.b, self.m, self.n, self.mask
        i, j, x, y, out = self.i, self.j, self.x, self.y, self.out
        {body}
"""


class Bench:
    """Runs some statements once on given values. New values need no new compiling."""

    def __init__(self, lines):
        namespace = {"__name__": "statements"}
        exec(SOURCE.format(body="\n        ".join(lines)), namespace)
        self.cls = benchkit.compiled(namespace["Statements"])
        self.linker = Linker()
        self.world = environment(COINS)

    def outcome(self, values, *, interpret):
        """All the arrays afterwards and the generator's state, or the exception."""
        policy = self.cls()
        vars(policy).update(values_from(0), **values)
        arrays = {k: v.copy() for k, v in vars(policy).items() if isinstance(v, np.ndarray)}
        vars(policy).update(arrays, rng=np.random.default_rng(1))

        parts = {"environment": self.world, "policy": policy, "stopping": Endless()}
        with Loop(parts, 4, self.linker, interpret=interpret) as loop, warnings.catch_warnings():
            warnings.simplefilter("ignore")
            try:
                loop.link()
                loop.play(np.zeros(1, np.int64), np.zeros(1))
            except Exception as error:
                return error
        numbers = np.concatenate([array.ravel() for array in arrays.values()])
        return numbers, policy.rng.bit_generator.state

    def both(self, **values):
        return self.outcome(values, interpret=False), self.outcome(values, interpret=True)


class Endless:
    def should_stop(self, t, arm, feedback):
        return False


def values_from(seed):
    """Mostly ordinary values, with ties, and now and then a wrong length or an odd number."""
    rng = np.random.default_rng(seed)

    def length():
        return 4 if seed == 0 or rng.random() < 0.85 else rng.choice([0, 1, 3, 6])

    def floats(size):
        values = rng.integers(1, 5, size) / 2
        odd = rng.choice([0.0, -1.5, np.inf, np.nan, 1e300], size)
        return np.where((rng.random(size) < 0.06) & (seed > 0), odd, values)

    return {
        "a": floats(4),
        "b": floats(length()),
        "m": floats((4, length())),
        "n": rng.integers(0, 4, length()) if rng.random() < 0.8 else rng.integers(-6, 6, 4),
        "mask": rng.random(length()) < 0.6,
        "i": int(rng.integers(0, 4)),
        "j": int(rng.integers(-5, 6)),
        "x": floats(1)[0],
        "y": floats(1)[0],
        "out": np.zeros(80),
    }


def assert_same_draws(compiled, plain):
    assert not isinstance(compiled, Exception), compiled
    assert compiled[0].tobytes() == plain[0].tobytes()
    assert compiled[1] == plain[1]


ARGUMENTS = {
    "binomial": "int(40 * x), y",
    "hypergeometric": "int(30 * x), 20, int(40 * y)",
    "integers": "int(9 * x), int(2.0**40 * y)",
    "negative_binomial": "40 * x, y",
    "poisson": "50 * x",
    "triangular": "y, x, 3",
    "noncentral_f": "x, y, x",
    "zipf": "1 + x",
}


def test_standard_normals_are_numpys_in_the_tails_too():
    bench = Bench(["for k in range(len(out)): out[k] = rng.standard_normal()"])
    compiled, plain = bench.both(out=np.zeros(1_000_000))
    assert_same_draws(compiled, plain)
    assert np.count_nonzero(np.abs(plain[0]) > 4.1) > 10  # the tail has a method of its own


@pytest.mark.slow
def test_every_distribution_draws_and_refuses_as_numpy_does():
    lines = []
    counts = {name: draw.__code__.co_argcount - 1 for name, draw in DISTRIBUTIONS.items()}
    counts |= {name: len(each.split()) for name, each in (RARE_FLOATS | RARE_INTEGERS).items()}
    for index, (name, count) in enumerate(counts.items()):
        usual = ", ".join(["y", "x"][:count])
        lines.append(f"if i == {index}: out[0] = rng.{name}({ARGUMENTS.get(name, usual)})")
    bench = Bench(lines)

    for index, name in enumerate(counts):
        assert_same_draws(*bench.both(i=index, x=1.5, y=0.3))
        for x, y in [(0.0, 0.3), (-1.0, 0.3), (1.5, 0.0), (1.5, -0.0), (1.5, -1.0), (0.5, 1.0)]:
            compiled, plain = bench.both(i=index, x=x, y=y)
            if isinstance(plain, Exception):
                assert isinstance(compiled, ValueError), (name, x, y)
            else:
                assert_same_draws(compiled, plain)


FORMS = [
    "rng.integers(7)",
    "rng.integers(1, 3, endpoint=True)",
    "rng.integers(n + 1)",
    "rng.integers(2**63)",
    "rng.integers(9 * x)",
    "rng.choice([True, False])",
    "rng.integers(-5, 2**40, size=(2, 3))",
    "rng.integers(0, 9, 5, dtype=np.uint8)",
    "rng.integers(0, 9, dtype=np.int64)",
    "rng.random(3, np.float32)",
    "rng.standard_exponential(method='inv')",
    "rng.beta(a, m)",
    "rng.normal(m[:, :1], scale=b, size=(2, 4, 4))",
    "rng.binomial(n, 0.4)",
    "rng.poisson(30 * a)",
    "rng.laplace(scale=m)",
    "rng.geometric(0.3, 4)",
    "rng.choice(a, p=b / b.sum())",
    "rng.choice((2, 5, 7))",
    "rng.choice(3, p=[0.5, 0.0, 0.5])",
    "rng.choice(9, 3, replace=False)",
    "rng.choice(m)",
    "rng.permutation(a)",
    "rng.permutation(m)",
    "rng.dirichlet(a)",
    "rng.dirichlet(a / 100)",
]


@pytest.mark.slow
def test_each_form_of_call_draws_as_numpy_does():
    kept = "for k, v in enumerate(np.asarray({}).ravel()): out[k] += v"
    bench = Bench([*map(kept.format, FORMS), "rng.shuffle(n)", "rng.shuffle(m)"])
    assert_same_draws(*bench.both())

    for bad in ({"b": np.ones(3)}, {"b": np.array([1.0, 1, 1, -1])}, {"n": np.array([-1])}):
        assert all(isinstance(each, ValueError) for each in bench.both(**bad))


GRAMMAR = {
    "statement": [
        "<view> <op>= <vector>",
        "<view> <op>= <number>",
        "m <op>= <vector>",
        "m <op>= m.T",
        "<view>[:] = <vector>",
        "a[<selector>] = <number>",
        "a[<selector>] <op>= <vector>",
        "n[i] = <number>",
        "n <op>= <number>",
        "np.<binary>(<vector>, <view>, out=<view>)",
        "np.<unary>(<view>, <view>)",
        "out[0] = <number>",
        "out[0] = <number>",
        "for k, v in enumerate(<vector>): out[k] = v",
    ],
    "view": ["a", "b", "a[::-1]", "a[j:]", "a[:i]", "m[i]", "m[:, i]"],
    "selector": ["mask", "n", "<view> > 1"],
    "vector": [
        "<view>",
        "<view>",
        "n",
        "a[<selector>]",
        "(<view> <op> <vector>)",
        "(<number> <op> <view>)",
        "np.<unary>(<view>)",
        "np.argsort(<view>)",
        "np.where(mask, <view>, <number>)",
        "np.clip(<view>, x, y)",
        "np.cumsum(<view>)",
        "rng.normal(<view>, <view>)",
    ],
    "number": [
        "a[j]",
        "m[i, j]",
        "n[i]",
        "np.<reduction>(<vector>)",
        "<scalar>(a[i])",
        "(<number> <op> a[i])",
        "<extreme>(a[i], a[0])",
        "(a @ b)",
        "rng.choice(<view>)",
    ],
    "op": ["+", "-", "*", "/", "//", "%", "**"],
    "unary": [name for name in UNARY if not name.startswith(("is", "logical"))],
    "binary": [name for name in BINARY if not name.startswith("logical")],
    "reduction": ["sum", "max", "min", "argmax", "argmin", "mean", "std", "prod", "median"],
    "scalar": ["int", "round", "abs", "math.floor", "math.sqrt", "math.log", "math.exp"],
    "extreme": ["min", "max"],
}


def generate(symbol, chooser):
    text = chooser.choice(GRAMMAR[symbol])
    while found := next((name for name in GRAMMAR if f"<{name}>" in text), None):
        text = text.replace(f"<{found}>", generate(found, chooser), 1)
    return text


# Set STATEMENTS to search further.
@pytest.mark.slow
@pytest.mark.parametrize("seed", range(int(os.environ.get("STATEMENTS", "12"))))
def test_a_generated_statement_matches_numpy_or_fails_cleanly(seed):
    statement = generate("statement", random.Random(seed))
    bench = Bench([statement])
    for case in range(60):
        compiled, plain = bench.both(**values_from(case))
        if isinstance(compiled, benchkit.InputError):
            assert "can't be compiled" in str(compiled)
        elif isinstance(compiled, Exception):
            needs_more_bits = isinstance(compiled, OverflowError)
            assert isinstance(plain, Exception) or needs_more_bits, (statement, case, compiled)
        else:
            assert not isinstance(plain, Exception), (statement, case, plain)
            np.testing.assert_allclose(compiled[0], plain[0], 1e-12, err_msg=f"{statement}, {case}")
            assert compiled[1] == plain[1]


COMPILED = [
    *(f"np.{name}(m)" for name in UNARY),
    *(f"np.{name}(m[:, :1], b)" for name in BINARY),
    *(f"np.{name}(m.T)" for name in OF_ONE_ARRAY),
    *(f"b.{name}()" for name in OF_ONE_ARRAY if hasattr(np.ndarray, name)),
    "np.clip(m, x, y)",
    "np.clip(a[i], x, y)",
    "b.clip(x, None)",
    "np.dot(a, b)",
    "np.dot(m, b)",
    "np.outer(a, b)",
    "np.where(m[:, :1] > 1, b, x)",
    "np.arange(j, 9, 0.7) * np.array([x, y])[i % 2] + np.empty(3).size + np.empty_like(b).size",
    "np.asarray(n).astype(float) * np.ones_like(n) + np.zeros_like(n)",
    "np.eye(i) + np.full((i, 1), x) + np.ones(i) + np.zeros(i)",
    "(a.fill(x), a.reshape(2, -1))[1]",
]
BY_NUMPY = [
    "np.clip(a.reshape(-1, 1), 0.0, b)",
    "m.clip(b, y)",
    "np.clip(a, x, y, out=a[::-1])",
    "np.argmax(m, axis=0)",
    "m.max(axis=1) + np.mean(m, 1)",
    "(m > 1).any(axis=0)",
    "np.argsort(m, axis=0, kind='stable')",
    "m.argsort()",
    "np.argpartition(b, 0 if self.form >= 0 else None)",
    "np.argsort([x, y, 1.0])",
    "np.partition(b, 0) + np.argpartition(b, kth=0)",
    "np.dot(np.outer(b, b), b, b)",
    "np.median(b)",
    "np.sort(b)",
    "(b.sort(), b)[1]",
    "np.nonzero(m > 1)[1]",
    "np.searchsorted(a, b)",
    "np.round(m / 3, 1)",
    "np.fmax(m, b)",
    "np.floor_divide(a, 0.1)",
    "np.concatenate((a, b))",
    "np.linalg.norm(b)",
    "np.linalg.inv(np.eye(4) * 3 + 1)",
    "np.transpose(m)",
]


def test_every_structural_function_is_compared():
    assert [name for name in STRUCTURAL if f".{name}(" not in " ".join(COMPILED)] == []


@pytest.mark.slow
@pytest.mark.parametrize("forms", [COMPILED[::2], COMPILED[1::2], BY_NUMPY])
def test_each_function_matches_numpy_with_broadcasting_and_nan(forms):
    kept = "if self.form == {}: keep(np.asarray({}), out)"
    bench = Bench([kept.format(*pair) for pair in enumerate(forms)])
    for form, text in enumerate(forms):
        for case in range(40):
            compiled, plain = bench.both(**values_from(case), form=form)
            assert not isinstance(compiled, benchkit.InputError), compiled
            if isinstance(plain, Exception):
                assert isinstance(compiled, Exception), (text, case, plain)
            elif isinstance(compiled, Exception):  # such as the mean of nothing, which warns
                assert not np.isfinite(plain[0]).all(), (text, case, compiled)
            else:
                np.testing.assert_allclose(compiled[0], plain[0], 1e-12, err_msg=f"{text}, {case}")
