"""Compiled programs free what they allocate, on every way out of a call."""

import contextlib

import numpy as np
import pytest

import msc
from msc.driver import Compilation
from msc.settings import Settings

MODEL = """
import numpy as np
import msc

RECENT = [""] * 4


class Refused(ValueError):
    def __init__(self, items):
        super().__init__(f"{len(items)} items")
        self.items = items


class Link:
    def __init__(self, name, rest):
        self.name, self.rest = name, rest


@msc.export("int, str")
def strings(n, text):
    RECENT[n] = text * 2
    return text[1:].split(",")[n] + text


@msc.export("int, list[int]")
def lists(n, items):
    rows = [items[:i] for i in range(len(items))]
    try:
        if n % 2:
            raise Refused(rows.pop())
    except Refused as error:
        rows[0] = error.items
    return rows[n]


@msc.export("int, list[str]")
def dicts(n, words):
    places = {}
    for at, word in enumerate(words):
        places.setdefault(at % 2, []).append(word)
    del places[n]
    return places


def last_name(link, steps):
    return link.name if steps == 0 else last_name(link.rest, steps - 1) + "."


@msc.export("int, list[str]")
def objects(n, names):
    chain = None
    for name in names:
        chain = Link(name, chain)
    return last_name(chain, n)


class Node:
    def __init__(self, parent, size):
        self.parent, self.children, self.weights = parent, [], np.ones(size)
        if parent is not None:
            parent.children.append(self)


FAMILY = Node(None, 1)


@msc.export("int, int")
def trees(count, size):
    total = 0.0
    for _ in range(count):
        leaf = Node(Node(None, size), size)
        total += leaf.parent.children[0].weights.sum()
    return total


@msc.export("int")
def rings(n):
    first = last = Link("0", None)
    for at in range(n):
        last.rest = Link(str(at), first)
        last.rest.before, last = last, last.rest
    return last.before.name


@msc.export("int")
def closures(n):
    def even(k):
        return k == 0 or odd(k - 1)

    def odd(k):
        return k != 0 and even(k - 1)

    return even(n) and 1 // n


@msc.export("int")
def descendants(n):
    FAMILY.children[:] = FAMILY.children[-2:]
    Node(Node(FAMILY, n), n)
    return sum(len(child.children[0].parent.weights) for child in FAMILY.children if child.parent is FAMILY)


@msc.export("int, f64[?]")
def arrays(n, x):
    steps = [x * 2]
    for _ in range(n):
        steps.append(np.cumsum(steps[-1][1:]))
    return steps[-1] - steps[-1].max()


@msc.export("f64[n, k], f64[k, k]")
def layers(x, w):
    hidden = np.maximum(x @ w, 0)
    scores = (hidden - hidden.mean(axis=0)) @ w.T
    return scores, np.sort(scores[:, 0])
"""
# With each, the call returns for 0, 1 and perhaps 2, and raises for 3.
ARGUMENTS = {
    "strings": "ab,cd,é",
    "lists": [1, 2, 3],
    "dicts": ["a", "b", "c"],
    "objects": ["a", "b", "c"],
    "arrays": np.arange(3.0),
}
CALLS_OF_EACH = 1_000_000 // len(ARGUMENTS)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("memory") / "churn.py"
    path.write_text(MODEL, encoding="utf-8")
    return msc.load(Compilation(path, Settings()).write(path.with_name("artifact")))


@pytest.mark.parametrize("name", ARGUMENTS)
def test_a_million_calls_leave_memory_flat(model, name):
    function, argument = getattr(model, name), ARGUMENTS[name]

    def after(calls):
        for call in range(calls):
            with contextlib.suppress(LookupError, AttributeError, ValueError):
                function(call % 4, argument)
        return model.__msc__.statistics()

    function(0, argument)
    with pytest.raises((LookupError, AttributeError, ValueError)):
        function(3, argument)
    early, late = after(100), after(CALLS_OF_EACH)
    assert (late.live_bytes, late.cached_bytes) == (early.live_bytes, early.cached_bytes)


@pytest.mark.parametrize("name", ["rings", "closures", "descendants"])
def test_cycles_are_freed(model, name):
    before = model.__msc__.statistics()
    for call in range(50_000):
        with contextlib.suppress(AttributeError, ZeroDivisionError):
            getattr(model, name)(call % 4)
    assert model.__msc__.statistics().live_bytes < before.live_bytes + before.cached_bytes + 20_000


def test_living_cycles_survive(model):
    for call in range(1000):
        total = model.descendants(call)
    assert total == 997 + 998 + 999


def test_cycles_are_freed_during_a_call(model):
    assert model.trees(5000, 10_000) == 5000 * 10_000  # 800 MB in all
    statistics = model.__msc__.statistics()
    assert statistics.peak_bytes < 64 << 20
    assert statistics.live_bytes < 1 << 20


def test_a_second_call_allocates_only_its_results(model):
    x, w = np.ones((200, 48)), np.ones((48, 48))
    model.layers(x, w)
    before = model.__msc__.statistics()
    results = model.layers(x, w)
    after = model.__msc__.statistics()
    assert after.allocations - before.allocations <= len(results)
    assert after.live_bytes == before.live_bytes
