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


def test_a_second_call_allocates_only_its_results(model):
    x, w = np.ones((200, 48)), np.ones((48, 48))
    model.layers(x, w)
    before = model.__msc__.statistics()
    results = model.layers(x, w)
    after = model.__msc__.statistics()
    assert after.allocations - before.allocations <= len(results)
    assert after.live_bytes == before.live_bytes
