"""`msc.jit` gives what CPython gives, sees every change to what it reads, and compiles no more often than it must."""

import collections
import dataclasses
import enum
import functools
import importlib
import linecache
import runpy
import subprocess
import sys
import types
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import msc
from msc.compiler.diagnostics import ModelError
from msc.eager.dispatch import DISPATCHER, Recent
from msc.snapshots.snapshot import Snapshot
from msc.snapshots.terms import Generality

SCALE = 2.0
SHIFT = 1
WEIGHTS = np.arange(3.0)
CALLS = 0
LOG = []
OPTIONS = types.SimpleNamespace(power=2)
TABLE = np.array([1, 2])
Pair = collections.namedtuple("Pair", "left right")


class Colour(enum.Enum):
    RED = 1
    BLUE = 2


@dataclasses.dataclass
class Point:
    x: float
    y: float


@dataclasses.dataclass(frozen=True)
class Layer:
    w: np.ndarray
    act: object


class OverdrawnError(ValueError):
    def __init__(self, short):
        super().__init__(f"short by {short}")
        self.short = short


class ClosedError(Exception):
    pass


class Account:
    opened = 0

    def __init__(self, balance):
        self.balance = balance
        self.moves = np.zeros(2)

    @msc.jit
    def withdraw(self, amount):
        self.moves[0] += 1
        self.balance -= amount
        Account.opened += 1
        if self.balance < 0:
            raise OverdrawnError(int(-self.balance))
        return self


@pytest.fixture
def compilations():
    start = DISPATCHER.compilations
    return lambda: DISPATCHER.compilations - start


def test_nested_arguments_and_results_of_the_users_classes():
    def f(layers, x, *, bias, mode="plain"):
        for layer in layers:
            x = layer.act(layer.w @ x) + bias["b"]
        shared = [x.sum()]
        colour = Colour.RED if x[0] > 0 else Colour.BLUE
        return Pair(Point(x[0], bias["b"]), {"x": x, mode: colour}), layers[0], shared, shared, np.tanh

    layers = [Layer(np.eye(2) * 3, np.tanh), Layer(np.ones((2, 2)), lambda v: -v)]
    for b in (0.5, 9.0):
        got, expected = (g(layers, np.ones(2), bias={"b": b}, mode="m") for g in (msc.jit(f), f))
        assert (type(got[0]), type(got[0].left), got[0].left.y) == (Pair, Point, b)
        assert got[0].right["m"] is expected[0].right["m"]
        np.testing.assert_allclose(got[0].right["x"], expected[0].right["x"])
        assert got[1].w is layers[0].w and got[2] is got[3] and got[4] is np.tanh


def test_a_fresh_lambda_over_new_weights_compiles_once(compilations):
    w, rate = np.ones(3), 0.5
    for _ in range(4):
        got = msc.jit(lambda x, rate=rate: (w * x).sum() * rate + SCALE)(np.arange(3.0))  # noqa: B023
        assert got == (w * np.arange(3.0)).sum() * rate + SCALE
        w, rate = w + 1, rate / 2
    assert compilations() == 1


def fibonacci(n):
    return WEIGHTS[n] * SCALE if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


def test_globals_are_never_stale(monkeypatch, compilations):
    def f(n):
        return fibonacci(n) ** OPTIONS.power + SHIFT

    module = sys.modules[__name__]
    monkeypatch.setattr(module, "WEIGHTS", np.arange(3.0))
    assert msc.jit(f)(7) == f(7)
    WEIGHTS[1] = 5
    monkeypatch.setattr(module, "SCALE", 3.0)
    assert (msc.jit(f)(8), compilations()) == (f(8), 1)
    for step in range(3):
        monkeypatch.setattr(module, "SHIFT", 10 + step)
        monkeypatch.setattr(OPTIONS, "power", 3 + step)
        assert msc.jit(f)(5) == f(5)
    assert compilations() == 2
    monkeypatch.setattr(module, "fibonacci", lambda n: -n)
    assert msc.jit(f)(5) == f(5)


def test_a_size_becomes_dynamic_once_it_has_changed(compilations):
    f = msc.jit(lambda a, b: (a + b).sum(0))
    for rows in (2, 3, 4, 0, 1):
        a = np.arange(rows * 5.0).reshape(5, rows).T
        np.testing.assert_array_equal(f(a, a + 1), (2 * a + 1).sum(0))
    assert compilations() == 2


def test_an_int_that_must_be_constant_is_compiled_for_each_value():
    f = msc.jit(lambda a, rank: np.zeros((2,) * rank) + a)
    assert [f(1.0, rank).shape for rank in (1, 2, 1)] == [(2,), (2, 2), (2,)]


def test_changes_to_objects_and_exceptions_come_back(monkeypatch):
    monkeypatch.setattr(Account, "opened", 0)
    account = Account(10.0)
    moves = account.moves
    assert account.withdraw(4.0) is account
    with pytest.raises(OverdrawnError, match="short by 3") as raised:
        account.withdraw(9.0)
    assert (raised.value.short, account.balance, Account.opened, moves[0]) == (3, -3.0, 2, 2)
    assert account.moves is moves


def test_changes_to_globals_cells_and_arguments_come_back(monkeypatch, compilations):
    monkeypatch.setattr(sys.modules[__name__], "CALLS", 0)
    monkeypatch.setattr(sys.modules[__name__], "LOG", [])
    total = 0.0

    @msc.jit
    def step(x, seen):
        global CALLS
        nonlocal total
        CALLS += 1
        x *= 2
        total += float(x[0])
        LOG.append(total)
        seen["last"] = CALLS

    x, seen = np.ones(2), {"last": 0}
    for _ in range(5):
        step(x, seen)
    assert (CALLS, LOG, total, x[1], seen) == (5, [2, 6, 14, 30, 62], 62, 32, {"last": 5})
    assert compilations() == 2


def test_long_lists_are_passed_whole(compilations):
    @msc.jit
    def shift(points):
        for point in points:
            point.x += 1
        points.reverse()

    for count in (40, 50):
        points = [Point(float(at), 0.0) for at in range(count)]
        first = points[0]
        shift(points)
        assert points[-1] is first and [point.x for point in points] == list(range(count, 0, -1))
    assert compilations() == 1


class Link:
    def __init__(self, value, rest):
        self.value, self.rest = value, rest


def test_structures_that_contain_their_own_kind_come_back():
    @msc.jit
    def prepend(chain, count):
        for value in range(count):
            chain = Link(value, chain)
        return chain

    end = Link(-1, None)
    chain, values = prepend(end, 2000), []
    while chain is not end:
        values.append(chain.value)
        chain = chain.rest
    assert values == list(range(1999, -1, -1))


def test_a_file_edited_since_its_import_is_refused(tmp_path):
    (path := tmp_path / "edited.py").write_text("def f(x):\n    return x + 1\n")
    f = runpy.run_path(str(path))["f"]
    path.write_text("def f(x):\n    return x - 1\n")
    with pytest.raises(ModelError, match="edited since `f` was defined"):
        msc.jit(f)(1)


def test_generators_advance_and_own_exceptions_keep_their_class():
    def draw(rng, limit):
        value = rng.random()
        if value > limit:
            raise ClosedError("too high")
        return value

    ours, theirs = np.random.default_rng(1), np.random.default_rng(1)
    f = functools.partial(msc.jit(draw), ours)
    assert [f(1.0), f(1.0)] == [theirs.random(), theirs.random()]
    with pytest.raises(ClosedError, match="too high"):
        f(-1.0)
    assert ours.random() == theirs.random(2)[1]


def test_a_closure_is_a_result_and_jit_nests():
    def scaler(w):
        doubled = msc.jit(lambda v: 2 * v)(w)
        return lambda x, extra=1.0: doubled * x + extra

    f = msc.jit(scaler)
    first, second = f(np.ones(2)), f(np.arange(2.0))
    assert (first(3.0).tolist(), second(3.0).tolist()) == ([7, 7], [1, 7])


def test_a_pullback_keeps_its_tape_and_the_users_classes(compilations):
    def f(point, x):
        WEIGHTS[2] += 1
        return np.sin(x) * point.x * WEIGHTS[1]

    x, runs, gain = np.arange(2.0), WEIGHTS[2], WEIGHTS[1]
    (_, first), (_, second) = (msc.vjp(f, Point(scale, 0.0), x) for scale in (2.0, 3.0))
    x[:] = 9
    for pullback, scale in ((first, 2), (second, 3), (first, 2)):
        of_point, of_x = pullback(np.ones(2))
        assert type(of_point) is Point and of_point.x == pytest.approx(np.sin(1) * gain)
        np.testing.assert_allclose(of_x, np.cos([0, 1]) * scale * gain)
    assert (WEIGHTS[2] - runs, compilations()) == (2, 1)
    of_points, of_xs = msc.vmap(first)(np.eye(2))
    np.testing.assert_allclose(of_points.x, np.sin([0, 1]) * gain)
    np.testing.assert_allclose(of_xs, np.diag(np.cos([0, 1])) * 2 * gain)
    with pytest.raises(ModelError, match="derivative"):
        msc.grad(lambda cotangent: first(cotangent)[1].sum())(np.ones(2))


@msc.constexpr
def width():
    return int(TABLE.sum())


def test_what_a_constexpr_function_read_is_not_stale(monkeypatch):
    monkeypatch.setattr(sys.modules[__name__], "TABLE", np.array([1, 2]))
    f = msc.jit(lambda: np.zeros(width()))
    assert f().shape == (3,)
    TABLE[0] = 4
    assert f().shape == (6,)


def test_threads_share_one_compilation_of_a_notebook_function(monkeypatch, compilations):
    source, namespace = "def cube(x):\n    return x**3\n", {"__name__": "__main__"}
    monkeypatch.setitem(linecache.cache, "<cell 1>", (len(source), None, source.splitlines(True), "<cell 1>"))
    exec(compile(source, "<cell 1>", "exec"), namespace)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(msc.jit(namespace["cube"]), range(40))) == [n**3 for n in range(40)]
    assert compilations() == 1


def test_an_installed_package_is_followed_only_if_it_is_compiled(tmp_path, monkeypatch):
    (folder := tmp_path / "site-packages").mkdir()
    (folder / "gains.py").write_text("GAIN = 2\ndef amplify(x):\n    return x * GAIN\n")
    monkeypatch.syspath_prepend(folder)
    gains = importlib.import_module("gains")

    def f(x):
        return gains.amplify(x) if x is not None else pytest.main()

    assert len(Snapshot((f, (), {}), {}, Generality.ARRAYS).nodes) < 20
    assert msc.jit(f)(3) == 6
    gains.GAIN = 5
    assert msc.jit(f)(3) == 15


def test_refusals_are_located():
    with pytest.raises(ModelError, match=r"test_jit.py:\d+:\d+: `.*open` can't be compiled"):
        msc.jit(lambda name: open(name))("x")  # noqa: SIM115
    with pytest.raises(ModelError, match="can't read the source"):
        msc.jit(eval("lambda x: x"))(1)
    with pytest.raises(ValueError, match=r"test_jit.py:\d+:\d+: ValueError: matmul"):
        msc.jit(lambda a: a @ a)(np.ones((2, 3)))
    with pytest.raises(TypeError, match="takes a function"):
        msc.jit(3)


def test_infer_gives_types_and_follows_globals(monkeypatch):
    def f(x, k):
        return x * WEIGHTS[0], k + 1

    assert str(msc.infer(f, "f32[n], int")) == "(f64[n], int)"
    monkeypatch.setattr(sys.modules[__name__], "WEIGHTS", np.ones(1, np.float32))
    assert str(msc.infer(f, "f32[n], int")) == "(f32[n], int)"
    with pytest.raises(ValueError):
        msc.infer(f, "f33[")


def test_the_cache_forgets_what_was_used_longest_ago():
    table = Recent(2)
    table.put("a", 1), table.put("b", 2), table.get("a"), table.put("c", 3)
    assert [table.get(key) for key in "abc"] == [1, None, 3]


def test_importing_msc_is_light():
    code = "import msc, sys; msc.jit(len); assert not {'numpy', 'msc.compiler'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
