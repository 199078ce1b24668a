"""Callbacks into the host, and closures that come out to it."""

import gc
import threading

import numpy as np
import pytest

import msc
from msc.compiler.diagnostics import ModelError
from msc.compiler.frontend.analysis import analyse
from msc.engines import on_vm
from msc.stored_ir import load_typed

X = np.array([1.0, 2.0, 3.0])
pytestmark = pytest.mark.xdist_group("hosted")


def test_a_callback_gives_arrays(model):
    assert model.accumulate(X, 4).tolist() == [6, 28, 66]


def test_values_of_every_kind_cross_both_ways(model, hosted):
    seen = hosted.analysis.python_module.SEEN
    described, has_clock = model.report(X, "né")
    assert described == ({"né": [(0.5, 2)]}, "néné", 1.5, 1 - 2j, True, -3)
    assert [type(each) for each in described[2:]] == [np.float16, np.complex64, bool, np.int8]
    (array, items, numbers), named = seen.pop()
    assert (array.tolist(), items, numbers, named, has_clock) == (
        [3, 2, 1],
        [2, 2],
        (1, -2, True, 1j),
        {"label": "né"},
        True,
    )
    assert [type(each) for each in numbers] == [np.float32, np.int8, np.bool_, complex]


def test_the_model_catches_what_a_callback_raises(model):
    assert [model.guarded(X, step) for step in (1, -1)] == ["9.0", "caught no step -1"]


def test_an_exception_that_passes_through_the_model_is_the_callbacks_own(model, hosted):
    with pytest.raises(hosted.analysis.python_module.Refusal, match="no step -2"):
        model.unguarded(X, -2)


@pytest.mark.parametrize(
    ("function", "kind", "message"),
    [
        (None, RuntimeError, r"fetch is not connected: call __msc__.connect\(fetch=...\)"),
        (lambda step, like: [1.0], TypeError, "fetch does not return what it declares: .* not list"),
        (lambda step, like: np.zeros((1, 1)), ValueError, "must have rank 1"),
        (lambda step, like: like.fill(0), ValueError, "read-only"),
    ],
)
def test_a_wrong_callback_is_named(library, function, kind, message):
    library.__msc__.connect(fetch=function)
    with pytest.raises(kind, match=message):
        library.unguarded(X, 0)


def test_a_callback_cannot_change_a_list_unnoticed(library):
    library.__msc__.connect(log=lambda array, items, *rest, label: items.append(1))
    with pytest.raises(RuntimeError, match="log changed an argument"):
        library.report(X, "")


def test_only_callbacks_can_be_connected(library):
    with pytest.raises(TypeError, match="no callback 'fetsh'; the model has fetch, log"):
        library.__msc__.connect(fetsh=print)


def test_callbacks_leave_memory_flat(library):
    library.accumulate(np.ones(1000), 3)
    before = library.__msc__.statistics()
    library.accumulate(np.ones(1000), 3000)
    assert library.guarded(X, -1)
    after = library.__msc__.statistics()
    assert after.live_bytes == before.live_bytes and after.peak_bytes < 2 * before.peak_bytes


def test_each_closure_keeps_its_own_variables(model):
    first, second = model.counter(10), model.counter(0)
    assert [first(), first(by=5), second(2), first()] == [11, 16, 2, 17]
    with pytest.raises(ValueError, match="can't go back 3"):
        first(-3)


def test_two_closures_share_an_array(model):
    forward, update = model.linear(X)
    gradient = np.ones(3)
    update(gradient, 0.5)
    assert (forward(X).tolist(), gradient.tolist()) == ([1.5, 7, 16.5], [0, 0, 0])


def test_methods_partials_and_closures_of_closures(model, hosted):
    point = hosted.analysis.python_module.Point
    add, curried, scalers, constant = model.assorted(3)
    add(point(0.0, 4))
    assert (add(point(0.0, 5)), curried(10)(100), [f(1.5) for f in scalers], constant()) == (
        [3, 4, 5],
        113,
        [0, 1.5, 3],
        3,
    )
    assert model.assorted(0)[2:] == ([], None)


def test_a_parameter_without_a_type_takes_numbers_and_what_the_export_takes(model, hosted):
    shift = model.shifter(X, 2)
    assert (shift(1), shift(0.5), shift(X).tolist()) == (3, 2.5, [3, 4, 5])
    untyped, *kept = hosted.analysis.warnings
    assert untyped.message.endswith("has no type, so it takes only `int | float | f64[?]`")
    assert ["is kept after the call as a copy" in warning.message for warning in kept] == [True, True]


def test_a_pullback_holds_its_arrays(library):
    x = X.copy()
    value, pullback = library.linearized(x)
    x[:] = 0
    library.linearized(np.ones(50))
    assert value.tolist() == [1, 5, 14]
    assert [pullback(weights)[0].tolist() for weights in (np.ones(3), X)] == [[6, 8, 6], [12, 20, 18]]


def test_closures_and_callbacks_survive_in_the_stored_ir(hosted_folder):
    stored = on_vm(*load_typed(hosted_folder))
    assert stored["counter"](4)(2) == 6
    with pytest.raises(RuntimeError, match="fetch is not connected"):
        stored["unguarded"](X, 0)


def test_a_closure_checks_its_arguments(library):
    with pytest.raises(TypeError, match=r"advance\(\): argument 'by' must be int, not str"):
        library.counter(0)("one")
    with pytest.raises(TypeError, match=r"takes 1 argument \(by\), got 2"):
        library.counter(0)(1, 2)


def test_a_closure_is_freed_when_it_is_dropped(library):
    library.linear(X)  # takes scratch memory, which stays
    live = library.__msc__.statistics().live_bytes
    closures = [library.linear(np.ones(100_000))]
    assert library.__msc__.statistics().live_bytes > live + 800_000
    thread = threading.Thread(target=closures.clear)
    thread.start()
    thread.join()
    assert library.__msc__.statistics().live_bytes == live


def test_a_closure_may_be_dropped_during_a_call(library):
    library.linear(X)
    live, closures = library.__msc__.statistics().live_bytes, [library.linear(X)]
    library.__msc__.connect(fetch=lambda step, like: closures.clear() or like)
    library.unguarded(X, 0)
    assert library.__msc__.statistics().live_bytes == live


def test_a_closure_outlives_its_module(hosted_folder):
    advance = msc.load(hosted_folder).counter(1)
    gc.collect()
    assert advance() == 2


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("return lambda x, y, z: x + n", "the type of `x` of the returned function `<lambda>` is not known"),
        ("def g(x: np.ndarray): return x\n    return g", "can't read the annotation of `x`"),
        ("def g(*xs): return n\n    return g", "takes any number of arguments"),
        ("def g(): return g\n    return g", "without end|contains its own type"),
        ("return msc.callback(abs)(n)", "a callback can't be made at run time"),
        ("return outside(lambda: n)", "can't be given a function"),
        ("return outside(n, n)", "too many positional arguments"),
        ("return vague()", "in the result of the callback `vague`"),
    ],
)
def test_what_cannot_cross_is_a_located_error(tmp_path, body, message):
    head = "import msc, numpy as np\n@msc.callback\ndef outside(x): ...\n@msc.callback\ndef vague() -> np.ndarray: ..."
    (path := tmp_path / "model.py").write_text(f"{head}\n@msc.export('int')\ndef f(n):\n    {body}\n")
    with pytest.raises(ModelError, match=message) as caught:
        analyse(path)
    assert caught.value.diagnostics[0].location.file == str(path)
